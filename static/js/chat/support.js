// The support page: one conversation of the queue, with its live transcript and a reply box.

import { post, showError } from "./api.js";
import { announceSent, joinDrafts, setDraft, watchComposer, watchOtherTabs } from "./composer.js";
import { button, byId, gettext, h } from "./dom.js";
import { Feed } from "./feed.js";
import { clearNotices, showNotice } from "./notices.js";
import { discardOrphanedDrafts } from "./orphaned-drafts.js";
import { Outbox } from "./outbox.js";
import { Queue } from "./queue.js";
import { load, save } from "./storage.js";
import { drawTranscript } from "./transcript.js";

const TYPING_EVERY_MS = 10000;

let feed = null;
let ended = false; // The open conversation is back with the assistant. What was on the page stays there.
let typingSentAt = -Infinity;

const draftKey = (id) => `reply:${id}`;

const queue = new Queue({ open: openConversation, refreshed: reopenIfHandedOffAgain });
const outbox = new Outbox(
  {
    changed: draw,
    delayed: (error) => showError(error, "outbox"),
    refused: onReplyRefused,
  },
  { key: "replies", route: "replies" },
);

function onReplyRefused(reply, error) {
  const { conversation, text } = reply;
  const handOffEnded = error.status === 404;
  if (conversation === feed?.id) {
    setDraft(joinDrafts(text, byId("message").value));
    return handOffEnded ? showEnded() : showError(error);
  }
  if (!handOffEnded) save(draftKey(conversation), joinDrafts(text, load(draftKey(conversation), "")));
  showUnsentReply(reply, handOffEnded ? gettext("Their hand-off had ended.") : error.message);
}

// The notice stays until it is dismissed, since it may hold the only copy of the text.
function showUnsentReply({ client_id, customer, text }, reason) {
  const cause = `unsent-${client_id}`;
  showNotice(
    cause,
    h(
      "p",
      {},
      gettext("Your reply to %s wasn't sent.").replace("%s", () => customer),
      " ",
      reason,
    ),
    h("blockquote.unsent-reply", { tabindex: 0 }, text),
    button(gettext("Dismiss"), () => clearNotices(cause)),
  );
}

function draw() {
  if (outbox.isEmpty) clearNotices("outbox");
  if (!feed) return;
  const unsent = outbox.unsentIn(feed.id, feed.state);
  drawTranscript(byId("transcript"), feed.state, { unsent });
}

function onFeedChanged(event) {
  if (feed.state.first > 1 && !event) feed.loadEarlier().catch(showError);
  draw();
  if (feed.state.handedOff === false) showEnded();
  else if (event?.type === "message.created") queue.refresh();
}

function setEnded(value) {
  ended = value;
  byId("ended").hidden = !ended;
  byId("hand-back").hidden = byId("send").disabled = ended;
}

function showEnded() {
  feed.close();
  setEnded(true);
  queue.refresh();
}

function openConversation({ id, user, account, reason }) {
  if (id !== feed?.id || ended) {
    feed?.close();
    feed = new Feed(id, {
      changed: onFeedChanged,
      connected: () => clearNotices("connection", "feed"),
      failed: (error) => (error.status === 404 ? showEnded() : showError(error, "feed")),
    });
    history.replaceState({ id, user, account, reason }, ""); // So that a reload opens it again.
    typingSentAt = -Infinity;
    byId("customer").textContent = user;
    byId("about").textContent = [account !== user && account, reason].filter(Boolean).join(" · ");
    byId("message").placeholder = gettext("Reply to %s").replace("%s", () => user);
    byId("transcript").replaceChildren();
    byId("composer").hidden = false;
    setEnded(false);
    clearNotices("action", "feed");
    setDraft(load(draftKey(id), ""));
    queue.select(id);
    discardOrphanedDrafts({ except: draftKey(id) });
  }
  if (matchMedia("(hover: hover)").matches) byId("message").focus();
}

function reopenIfHandedOffAgain(conversations) {
  const conversation = ended && conversations.find(({ id }) => id === feed.id);
  if (conversation) openConversation(conversation);
}

function onDraftInput(event) {
  save(draftKey(feed.id), byId("message").value);
  if (!event.isTrusted || ended || event.timeStamp - typingSentAt < TYPING_EVERY_MS) return;
  typingSentAt = event.timeStamp;
  post(`conversations/${feed.id}/typing/`).catch(() => null); // The feed reports a lost connection.
}

async function handBack() {
  const opened = feed;
  try {
    await post(`conversations/${opened.id}/hand-back/`);
  } catch (error) {
    if (![404, 409].includes(error.status)) return showError(error);
  }
  if (opened === feed) showEnded();
}

watchComposer((text) => {
  if (ended) return;
  setDraft("");
  announceSent(draftKey(feed.id), text);
  clearNotices("action");
  typingSentAt = -Infinity;
  outbox.add(feed.id, text, { customer: byId("customer").textContent });
  byId("scroller").scrollTop = byId("scroller").scrollHeight;
});
watchOtherTabs(() => draftKey(feed?.id));
byId("message").addEventListener("input", onDraftInput);
byId("hand-back").addEventListener("click", handBack);

if (history.state?.id) openConversation(history.state);
else discardOrphanedDrafts();
outbox.flush();
