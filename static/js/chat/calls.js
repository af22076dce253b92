// A call: one quiet line that opens to its details, and a card when it needs the user.

import { post, report } from "./api.js";
import { labelled, show } from "./data.js";
import { button, gettext, h, icon } from "./dom.js";
import { form } from "./form.js";

const waits = (call) => ["approval", "input"].includes(call.waiting) || call.children.some(waits);

function look({ result, ...call }) {
  if (result?.status === "success") return ["tick", gettext("Done")];
  if (result?.code === "declined") return ["dash", gettext("Declined")];
  if (result?.code === "stopped") return ["dash", gettext("Stopped")];
  if (result?.code === "outcome_unknown") return ["cross", gettext("Outcome unknown")];
  if (result) return ["cross", gettext("Failed")];
  if (waits(call)) return ["clock", gettext("Waiting for you")];
  return ["spinner", call.progress ?? (call.background ? gettext("In the background") : gettext("Running"))];
}

const duration = (ms) => (ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`);
const given = (call) => labelled(call.values.map((value) => [value.title, value.text]));

const decide = (call, verb) => async (event) => {
  const buttons = [...event.target.parentElement.querySelectorAll("button")];
  for (const each of buttons) each.disabled = true;
  try {
    await post(`calls/${call.id}/${verb}/`);
  } catch (error) {
    for (const each of buttons) each.disabled = false;
    if (error.status !== 409) report(error); // 409: another tab was quicker.
  }
};

function approval(call) {
  const { confirm, steps } = call.question;
  return h(
    "div.card",
    { role: "group", "aria-label": call.title },
    h("p.question", {}, confirm || call.title),
    given(call),
    steps?.length > 1 && h("p.quiet", {}, steps.join(" → ")),
    h(
      "div.row",
      {},
      button(gettext("Approve"), decide(call, "approve"), "primary"),
      button(gettext("Decline"), decide(call, "decline")),
    ),
    call.question.turn && h("p.quiet", {}, gettext("Answer with a button. A new message declines it.")),
  );
}

function details(call) {
  const { result } = call;
  const raw = JSON.stringify({ skill: call.skill, arguments: call.arguments, result }, null, 2);
  return h(
    "div.call-details",
    {},
    given(call),
    result && result.status !== "success" && h("p.fault", {}, result.summary),
    result?.status === "success" && !call.children.length && h("div.result", {}, show(result.data ?? result.summary)),
    result?.truncated &&
      h("a", { href: `/api/v1/calls/${call.id}/` }, gettext("This is only the first part. See all of it")),
    h("details", { "data-id": `${call.id}-json` }, h("summary", {}, "JSON"), h("pre", { tabindex: 0 }, raw)),
  );
}

export function callView(call, readOnly) {
  const [symbol, words] = look(call);
  const line = h(
    "summary",
    {},
    icon(symbol),
    h("span.call-title", {}, call.title),
    h("span.call-brief", {}, call.values.map((value) => value.text).join(", ")),
    h(symbol === "tick" ? "span.unseen" : "span.call-state", {}, words),
    call.result && h("span.call-time", {}, duration(call.duration ?? 0)),
  );
  return h(
    "div.call",
    { "data-skill": call.skill, "data-state": call.result?.status ?? call.waiting ?? "running" },
    h("details", { "data-id": call.id }, line, details(call)),
    call.children.length > 0 &&
      h(
        "div.steps",
        {},
        call.children.map((child) => callView(child, readOnly)),
      ),
    !readOnly && call.waiting === "approval" && approval(call),
    !readOnly && call.waiting === "input" && form(call, decide(call, "decline")),
    !readOnly &&
      call.background &&
      !call.result &&
      h("div.row", {}, button(gettext("Cancel"), decide(call, "cancel"), "plain")),
  );
}
