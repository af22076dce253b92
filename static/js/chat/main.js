// The chat page: ties the sidebar, the feed, the outbox and the composer together.

import { get, patch, post, report } from "./api.js";
import { setDraft, watchComposer, watchPalette } from "./composer.js";
import { boot, byId, gettext, h, showStatus } from "./dom.js";
import { Feed } from "./feed.js";
import { Outbox } from "./outbox.js";
import { watchShell } from "./shell.js";
import { Sidebar } from "./sidebar.js";
import { emptyState } from "./state.js";
import { load, save } from "./storage.js";
import { drawTranscript } from "./transcript.js";

let feed = null;
let handedOff = false; // As the server said on opening: the event that says so may be far back.

const current = () => feed?.id ?? "new";
const path = () => `conversations/${current()}/`;
const attempt = (request) => request.then(() => showStatus(), report);
// A panel has no address bar, and remembers its conversation as the customer moves about the site.
const idInAddress = () =>
  boot.hosts ? load("open", null) : (location.pathname.match(/^\/c\/([0-9a-f-]+)/)?.[1] ?? null);

const actions = {
  pick: (skill, title) => send(title, { skill }),
  rate: (turn, rating) => attempt(post(`turns/${turn}/rating/`, { rating })),
  redo: (turn, text) => attempt(post(`turns/${turn}/redo/`, { text })),
  handOff: () => attempt(post(`${path()}hand-off/`)),
  stop: () => feed?.state.active?.paused === false && attempt(post(`turns/${feed.state.active.id}/stop/`)),
};

const sidebar = new Sidebar(open);
const outbox = new Outbox({
  changed: draw,
  created: ({ id }) => feed || open(id, { keepDraft: true }),
  delayed: report,
  refused(message, error) {
    if (message.conversation === current()) setDraft([message.text, byId("message").value].filter(Boolean).join("\n"));
    else save(`draft:${error.status === 404 ? "new" : message.conversation}`, message.text);
    report(error);
  },
});

function draw() {
  const state = feed?.state ?? emptyState();
  const arrived = new Set(state.items.map((item) => item.event?.client_id));
  for (const id of arrived) if (id) outbox.arrived(id);
  const unsent = outbox.shownIn(current()).filter((message) => !arrived.has(message.client_id));
  const running = state.active?.paused === false;
  const withPerson = state.handedOff ?? handedOff;
  byId("welcome").hidden = Boolean(state.seq || unsent.length || (feed && !feed.loaded));
  byId("earlier").hidden = state.first <= 1;
  byId("stop").hidden = !running;
  byId("send").hidden = running;
  byId("handoff").hidden = !withPerson;
  const handoffText = state.answered ? gettext("A person has this conversation.") : gettext("Waiting for a person…");
  if (byId("handoff-text").textContent !== handoffText) byId("handoff-text").textContent = handoffText;
  byId("person").hidden = withPerson || !state.seq;
  drawTranscript(byId("transcript"), state, { actions, unsent });
}

function changed(event) {
  draw();
  const settled = ["turn.finished", "turn.paused"].includes(event?.type) || event?.role === "staff";
  if (settled) markRead();
  else if (event?.type === "turn.started") sidebar.refresh();
  if (event?.type === "turn.finished") outbox.flush();
  // A screen reader hears whole messages, never tokens.
  if (event?.type === "message.created" && event.role !== "user")
    announce(byId("transcript").querySelector(`[data-key="${event.seq}"]`)?.innerText);
  if (event?.type === "turn.paused") announce(gettext("Waiting for you"));
}

const announce = (text) => byId("announcer").replaceChildren(h("p", {}, text));

async function markRead() {
  const opened = feed;
  const conversation = opened && !document.hidden && (await patch(path(), { unread: false }).catch(() => null));
  if (conversation && opened === feed) {
    handedOff = Boolean(conversation.handed_off_at);
    byId("domain").value = conversation.domain;
    draw();
  }
  sidebar.refresh();
}

function open(id, { keepDraft = false, remember = true } = {}) {
  const draft = keepDraft ? byId("message").value : load(`draft:${id ?? "new"}`, "");
  if (keepDraft) save("draft:new", "");
  else byId("domain").value = "";
  if (boot.hosts) save("open", id ?? "");
  else if (remember && id !== idInAddress()) history.pushState(null, "", id ? `/c/${id}/` : "/");
  feed?.close();
  feed = id && new Feed(id, { changed, connected: () => showStatus(), failed: report });
  [sidebar.current, handedOff] = [id, false];
  byId("transcript").replaceChildren();
  shell.closeMenu();
  showStatus();
  setDraft(draft);
  draw();
  markRead();
  if (matchMedia("(hover: hover)").matches) byId("message").focus();
}

function send(text, more = {}) {
  showStatus();
  outbox.add(current(), text, { domain: byId("domain").value, ...more });
  byId("scroller").scrollTop = byId("scroller").scrollHeight;
}

async function showEarlier() {
  const scroller = byId("scroller");
  const fromBottom = scroller.scrollHeight - scroller.scrollTop;
  await attempt(feed.loadEarlier());
  scroller.scrollTop = scroller.scrollHeight - fromBottom;
}

const shell = watchShell({ startNew: () => open(null), stop: actions.stop });
watchPalette(actions.pick);
watchComposer((text) => {
  setDraft("");
  send(text);
});
byId("message").addEventListener("input", () => save(`draft:${current()}`, byId("message").value));
byId("stop").addEventListener("click", actions.stop);
byId("person").addEventListener("click", actions.handOff);
byId("earlier").addEventListener("click", showEarlier);
byId("hand-back").addEventListener("click", () => attempt(post(`${path()}hand-back/`)));
byId("domain").addEventListener("change", () => feed && attempt(patch(path(), { domain: byId("domain").value })));
for (const starter of document.querySelectorAll(".starter"))
  starter.addEventListener("click", () => send(starter.textContent));
addEventListener("popstate", () => open(idInAddress(), { remember: false }));
document.addEventListener("visibilitychange", markRead);

open(idInAddress());
outbox.flush();
get("domains/").then(({ results }) => {
  byId("domain").append(...results.map((domain) => h("option", { value: domain.name }, domain.title)));
  byId("domain").hidden = results.length < 2;
  if (feed) markRead();
}, report);
