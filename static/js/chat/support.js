// The support queue: conversations that wait for a person, with a live transcript and a reply box.

import { get, post, report } from "./api.js";
import { setDraft, watchComposer } from "./composer.js";
import { byId, gettext, h, reconcile, showStatus } from "./dom.js";
import { Feed } from "./feed.js";
import { drawTranscript } from "./transcript.js";

const REFRESH_MS = 2000;
let feed = null;

async function drawFeed() {
  if (feed.state.first > 1) await feed.loadEarlier().catch(report);
  else drawTranscript(byId("transcript"), feed.state);
}

function open(id) {
  feed?.close();
  feed =
    id &&
    new Feed(id, {
      changed: drawFeed,
      connected: () => showStatus(),
      failed: (error) => error.status === 404 || report(error),
    });
  byId("transcript").replaceChildren();
  byId("composer").hidden = byId("hand-back").hidden = !id;
  refresh();
}

function row({ id, user, title, reason, answer_by }) {
  const onclick = (event) => {
    event.preventDefault();
    open(id);
  };
  const waits = answer_by && [h("span.dot"), h("span.unseen", {}, gettext("Waiting for you"))];
  const link = h(
    "a",
    { href: "#", onclick, title: reason, "aria-current": id === feed?.id && "page" },
    h("span.title", {}, `${user}: ${reason || title}`),
    waits,
  );
  return h("div.conversation", {}, link);
}

async function refresh() {
  const { results } = await get("handoffs/").catch((error) => report(error) ?? {});
  if (!results) return;
  if (feed && !results.some(({ id }) => id === feed.id)) return open(null);
  reconcile(
    byId("queue"),
    results.map((one) => ({ key: one.id, version: [one.answer_by, one.id === feed?.id], build: () => row(one) })),
  );
  byId("none").hidden = results.length > 0;
}

watchComposer((text) => post(`conversations/${feed.id}/replies/`, { text }).then(() => setDraft(""), report));
byId("hand-back").addEventListener("click", () =>
  post(`conversations/${feed.id}/hand-back/`).then(() => open(null), report),
);
setInterval(refresh, REFRESH_MS);
refresh();
