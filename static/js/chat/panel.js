// The chat in a frame on the host's site. It signs in with a token from the page around it, and uses no cookie.
// The host is asked again at each opening, and the chat stays out of sight until it has said who the customer is.

import { post, session } from "./api.js";
import { byId, gettext, pageData } from "./dom.js";
import { eraseStorage } from "./erasure.js";
import { backUpMemory } from "./storage.js";
import { ticketSubject } from "./ticket.js";

const HOST_TIMEOUT_MS = 25000;

let acceptedTicket = null; // A page with `data-token` has only this one to offer.
let signingIn = null;
let chatStarted = false;

// A sign-in that failed without showing that the customer has left.
class UnreachableError extends Error {}

const isFromHost = ({ source, origin }) => source === parent && pageData.hosts.includes(origin);

function showChat(shown) {
  // A reply that came while the panel was closed is below what was in view.
  if (shown && byId("app").inert) byId("scroller").scrollTop = byId("scroller").scrollHeight;
  byId("app").inert = !shown;
  byId("sign-in").hidden = shown;
}

function coverChat(text, { retry = false } = {}) {
  showChat(false);
  byId("sign-in-status").textContent = text;
  byId("sign-in-retry").hidden = !retry;
}

function requestTicket() {
  return new Promise((resolve) => {
    const signal = AbortSignal.timeout(HOST_TIMEOUT_MS);
    const receive = (event) =>
      isFromHost(event) && typeof event.data?.token === "string" && resolve({ ...event.data, origin: event.origin });
    addEventListener("message", receive, { signal });
    signal.addEventListener("abort", () => resolve({ token: "", down: true }));
    parent.postMessage("skilldesk:sign-in", "*");
  });
}

// Revokes the customer's tokens. It doesn't use api.js, which would answer a 401 by signing in again.
async function revokeTokens() {
  if (!session.token) return;
  const request = { method: "POST", headers: { Authorization: `Bearer ${session.token}` }, keepalive: true };
  session.token = null;
  await fetch("/api/v1/panel-tokens/revoke/", request).catch(() => null);
}

// Drops the customer who was signed in. Loading the page again leaves nothing of theirs in memory.
async function restart() {
  showChat(false);
  await revokeTokens();
  location.reload();
  await new Promise(() => {});
}

async function exchangeTicket(ticket) {
  try {
    return await post("panel-tokens/", { token: ticket });
  } catch (error) {
    if ([400, 403].includes(error.status)) throw error;
    throw new UnreachableError(gettext("The chat can't be reached just now."));
  }
}

// A browser may deny this frame its storage. The host's page then keeps the drafts and the open conversation.
function useHostAsBackup(user, backup, origin) {
  const entries = backup?.user === user ? backup.entries : [];
  backUpMemory(entries, (changed) => parent.postMessage({ backup: { user, entries: changed } }, origin));
}

async function signIn({ expired }) {
  const { token: ticket, down, backup, origin } = await requestTicket();
  const isNew = ticket && ticket !== acceptedTicket;
  if (down && !isNew) throw new UnreachableError(gettext("This site isn't answering, so we can't tell who you are."));
  if (!ticket) throw new Error(gettext("You are signed out. Sign in to this site to chat."));
  if (!isNew && !expired) return;
  // A ticket can be used only once, so another customer's is left unused until the panel has restarted.
  if (acceptedTicket && ticketSubject(ticket) !== ticketSubject(acceptedTicket)) await restart();
  const granted = await exchangeTicket(ticket);
  if (pageData.user && pageData.user !== granted.user) {
    session.token = granted.token; // The customer's account was deleted and made again. Restarting revokes this token.
    await restart();
  }
  if (!pageData.user) useHostAsBackup(granted.user, backup, origin);
  [pageData.user, session.token, acceptedTicket] = [granted.user, granted.token, ticket];
}

async function startChat() {
  showChat(true);
  chatStarted = true;
  await import("./main.js").catch(() => {
    coverChat(gettext("The chat can't be reached just now."), { retry: true });
    byId("sign-in-retry").addEventListener("click", () => location.reload()); // A failed import isn't tried again.
  });
}

// Signs in and shows the chat. With `quietly`, a chat that is in view stays so if the host can't be reached.
function connect({ expired = false, quietly = false } = {}) {
  signingIn ??= signIn({ expired })
    .then(
      () => void startChat(),
      (error) => {
        if (chatStarted && !(error instanceof UnreachableError)) return restart();
        if (!quietly || byId("app").inert) coverChat(error.message, { retry: true });
      },
    )
    .finally(() => {
      signingIn = null;
    });
  return signingIn;
}

function onOpened() {
  coverChat(gettext("Signing in…"));
  connect();
}

async function signOut() {
  coverChat("");
  if (pageData.user) eraseStorage(pageData.user);
  await revokeTokens();
  parent.postMessage("skilldesk:signed-out", "*");
}

const COMMANDS = new Map([
  ["skilldesk:opened", onOpened],
  ["skilldesk:closed", () => coverChat("")],
  ["skilldesk:returned", () => connect({ quietly: true })],
  ["skilldesk:sign-out", signOut],
]);

session.renew = () => connect({ expired: true });
addEventListener("message", (event) => isFromHost(event) && COMMANDS.get(event.data)?.());
addEventListener("online", () => byId("sign-in-retry").checkVisibility() && onOpened());
byId("sign-in-retry").addEventListener("click", onOpened);
onOpened();
