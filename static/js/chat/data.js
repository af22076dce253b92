// Shows a call's values: objects as labelled values, and lists of objects as tables.

import { h } from "./dom.js";
import { toJson } from "./json.js";

const MAX_ROWS = 50;
const MAX_DEPTH = 3;

const isObject = (value) => value !== null && typeof value === "object" && !Array.isArray(value);
const asText = (value) => (typeof value === "string" ? value : (toJson(value) ?? ""));

const labelOf = (key, labels) =>
  Object.hasOwn(labels, key) ? labels[key] : key.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());

export const labelledValues = (pairs) =>
  pairs.length > 0 &&
  h(
    "dl.values",
    {},
    pairs.map(([title, value]) => [h("dt", {}, title), h("dd", {}, value)]),
  );

function table(records, labels) {
  const rows = records.slice(0, MAX_ROWS);
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const headings = columns.map((column) => h("th", {}, labelOf(column, labels)));
  const cells = (row) => columns.map((column) => h("td", {}, asText(row[column])));
  const body = rows.map((row) => h("tr", {}, cells(row)));
  return h(
    "table",
    { tabindex: 0 },
    h("thead", {}, h("tr", {}, headings)),
    h("tbody", {}, body),
    records.length > MAX_ROWS && h("caption", {}, `${MAX_ROWS} / ${records.length}`),
  );
}

// `labels` has the server's words for some of the keys.
export function dataView(value, labels = {}, depth = 0) {
  if (isObject(value) && depth < MAX_DEPTH) {
    const pair = ([key, item]) => [labelOf(key, labels), dataView(item, labels, depth + 1)];
    return labelledValues(Object.entries(value).map(pair));
  }
  if (!Array.isArray(value)) return asText(value);
  return value.length && value.every(isObject) ? table(value, labels) : value.map(asText).join(", ");
}
