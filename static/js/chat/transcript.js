// Draws a conversation's state. Without `actions` it is read-only, as support staff see it.

import { callView } from "./calls.js";
import { button, gettext, h, icon, iconButton, reconcile } from "./dom.js";
import { markdown, renderInto } from "./markdown.js";

const NEAR_BOTTOM = 80;

const noteFor = (item) =>
  ({
    stopped: gettext("Stopped"),
    handed_off: gettext("Asked for a person"),
    handed_back: gettext("Back with the assistant"),
    reported: `${gettext("Finished in the background:")} ${item.title}`,
  })[item.note];

function copyButton(text) {
  return iconButton("copy", gettext("Copy"), async ({ currentTarget }) => {
    await navigator.clipboard?.writeText(text);
    currentTarget.replaceChildren(icon("tick"));
    setTimeout(() => currentTarget.replaceChildren(icon("copy")), 1500);
  });
}

function editor(item, actions, shown) {
  const box = h("textarea", { "aria-label": gettext("Message"), rows: 3 }, item.event.text);
  const onsubmit = (event) => {
    event.preventDefault();
    actions.redo(item.turn.id, box.value);
  };
  const cancel = button(gettext("Cancel"), () => form.replaceWith(...shown));
  const form = h(
    "form.card.fields",
    { onsubmit },
    box,
    h("div.row", {}, h("button.primary", {}, gettext("Send")), cancel),
  );
  shown[0].parentElement.replaceChildren(form);
  box.focus();
}

function userMessage(item, actions, isLast) {
  const element = h("div.message.user", {}, h("p.bubble", {}, item.event.text));
  const edit = isLast && iconButton("edit", gettext("Edit"), () => editor(item, actions, [...element.children]));
  if (actions) element.append(h("div.tools", {}, copyButton(item.event.text), edit));
  return element;
}

function assistantMessage(item, actions, isLast) {
  const { event, turn } = item;
  const rate = (name, label, rating) =>
    iconButton(name, label, () => actions.rate(turn.id, turn.rating === rating ? 0 : rating), {
      "aria-pressed": String(turn.rating === rating),
    });
  const isFinal = actions && turn.outcome && turn.reply === item;
  return h(
    "div.message.assistant",
    { "data-outcome": turn.outcome },
    event.reasoning &&
      h(
        "details.reasoning",
        { "data-id": item.key },
        h("summary", {}, gettext("Reasoning")),
        h("p", {}, event.reasoning),
      ),
    markdown(event.text),
    isFinal &&
      h(
        "div.tools",
        {},
        copyButton(event.text),
        rate("good", gettext("Good reply"), 1),
        rate("bad", gettext("Bad reply"), -1),
        isLast && iconButton("again", gettext("Regenerate"), () => actions.redo(turn.id)),
        isLast && event.offer_person && button(gettext("Talk to a person"), actions.handOff, "plain"),
      ),
  );
}

const VIEWS = {
  user: userMessage,
  assistant: assistantMessage,
  staff: ({ event }) =>
    h("div.message.staff", {}, h("p.quiet", {}, event.name || gettext("Support")), h("p.bubble", {}, event.text)),
  note: (item) => h("p.note", {}, noteFor(item)),
  choice: ({ event }, actions, isLast) =>
    h(
      "div.row.choices",
      {},
      event.skills.map((skill) =>
        h(
          "button",
          { disabled: !isLast, onclick: () => actions.pick(skill, event.titles[skill]) },
          event.titles[skill],
        ),
      ),
    ),
  calls: (item, actions) =>
    h(
      item.calls.length > 1 ? "div.calls.together" : "div.calls",
      {},
      item.turn.superseded && h("p.quiet", {}, gettext("This was done before the message was sent again:")),
      item.calls.map((call) => callView(call, !actions)),
    ),
};

const stillMatters = (item) => !item.turn.superseded || item.wrote || item.calls?.some((call) => call.background);

export function drawTranscript(element, state, { actions, unsent = [] } = {}) {
  const scroller = element.closest(".scroller");
  const following = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_BOTTOM;
  const running = state.active && !state.active.paused;
  const items = state.items.filter(stillMatters).map((item) => {
    const isOwn = item.kind === "user" ? item === state.lastAsked : item.turn === state.lastAsked?.turn;
    const isLast = Boolean(actions && isOwn && !running && !state.handedOff);
    const version = item.kind === "calls" ? [item.version, item.turn.superseded] : [item.turn.version, isLast];
    return { key: item.key, version, build: () => VIEWS[item.kind](item, actions, isLast) };
  });
  if (state.draft?.text)
    items.push({ key: "draft", version: 0, build: () => h("div.message.assistant.writing", {}, h("div.markdown")) });
  else if (running)
    items.push({ key: "thinking", version: 0, build: () => h("div.thinking", { "aria-hidden": "true" }) });
  for (const message of unsent) {
    items.push({
      key: message.client_id,
      version: 0,
      build: () => h("div.message.user.unsent", {}, h("p.bubble", {}, message.text)),
    });
  }
  reconcile(element, items);
  if (state.draft?.text) renderInto(element.querySelector(".writing .markdown"), state.draft.text);
  if (following) scroller.scrollTop = scroller.scrollHeight;
}
