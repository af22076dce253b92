// The form for a call's missing arguments, drawn from its schema.

import { post, report } from "./api.js";
import { button, gettext, h } from "./dom.js";

const INPUT_TYPES = { date: "date", email: "email", uri: "url", "date-time": "datetime-local" };
const MAX_RADIOS = 8;

// Each control is {element, read}. The server mends "3" into 3, and JSON text into a list.
function control(id, name, rule, required) {
  const yesOrNo = [
    { value: true, label: gettext("Yes") },
    { value: false, label: gettext("No") },
  ];
  const options = rule["x-options"] ?? (rule.type === "boolean" ? yesOrNo : null);
  const shared = { name, "aria-describedby": `${id}-fault` };
  if (options && required && options.length <= MAX_RADIOS) {
    const radios = options.map(() => h("input", { type: "radio", ...shared }));
    const labels = options.map((option, index) => h("label.option", {}, radios[index], option.label));
    const element = h("div", { role: "radiogroup", "aria-labelledby": `${id}-label` }, labels);
    return { element, read: () => options[radios.findIndex((radio) => radio.checked)]?.value };
  }
  if (options) {
    const element = h(
      "select",
      { id, ...shared },
      h("option"),
      options.map((option) => h("option", {}, option.label)),
    );
    return { element, read: () => options[element.selectedIndex - 1]?.value };
  }
  const type = ["integer", "number"].includes(rule.type) ? "number" : (INPUT_TYPES[rule.format] ?? "text");
  const isList = rule.type === "array";
  const placeholder = isList ? gettext("One on each line") : String(rule.default ?? rule.examples?.[0] ?? "");
  const element = h(isList || rule.type === "object" ? "textarea" : "input", {
    id,
    type,
    step: "any",
    placeholder,
    ...shared,
  });
  const read = () => (isList ? element.value.split("\n").filter((line) => line.trim()) : element.value.trim());
  return { element, read: () => (element.value.trim() ? read() : undefined) };
}

function field(call, name, rule, required) {
  const id = `${call.id}-${name}`.replace(/\s/g, "-");
  const { element, read } = control(id, name, rule, required);
  const fault = h("p.fault", { id: `${id}-fault`, role: "alert" });
  const title = required ? rule.title : `${rule.title} ${gettext("(optional)")}`;
  const note = rule["x-note"] && h("p.quiet", {}, rule["x-note"]);
  const row = h(
    "div",
    {},
    h("label", { id: `${id}-label`, for: id, title: rule.description }, title),
    note,
    element,
    fault,
  );
  return { name, row, read, fault };
}

export function form(call, decline) {
  const { properties, required } = call.question.schema;
  const fields = Object.entries(properties).map(([name, rule]) => field(call, name, rule, required.includes(name)));
  async function onsubmit(event) {
    event.preventDefault();
    try {
      await post(`calls/${call.id}/answer/`, {
        arguments: Object.fromEntries(fields.map((one) => [one.name, one.read()])),
      });
    } catch (error) {
      for (const one of fields) {
        const fault = error.fields?.[one.name] ?? "";
        one.fault.textContent = fault && one.read() === undefined ? gettext("This is required.") : fault;
      }
      if (!fields.some((one) => one.fault.textContent)) report(error);
    }
  }
  const buttons = h("div.row", {}, h("button.primary", {}, gettext("Continue")), button(gettext("Cancel"), decline));
  return h(
    "form.card.fields",
    { onsubmit, novalidate: true, "aria-label": call.title },
    fields.map((one) => one.row),
    buttons,
  );
}
