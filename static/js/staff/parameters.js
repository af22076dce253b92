// A table over the parameters' JSON Schema. The JSON is what is saved, and keeps whatever the table can't show.

import { parseJson, parseNumber, toJson } from "../chat/json.js";

const TYPES = ["", "string", "integer", "number", "boolean", "array", "object"];
const createElement = (tag, properties) => Object.assign(document.createElement(tag), properties);

function setOrDelete(rule, key, value) {
  if (value?.length) rule[key] = value;
  else delete rule[key];
}

function buildRow(name, rule, required, fixed) {
  const titles = rule["x-titles"];
  const language = titles && (Object.keys(titles).find((key) => document.documentElement.lang.startsWith(key)) ?? "en");
  const type = createElement("select", { disabled: fixed });
  type.append(...TYPES.map((value) => createElement("option", { textContent: value, selected: value === rule.type })));
  const cells = {
    name: createElement("input", { value: name, disabled: fixed }),
    title: createElement("input", { value: (titles ? titles[language] : rule.title) ?? "" }),
    type,
    description: createElement("input", { value: rule.description ?? "" }),
    choices: createElement("input", { value: rule.enum?.join(", ") ?? "", disabled: fixed }),
    required: createElement("input", { type: "checkbox", checked: required, disabled: fixed }),
  };
  const asChoice = (text) => (["integer", "number"].includes(rule.type) ? parseNumber(text) : text);
  cells.title.oninput = () => setOrDelete(titles ?? rule, language ?? "title", cells.title.value);
  cells.type.oninput = () => setOrDelete(rule, "type", type.value);
  cells.description.oninput = () => setOrDelete(rule, "description", cells.description.value);
  cells.choices.oninput = () =>
    setOrDelete(
      rule,
      "enum",
      cells.choices.value
        .split(/[,，]/)
        .map((text) => text.trim())
        .filter(Boolean)
        .map(asChoice),
    );
  return { rule, cells };
}

export function watchParameters(table, box) {
  const fixed = "fixed" in table.dataset;
  let [schema, rows] = [{}, []];

  function addRow(name = "", rule = { type: "string" }) {
    rows.push(buildRow(name, rule, Boolean(schema.required?.includes(name)), fixed));
    const line = table.tBodies[0].insertRow();
    Object.values(rows.at(-1).cells).forEach((control, column) => {
      control.ariaLabel = table.tHead.rows[0].cells[column].textContent;
      line.insertCell().append(control);
    });
  }

  function readJson() {
    table.tBodies[0].replaceChildren();
    rows = [];
    try {
      schema = parseJson(box.value || "{}");
      for (const [name, rule] of Object.entries(schema.properties ?? {})) addRow(name, rule);
      if (!fixed) addRow();
    } catch {
      // Half-typed JSON: the table stays empty until it parses.
    }
  }

  function writeJson() {
    const named = rows.filter(({ cells }) => cells.name.value.trim());
    schema.properties = Object.fromEntries(named.map(({ cells, rule }) => [cells.name.value.trim(), rule]));
    if (!fixed)
      setOrDelete(
        schema,
        "required",
        named.filter(({ cells }) => cells.required.checked).map(({ cells }) => cells.name.value.trim()),
      );
    box.value = toJson(schema, 2);
    if (!fixed && rows.at(-1).cells.name.value) addRow();
  }

  table.addEventListener("input", writeJson);
  box.addEventListener("input", readJson);
  readJson();
}
