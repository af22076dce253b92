// The REST routes.

import { gettext, h, showStatus } from "./dom.js";

export class Refusal extends Error {
  constructor(status, body) {
    super(body.detail ?? gettext("Something went wrong. Please try again."));
    this.status = status;
    this.fields = body.fields ?? {};
  }
}

async function request(method, path, body) {
  const csrf = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? "";
  const response = await fetch(`/api/v1/${path}`, {
    method,
    headers: { "Content-Type": "application/json", "X-CSRFToken": csrf },
    body: body && JSON.stringify(body),
  });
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
    showStatus(gettext("You have been signed out. What you typed is kept."), " ", link);
  } else {
    showStatus(error instanceof Refusal ? error.message : gettext("No connection. Trying again…"));
  }
}
