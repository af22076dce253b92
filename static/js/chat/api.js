// Calls the REST API, and shows its errors.

import { gettext, h } from "./dom.js";
import { parseJson, toJson } from "./json.js";
import { clearNotices, showNotice } from "./notices.js";

const GATEWAY_ERRORS = [502, 503, 504];

export class ApiError extends Error {
  constructor(status, { detail, fields = {} }) {
    // For an error about the content, `detail` names the fields, which is for programs.
    super(Object.values(fields).join(" ") || detail || gettext("Something went wrong. Please try again."));
    Object.assign(this, { status, fields });
  }
}

// In a panel, the bearer token and a function that gets a new one. Elsewhere the cookie signs requests.
export const session = { token: null, renew: null };

function fetchWithCredentials(method, path, body) {
  const credentials = session.token
    ? { Authorization: `Bearer ${session.token}` }
    : { "X-CSRFToken": session.renew ? "" : (document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? "") };
  return fetch(`/api/v1/${path}`, {
    method,
    headers: { "Content-Type": "application/json", ...credentials },
    body: body && toJson(body),
  });
}

async function request(method, path, body) {
  let response = await fetchWithCredentials(method, path, body);
  if (response.status === 401 && session.renew) {
    await session.renew().catch(() => null);
    response = await fetchWithCredentials(method, path, body);
  }
  const payload = await response
    .text()
    .then(parseJson)
    .catch(() => ({}));
  if (response.status !== 401 && !GATEWAY_ERRORS.includes(response.status)) clearNotices("connection");
  if (!response.ok) throw new ApiError(response.status, payload);
  return payload;
}

export const get = (path, query = {}) => request("GET", `${path}?${new URLSearchParams(query)}`);
export const post = (path, body = {}) => request("POST", path, body);
export const patch = (path, body) => request("PATCH", path, body);
export const remove = (path) => request("DELETE", path);

// Shows an error under its cause. Being offline or signed out has the cause "connection", which ends when the server
// next answers. The cause "action" is for what the user did once, and that nothing tries again.
export function showError(error, cause = "action") {
  if (error.status === 401) {
    const link = h("a", { href: `/accounts/login/?next=${location.pathname}` }, gettext("Sign in again"));
    showNotice("connection", gettext("You have been signed out. What you typed is kept."), " ", !session.renew && link);
  } else if (error instanceof ApiError) {
    showNotice(GATEWAY_ERRORS.includes(error.status) ? "connection" : cause, error.message);
  } else if (cause === "action") {
    showNotice("connection", gettext("No connection. Please try again."));
  } else {
    showNotice("connection", gettext("No connection. Trying again…"));
  }
}

// Waits for the request of a user's action, and says whether it worked. Its error replaces that of the action before.
export async function tryAction(request) {
  clearNotices("action");
  try {
    await request;
    return true;
  } catch (error) {
    showError(error);
    return false;
  }
}
