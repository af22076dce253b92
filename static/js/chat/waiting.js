// The page of a user's waiting calls, wherever they were made. A call that ends stays in view, with its result.

import { get, report } from "./api.js";
import { callView } from "./calls.js";
import { byId, h, reconcile, showStatus } from "./dom.js";

const REFRESH_MS = 1500;
const linked = location.hash.slice(1); // The call that a link from elsewhere names, which may have ended by now.
const seen = new Map(/^[0-9a-f-]{36}$/.test(linked) ? [[linked, { id: linked }]] : []);

function view(call) {
  const values =
    call.question.values ??
    Object.entries(call.arguments).map(([title, value]) => ({
      title,
      text: typeof value === "string" ? value : JSON.stringify(value),
    }));
  const element = callView({ ...call, values, children: [], background: call.waiting === "background" });
  return h("div.calls", { id: call.id }, element, call.result && h("p", {}, call.result.summary));
}

async function refresh() {
  try {
    const { results } = await get("calls/");
    const gone = [...seen.values()].filter((call) => !call.result && !results.some(({ id }) => id === call.id));
    for (const call of [
      ...results,
      ...(await Promise.all(gone.map(({ id }) => get(`calls/${id}/`).catch(() => seen.delete(id))))),
    ]) {
      if (call.id) seen.set(call.id, call);
    }
    reconcile(
      byId("calls"),
      [...seen.values()].map((call) => ({ key: call.id, version: JSON.stringify(call), build: () => view(call) })),
    );
    byId("none").hidden = seen.size > 0;
    showStatus();
  } catch (error) {
    report(error);
  }
  setTimeout(refresh, REFRESH_MS);
}

refresh();
