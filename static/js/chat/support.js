// The support page: one conversation of the queue, with its live transcript and a reply box.

import { post, showError } from "./api.js";
import { setDraft, watchComposer } from "./composer.js";
import { byId, gettext } from "./dom.js";
import { Feed } from "./feed.js";
import { clearNotices, showNotice } from "./notices.js";
import { Outbox } from "./outbox.js";
import { Queue } from "./queue.js";
import { load, save } from "./storage.js";
import { drawTranscript } from "./transcript.js";

const TYPING_EVERY_MS = 10000;

let feed = null;
let ended = false; // The open conversation is back with the assistant. What was on the page stays there.
let typingSentAt = -Infinity;

const draftKey = (id) => `reply:${id}`;

const queue = new Queue(open);
const outbox = new Outbox(
  {
    changed: draw,
    delayed: (error) => showError(error, "outbox"),
    refused({ conversation, text }, error) {
      const draft = [text, load(draftKey(conversation), "")].filter(Boolean).join("\n");
      const isOpen = conversation === feed?.id;
      if (isOpen) setDraft(draft);
      else save(draftKey(conversation), draft);
      if (error.status !== 404) showError(error);
      else if (isOpen) end();
      else showNotice("action", gettext("A reply to another customer wasn't sent, because their hand-off had ended."));
    },
  },
  { key: "replies", route: "replies" },
);

function draw() {
  if (outbox.isEmpty) clearNotices("outbox");
  if (!feed) return;
  const arrived = new Set(feed.state.items.map((item) => item.event?.client_id));
  const unsent = outbox.shownIn(feed.id).filter((message) => !arrived.has(message.client_id));
  drawTranscript(byId("transcript"), feed.state, { unsent });
}

function changed(event) {
  if (event?.client_id) outbox.arrived(event.client_id);
  if (feed.state.first > 1 && !event) feed.loadEarlier().catch(showError);
  draw();
  if (feed.state.handedOff === false) end();
}

function setEnded(value) {
  ended = value;
  byId("ended").hidden = !ended;
  byId("hand-back").hidden = byId("send").disabled = ended;
}

function end() {
  feed.close();
  setEnded(true);
  queue.refresh();
}

function open({ id, user, account, reason }) {
  if (id !== feed?.id || ended) {
    feed?.close();
    feed = new Feed(id, {
      changed,
      connected: () => clearNotices("connection", "feed"),
      failed: (error) => (error.status === 404 ? end() : showError(error, "feed")),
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
  }
  if (matchMedia("(hover: hover)").matches) byId("message").focus();
}

function typed(event) {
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
  if (opened === feed) end();
}

watchComposer((text) => {
  if (ended) return;
  setDraft("");
  clearNotices("action");
  typingSentAt = -Infinity;
  outbox.add(feed.id, text);
  byId("scroller").scrollTop = byId("scroller").scrollHeight;
});
byId("message").addEventListener("input", typed);
byId("hand-back").addEventListener("click", handBack);

if (history.state?.id) open(history.state);
outbox.flush();
