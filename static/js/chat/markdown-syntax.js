// Reads Markdown as a chat means it: Chinese punctuation ends emphasis and addresses, and formulas stay as written.

import { Marked, Tokenizer } from "../../vendor/marked/marked.js";
import cjkFriendly from "../../vendor/marked-cjk-friendly/marked-cjk-friendly.js";

const anyOf = (patterns, flags) => new RegExp(patterns.map((pattern) => `(?:${pattern.source})`).join("|"), flags);

const DISPLAY_FORMULA = anyOf([/\$\$[^`$]+?\$\$/, /\\\[[^`]+?\\\]/]);
// Pandoc's rule tells a formula from two prices: no space inside either dollar sign, and no digit after the second.
const DOLLAR_FORMULA = /(?<![\w$\\])\$(?![\s*])(?:(?!\*\*)[^`$\n])+(?<![\s\\])\$(?!\d)/;
const FORMULAS = anyOf([DISPLAY_FORMULA, /\\\([^`]+?\\\)/, DOLLAR_FORMULA], "g");
const FORMULA_AT_START = new RegExp(FORMULAS.source, "y");
const FORMULA_OPENER = /\$|\\[([]/;
const FORMULA_BLOCK = new RegExp(`^ {0,3}(${DISPLAY_FORMULA.source}) *(?:\\n|$)`);
const FORMULA_BLOCK_AHEAD = new RegExp(`\\n {0,3}(?:${DISPLAY_FORMULA.source}) *(?:\\n|$)`);

const MULTIPLICATIONS = anyOf(
  [
    /(?<=[A-Za-z\d)）%])\*(?=[A-Za-z(（]|[-.¥￥$€£]?\d)/u, // 2*3, (a+b)*c
    /(?<=\d\p{sc=Han}{1,2})\*(?=[¥￥$€£]?\d)/u, // 5元*3
    /(?<=[=＝][\p{sc=Han}\w*+/（）() -]{0,40}\p{sc=Han})\*(?=[\p{sc=Han}\d])/u, // 体积=长*宽*高
  ],
  "gu",
);
// These asterisks may close emphasis, but never open it: x**2, 138****5678, 3*单价.
const NOT_AN_OPENER = /(?<=[A-Za-z\d)]\**)\*+\d|(?<=\d)\*(?!\*)/y;

// An address may have Chinese in its path, but ends at Chinese punctuation, and where Chinese follows a word of it.
const ADDRESS_END = /[\s\u3000-\u303f\uff00-\uff65‘’“”…—]|(?<=^[!-~]*[A-Za-z\d.,])\p{sc=Han}/u;
const ADDRESS_START = /^(?:(?:https?|ftp):\/\/|www\.)/i;

const cjk = cjkFriendly().tokenizer;
const hideMarkup = (text) => text.replace(/[*_~]/g, "a");

function matchAt(stickyPattern, text, index) {
  stickyPattern.lastIndex = index;
  return stickyPattern.exec(text)?.[0];
}

// Every delimiter in a paragraph asks for the same mask, so the last one is kept.
let lastMask = { text: "", result: "" };
function maskMultiplications(text) {
  if (text !== lastMask.text) lastMask = { text, result: text.replace(MULTIPLICATIONS, "a") };
  return lastMask.result;
}

// Marked looks for closing delimiters in `masked`, a copy of the paragraph that ends with as many characters as `rest`.
function maskFormulas(rest, masked) {
  const start = masked.length - rest.length;
  let result = maskMultiplications(masked);
  for (const { 0: formula, index } of rest.matchAll(FORMULAS)) {
    const [from, to] = [start + index, start + index + formula.length];
    result = result.slice(0, from) + hideMarkup(result.slice(from, to)) + result.slice(to);
  }
  return result;
}

// A tokenizer returns undefined for "not here", and false to let Marked's own decide.
const tokenizer = {
  emStrong(rest, masked, previous) {
    if (!"*_".includes(rest[0])) return undefined;
    const start = masked.length - rest.length;
    const withoutFormulas = maskFormulas(rest, masked);
    if (withoutFormulas[start] !== rest[0] || matchAt(NOT_AN_OPENER, masked, start)) return undefined;
    return cjk.emStrong.call(this, rest, withoutFormulas, previous) || undefined;
  },
  // One tilde is a range, as in 3~5.
  del(rest, masked, previous) {
    return (rest.startsWith("~~") && cjk.del.call(this, rest, maskFormulas(rest, masked), previous)) || undefined;
  },
  url(rest) {
    if (!ADDRESS_START.test(rest)) return false;
    const end = rest.search(ADDRESS_END);
    return Tokenizer.prototype.url.call(this, end < 0 ? rest : rest.slice(0, end));
  },
  // "[Note]: closed" would define a link, and vanish.
  def(rest) {
    const definition = Tokenizer.prototype.def.call(this, rest);
    return /^(?:[a-z]+:|[/#]|www\.)/i.test(definition?.href ?? "") ? definition : undefined;
  },
  // A line with only "=" in a formula doesn't underline a heading.
  lheading(rest) {
    const heading = Tokenizer.prototype.lheading.call(this, rest);
    const formula = heading && FORMULA_BLOCK_AHEAD.exec(rest);
    return formula && formula.index < heading.text.length ? undefined : heading;
  },
};

const escapeHtml = (text) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

const formulaBlock = {
  name: "formulaBlock",
  level: "block",
  start: (rest) => FORMULA_BLOCK_AHEAD.exec(rest)?.index,
  tokenizer(rest) {
    const match = FORMULA_BLOCK.exec(rest);
    return match ? { type: "formulaBlock", raw: match[0], text: match[1] } : undefined;
  },
  renderer: ({ text }) => `<p class="formula">${escapeHtml(text)}</p>`,
};

const inlineFormula = {
  name: "inlineFormula",
  level: "inline",
  start: (rest) => rest.match(FORMULA_OPENER)?.index,
  tokenizer(rest, before) {
    const previous = before.at(-1)?.raw.at(-1) ?? "";
    const raw = matchAt(FORMULA_AT_START, previous + rest, previous.length);
    return raw ? { type: "inlineFormula", raw } : undefined;
  },
  renderer: ({ raw }) => escapeHtml(raw),
};

// Marked looks for "www." only after a space or another token, so the Chinese character before it is made a token.
const beforeAddress = {
  name: "beforeAddress",
  level: "inline",
  start: (rest) => rest.match(/[\u3000-\uff65]www\./)?.index,
  tokenizer: (rest) => (/^[\u3000-\uff65]www\./.test(rest) ? { type: "text", raw: rest[0], text: rest[0] } : undefined),
};

// HTML is shown as text, and an image as a link, so that nothing is loaded from anywhere.
const renderer = {
  html: ({ text }) => escapeHtml(text),
  image: ({ href, text }) => `<a href="${escapeHtml(href)}">${escapeHtml(text || href)}</a>`,
  checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
};

// Its output still has to be sanitised.
export const marked = new Marked({
  breaks: true,
  tokenizer,
  renderer,
  extensions: [formulaBlock, inlineFormula, beforeAddress],
});
