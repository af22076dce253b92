// The form for a call's missing arguments, drawn from its schema. What is entered is stored until the call goes on.

import { post, showError } from "./api.js";
import { button, gettext, h, returnFocusToComposer } from "./dom.js";
import { parseJson, toJson } from "./json.js";
import { clearNotices } from "./notices.js";
import { load, save } from "./storage.js";
import { normalizeNumber } from "./typed-number.js";

const INPUT_TYPES = { date: "date", email: "email", uri: "url", "date-time": "datetime-local" };
const MAX_RADIOS = 8;

const storageKey = (callId) => `form:${callId}`;
export const discardFormDraft = (callId) => save(storageKey(callId), []);

// Each control is {element, text, read}: text() gives what is entered, and read(text) the value to send for it.
// An option's text is its value as JSON.

function radioControl(options, { id, ...attributes }, initial) {
  const radios = options.map(({ text }) =>
    h("input", { type: "radio", value: text, checked: text === initial, ...attributes }),
  );
  const labels = options.map((option, index) => h("label.option", {}, radios[index], option.label));
  const element = h("div", { role: "radiogroup", "aria-labelledby": `${id}-label` }, labels);
  return { element, text: () => radios.find((radio) => radio.checked)?.value ?? "", read: parseJson };
}

function selectControl(options, attributes, initial) {
  const choices = options.map(({ text, label }) => h("option", { value: text, selected: text === initial }, label));
  const element = h("select", attributes, h("option"), choices);
  return { element, text: () => element.value, read: parseJson };
}

// The server turns "3" into 3, and JSON text into a list. A number input isn't used, because it rounds a long integer
// at a touch of an arrow key, and hides what it can't parse.
function textControl(rule, attributes, initial) {
  const isNumber = ["integer", "number"].includes(rule.type);
  const isList = rule.type === "array";
  const example = rule.default ?? rule.examples?.[0] ?? "";
  const element = h(isList || rule.type === "object" ? "textarea" : "input", {
    type: INPUT_TYPES[rule.format] ?? "text",
    inputmode: isNumber && (rule.minimum ?? rule.exclusiveMinimum) >= 0 && "decimal",
    placeholder: isList ? gettext("One on each line") : typeof example === "string" ? example : toJson(example),
    ...attributes,
  });
  element.value = initial;
  function read(text) {
    if (isList) return text.split("\n").filter((line) => line.trim());
    return isNumber ? normalizeNumber(text) : text.trim();
  }
  return { element, text: () => element.value, read };
}

function control(rule, required, attributes, initial) {
  const yesOrNo = [
    { value: true, label: gettext("Yes") },
    { value: false, label: gettext("No") },
  ];
  const choices = rule["x-options"] ?? (rule.type === "boolean" ? yesOrNo : null);
  if (!choices) return textControl(rule, attributes, initial);
  const options = choices.map(({ value, label }) => ({ text: toJson(value), label }));
  return (required && options.length <= MAX_RADIOS ? radioControl : selectControl)(options, attributes, initial);
}

function field(call, name, initial = "") {
  const { schema } = call.question;
  const [rule, required] = [schema.properties[name], schema.required.includes(name)];
  const id = `${call.id}-${name}`.replace(/\s/g, "-");
  const { element, text, read } = control(rule, required, { id, name, "aria-describedby": `${id}-error` }, initial);
  const error = h("p.error-text", { id: `${id}-error`, role: "alert" });
  const title = required ? rule.title : `${rule.title} ${gettext("(optional)")}`;
  const row = h(
    "div",
    { oninput: () => error.replaceChildren() },
    h("label", { id: `${id}-label`, for: id, title: rule.description }, title),
    rule["x-note"] && h("p.quiet", {}, rule["x-note"]),
    element,
    error,
  );
  return { name, title: rule.title, row, error, text, value: () => (text().trim() ? read(text()) : undefined) };
}

function showErrors(fields, failure) {
  for (const { name, title, error, value } of fields) {
    const message = Object.hasOwn(failure.fields ?? {}, name) ? failure.fields[name] : "";
    error.textContent = message && (value() === undefined ? gettext("This is required.") : `${title} ${message}`);
  }
  const first = fields.find(({ error }) => error.textContent);
  if (first) first.row.querySelector("[name]").focus();
  else if (failure.status !== 409) showError(failure); // 409: another tab was quicker.
}

export function formCard(call, decline) {
  const draft = new Map(load(storageKey(call.id), []));
  const fields = Object.keys(call.question.schema.properties).map((name) => field(call, name, draft.get(name)));
  const entries = (read) => fields.map((one) => [one.name, read(one)]);
  const submit = h("button.primary", {}, gettext("Continue"));
  const rows = fields.map(({ row }) => row);

  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    clearNotices("action");
    try {
      await post(`calls/${call.id}/answer/`, { arguments: Object.fromEntries(entries((one) => one.value())) });
      discardFormDraft(call.id);
      returnFocusToComposer(card);
    } catch (failure) {
      submit.disabled = false;
      showErrors(fields, failure);
    }
  }

  const oninput = () =>
    save(
      storageKey(call.id),
      entries((one) => one.text()),
    );
  const buttons = h("div.row", {}, submit, button(gettext("Cancel"), decline));
  const card = h("form.card.fields", { onsubmit, oninput, novalidate: true, "aria-label": call.title }, rows, buttons);
  return card;
}
