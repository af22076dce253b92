import assert from "node:assert/strict";
import { test } from "node:test";
import { parseJson, toJson } from "../../static/js/chat/json.js";

test("integers around every power of two are exact in both directions", () => {
  for (let power = 0n; power < 130n; power++) {
    const text = `{"ids":[${2n ** power - 1n},${2n ** power + 1n},${-(2n ** power) - 1n}]}`;
    assert.equal(toJson(parseJson(text)), text);
  }
});

test("only integers that a Number can't hold become BigInts", () => {
  const text = '[9007199254740991, 1790000000000000123, 0.12345678901234568, 1e+21, "1790000000000000123"]';
  assert.deepEqual(parseJson(text), [
    2 ** 53 - 1,
    1790000000000000123n,
    0.12345678901234568,
    1e21,
    "1790000000000000123",
  ]);
});

test("a field without a value is left out", () => assert.equal(toJson({ a: undefined, b: null }), '{"b":null}'));
