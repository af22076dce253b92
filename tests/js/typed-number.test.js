import assert from "node:assert/strict";
import { test } from "node:test";
import { normalizeNumber } from "../../static/js/chat/typed-number.js";

test("a number is read as people type it, and stays exact", () => {
  const cases = [
    ["0123", "123"],
    ["1,500.25", "1500.25"],
    [" +５ ", "5"],
    ["-.5", "-0.5"],
    ["7.", "7"],
    ["01790000000000000123", "1790000000000000123"],
  ];
  for (const [typed, sent] of cases) assert.equal(normalizeNumber(typed), sent);
});

test("text that isn't clearly one number is left for the server to refuse", () => {
  for (const text of ["1,5", "0,500", "1.500,25", "1,2,3", "ten", ".", "-", ""])
    assert.equal(normalizeNumber(text), text);
});
