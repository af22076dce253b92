// The REST routes.

import { gettext, h, showStatus } from "./dom.js";

export class Refusal extends Error {
  constructor(status, body) {
    super(body.detail ?? gettext("Something went wrong. Please try again."));
    this.status = status;
    this.fields = body.fields ?? {};
  }
}

// In a panel, the bearer token and a function that gets a new one. Elsewhere the cookie signs requests.
export const session = { token: null, renew: null };

function send(method, path, body) {
  const proof = session.token
    ? { Authorization: `Bearer ${session.token}` }
    : { "X-CSRFToken": session.renew ? "" : (document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? "") };
  return fetch(`/api/v1/${path}`, {
    method,
    headers: { "Content-Type": "application/json", ...proof },
    body: body && JSON.stringify(body),
  });
}

async function request(method, path, body) {
  let response = await send(method, path, body);
  if (response.status === 401 && session.renew) {
    await session.renew().catch(() => null);
    response = await send(method, path, body);
  }
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Refusal(response.status, answer);
  return answer;
}

export const get = (path, query = {}) => request("GET", `${path}?${new URLSearchParams(query)}`);
export const post = (path, body = {}) => request("POST", path, body);
export const patch = (path, body) => request("PATCH", path, body);
export const remove = (path) => request("DELETE", path);

export function report(error) {
  if (error.status === 401) {
    const link = h("a", { href: `/accounts/login/?next=${location.pathname}` }, gettext("Sign in again"));
    showStatus(gettext("You have been signed out. What you typed is kept."), " ", session.renew ? "" : link);
  } else {
    showStatus(error instanceof Refusal ? error.message : gettext("No connection. Trying again…"));
  }
}
