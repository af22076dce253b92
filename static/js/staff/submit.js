// Guards every form of the admin and the audit: it is sent once, and only while the session can take it.

import { eraseStorage } from "../chat/erasure.js";

const BUSY_TIMEOUT_MS = 30_000; // The user may have stopped the navigation, which no event reports.
const dialog = document.getElementById("not-sent");

/** Returns the session's current CSRF token, or the reason why there is none. */
function checkSession() {
  // Synchronous, because a submit event can only be cancelled before its handler returns.
  const request = new XMLHttpRequest();
  try {
    request.open("GET", dialog.dataset.session, false);
    request.send();
  } catch {
    return { cause: "unreachable" };
  }
  if (request.status === 200) return { token: JSON.parse(request.responseText).csrf_token };
  return { cause: request.status === 401 ? "signed-out" : "unreachable" };
}

function showNotSentDialog(cause) {
  for (const part of dialog.querySelectorAll("[data-cause]")) part.hidden = part.dataset.cause !== cause;
  dialog.showModal();
}

const allowSubmitting = () => document.body.removeAttribute("aria-busy");

document.addEventListener("submit", (event) => {
  const form = event.target;
  const tokenInput = form.querySelector("[name=csrfmiddlewaretoken]");
  if (!tokenInput || event.defaultPrevented) return;
  if (document.body.ariaBusy) return event.preventDefault();
  const { token, cause } = checkSession();
  if (cause) {
    event.preventDefault();
    return showNotSentDialog(cause);
  }
  if (form.getAttribute("action")?.endsWith("/logout/")) eraseStorage(dialog.dataset.user);
  tokenInput.value = token; // Signing in again, in any tab, replaces it.
  document.body.ariaBusy = "true";
  setTimeout(allowSubmitting, BUSY_TIMEOUT_MS);
});

window.addEventListener("pageshow", (event) => event.persisted && allowSubmitting());
