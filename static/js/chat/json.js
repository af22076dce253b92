// JSON in which every integer is exact. One that is too large for a Number is read as a BigInt.

import * as lossless from "../../vendor/lossless-json/lossless-json.js";

const MAY_BE_UNSAFE = /\d{16}/;

export function parseNumber(text) {
  const number = Number(text);
  return /^-?\d+$/.test(text) && !Number.isSafeInteger(number) ? BigInt(text) : number;
}

export const parseJson = (text) =>
  MAY_BE_UNSAFE.test(text) ? lossless.parse(text, null, parseNumber) : JSON.parse(text);

export const toJson = (value, indent) => lossless.stringify(value, null, indent);
