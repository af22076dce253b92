// The page of a user's waiting calls, wherever they were made. A call that ends stays in view, with its result.

import { get, showError } from "./api.js";
import { callItem } from "./calls.js";
import { byId, gettext, h, reconcile } from "./dom.js";
import { toJson } from "./json.js";
import { markdown } from "./markdown.js";
import { clearNotices } from "./notices.js";

const REFRESH_MS = 1500;
const linkedId = location.hash.slice(1); // The call that a link from elsewhere names, which may have ended by now.
const shown = new Map(/^[0-9a-f-]{36}$/.test(linkedId) ? [[linkedId, { id: linkedId }]] : []);

// When the call was made, as a link to its conversation if it has one.
function originLine({ created_at, conversation }) {
  const time = new Date(created_at).toLocaleString(document.documentElement.lang, {
    dateStyle: "medium",
    timeStyle: "short",
  });
  return h(
    "p.quiet",
    {},
    time,
    conversation && [" · ", h("a", { href: `/c/${conversation}/` }, gettext("Open the conversation"))],
  );
}

function toItem(call) {
  const version = toJson(call);
  const fields = {
    values: call.question.values ?? call.values,
    children: [],
    background: call.waiting === "background",
  };
  const summary = call.result && { key: "summary", version: 0, build: () => markdown(call.result.summary) };
  const origin = { key: "origin", version: 0, build: () => originLine(call) };
  const update = (element) => reconcile(element, [origin, callItem({ ...call, ...fields }, version), summary]);
  return { key: call.id, version, build: () => h("div.calls", { id: call.id }), update };
}

async function reloadCall({ id }) {
  try {
    shown.set(id, await get(`calls/${id}/`));
  } catch (error) {
    if (error.status !== 404) throw error;
    shown.delete(id);
  }
}

async function refresh() {
  try {
    const { results } = await get("calls/");
    const noLongerWaiting = (call) => !call.result && !results.some(({ id }) => id === call.id);
    await Promise.all([...shown.values()].filter(noLongerWaiting).map(reloadCall));
    for (const call of results) shown.set(call.id, call);
    reconcile(byId("calls"), [...shown.values()].map(toItem));
    byId("none").hidden = shown.size > 0;
    clearNotices("refresh");
  } catch (error) {
    showError(error, "refresh");
  }
  setTimeout(refresh, REFRESH_MS);
}

refresh();
