// Shows a call's values: objects as labelled values, and lists of objects as tables.

import { h } from "./dom.js";

const MAX_ROWS = 50;
const isObject = (value) => value !== null && typeof value === "object" && !Array.isArray(value);
const label = (key) => key.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());
const plain = (value) => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));

export const labelled = (pairs) =>
  pairs.length > 0 &&
  h(
    "dl.values",
    {},
    pairs.map(([title, value]) => [h("dt", {}, title), h("dd", {}, value)]),
  );

export function show(value, depth = 0) {
  if (isObject(value) && depth < 3) {
    return labelled(Object.entries(value).map(([key, item]) => [label(key), show(item, depth + 1)]));
  }
  if (!Array.isArray(value)) return plain(value);
  if (!value.length || !value.every(isObject)) return value.map(plain).join(", ");
  const rows = value.slice(0, MAX_ROWS);
  const columns = [...new Set(rows.flatMap(Object.keys))];
  return h(
    "table",
    { tabindex: 0 },
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        columns.map((column) => h("th", {}, label(column))),
      ),
    ),
    h(
      "tbody",
      {},
      rows.map((row) =>
        h(
          "tr",
          {},
          columns.map((column) => h("td", {}, plain(row[column]))),
        ),
      ),
    ),
    value.length > MAX_ROWS && h("caption", {}, `${MAX_ROWS} / ${value.length}`),
  );
}
