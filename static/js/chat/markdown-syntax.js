// Reads Markdown as a chat means it: Chinese punctuation ends emphasis and addresses, and formulas stay as written.

import { Marked, Tokenizer } from "../../vendor/marked/marked.js";
import cjkFriendly from "../../vendor/marked-cjk-friendly/marked-cjk-friendly.js";

const anyOf = (patterns, flags) => new RegExp(patterns.map((pattern) => `(?:${pattern.source})`).join("|"), flags);

const DISPLAY_FORMULA = anyOf([/\$\$[^`$]+?\$\$/, /\\\[[^`]+?\\\]/]);
// Pandoc's rule tells a formula from two prices: no space inside either dollar sign, and no digit after the second.
// Nor does a formula hold bold text or a link.
const DOLLAR_FORMULA = /(?<![\w$\\])\$(?![\s*])(?:(?!\*\*|\]\()[^`$\n])+(?<![\s\\])\$(?!\d)/;
const FORMULAS = anyOf([DISPLAY_FORMULA, /\\\([^`]+?\\\)/, DOLLAR_FORMULA], "g");
const FORMULA_AT_START = new RegExp(FORMULAS.source, "y");
const FORMULA_OPENER = /\$|\\[([]/;
const FORMULA_BLOCK = new RegExp(`^ {0,3}(${DISPLAY_FORMULA.source}) *(?:\\n|$)`);
const FORMULA_BLOCK_AHEAD = new RegExp(`\\n {0,3}(?:${DISPLAY_FORMULA.source}) *(?:\\n|$)`);

// These characters neither open nor close emphasis.
const NOT_A_DELIMITER = anyOf(
  [
    /(?<=[A-Za-z\d)）%])\*(?=[A-Za-z(（]|[-.¥￥$€£]?\d)/u, // 2*3, (a+b)*c
    /(?<=\d\p{sc=Han}{1,2})\*(?=[¥￥$€£]?\d)/u, // 5元*3
    /(?<=[\^>@=-])_(?=[\^<@=-])/u, // ^_^
  ],
  "gu",
);
// These delimiters may close emphasis or a strikethrough, but never open one.
const NOT_AN_OPENER = anyOf(
  [
    /(?<=[\p{L}\p{N})）])\*[\p{L}\p{N}(]/u, // 长*宽*高, 张*三
    /(?<=\d)\*(?!\*)/, // 3*（单价）
    /(?<=[A-Za-z\d)])\*{3,}\d/, // 138****5678
    /(?<=[A-Za-z\d)]\*+)\*+[A-Za-z\d(-]/, // The rest of a run whose first asterisk didn't open.
    /(?<=\d\p{sc=Han}{0,2})~~\d/u, // 3~~5
    /(?<=\p{sc=Han})~~[\p{sc=Han}，。！？]/u, // 好的~~谢谢~~
  ],
  "uy",
);
// Two asterisks between operands are a power (x**y + a**b), unless what follows reads as bold (USD**20** off).
const POWER = /(?<=[A-Za-z\d)])\*\*(?:[A-Za-z\d(]|-\d)/y;
const BOLD_INSIDE_A_WORD = /\*\*(?:[A-Za-z]{2,}\*\*|[^*]*[\p{L}\p{N}%)]\*\*(?![A-Za-z\d(*]|-\d))/uy;

// An address ends at Chinese punctuation. It also ends where Chinese follows a word of it, unless the two are one name:
// in a query's value (?q=iPhone手机), in a wiki's title, or after a short abbreviation (/T恤).
const MIXED_NAME_START = /[?&][\w-]+=[A-Za-z][A-Za-z\d+]*|\/wiki\/[^/?#]+|\/\d?[A-Z]{1,3}/;
const CHINESE_AFTER_ADDRESS = new RegExp(`(?<=^[!-~]*[A-Za-z\\d.,])(?<!${MIXED_NAME_START.source})\\p{sc=Han}`, "u");
const ADDRESS_END = anyOf([/[\s\u3000-\u303f\uff00-\uff65‘’“”…—]/, CHINESE_AFTER_ADDRESS], "u");
const ADDRESS_START = /^(?:(?:https?|ftp):\/\/|www\.)/i;

const cjk = cjkFriendly().tokenizer;
const hideMarkup = (text) => text.replace(/[*_~]/g, "a");

function matchAt(stickyPattern, text, index) {
  stickyPattern.lastIndex = index;
  return stickyPattern.exec(text)?.[0];
}

// Marked looks for closing delimiters in `masked`, a copy of the paragraph that ends with as many characters as `rest`.
// Returns that copy with the delimiters of formulas, products and emoticons hidden.
function maskFormulas(rest, masked) {
  const offset = masked.length - rest.length;
  const pieces = [];
  let end = 0;
  for (const { 0: formula, index } of rest.matchAll(FORMULAS)) {
    const start = offset + index;
    pieces.push(masked.slice(end, start), hideMarkup(masked.slice(start, start + formula.length)));
    end = start + formula.length;
  }
  return [...pieces, masked.slice(end)].join("").replace(NOT_A_DELIMITER, "a");
}

// Every delimiter of a paragraph needs the same mask, so each run of the lexer makes it once.
const masksByLexer = new WeakMap();
function cachedMask(lexer, rest, masked) {
  const masks = masksByLexer.get(lexer) ?? new Map();
  if (!masks.has(masked)) masksByLexer.set(lexer, masks.set(masked, maskFormulas(rest, masked)));
  return masks.get(masked);
}

function mayOpen(text, index) {
  if (matchAt(NOT_AN_OPENER, text, index)) return false;
  return !matchAt(POWER, text, index) || Boolean(matchAt(BOLD_INSIDE_A_WORD, text, index));
}

// Runs one of the Chinese-aware tokenizers, if the delimiter that `rest` starts with may open.
function readDelimited(context, read, rest, masked, previous) {
  const start = masked.length - rest.length;
  const withoutFormulas = cachedMask(context.lexer, rest, masked);
  if (withoutFormulas[start] !== rest[0] || !mayOpen(masked, start)) return undefined;
  return read.call(context, rest, withoutFormulas, previous) || undefined;
}

// Marked drops the cells that a row has too many of. In such a row, a bar in a formula or in code is no separator.
function escapeInnerBars(row, columns) {
  const bars = /(?<!\\)\|/g;
  const cells = row
    .trim()
    .replace(/^\||\|$/g, "")
    .split(bars);
  return cells.length > columns
    ? row.replace(anyOf([FORMULAS, /`[^`]+`/], "g"), (span) => span.replace(bars, "\\|"))
    : row;
}

// A tokenizer returns undefined for "not here", and false to let Marked's own decide.
const tokenizer = {
  emStrong(rest, masked, previous) {
    return "*_".includes(rest[0]) ? readDelimited(this, cjk.emStrong, rest, masked, previous) : undefined;
  },
  // A line that starts with a year is no list.
  list: (rest) => (/^ {0,3}\d{4,}[.)]/.test(rest) ? undefined : false),
  table(rest) {
    const table = Tokenizer.prototype.table.call(this, rest);
    if (!table) return undefined;
    const rows = table.raw.split("\n").map((row) => escapeInnerBars(row, table.header.length));
    return { ...Tokenizer.prototype.table.call(this, rows.join("\n")), raw: table.raw };
  },
  // One tilde is a range, as in 3~5.
  del(rest, masked, previous) {
    return rest.startsWith("~~") ? readDelimited(this, cjk.del, rest, masked, previous) : undefined;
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
    if (!"$\\".includes(rest[0])) return undefined;
    const previous = before.at(-1)?.raw.at(-1) ?? "";
    const raw = matchAt(FORMULA_AT_START, previous + rest, previous.length);
    return raw ? { type: "inlineFormula", raw } : undefined;
  },
  renderer: ({ raw }) => escapeHtml(raw),
};

// Models often leave a space before the closing asterisks of a label: **Total: **20.
const LABEL_WITH_A_SPACE = /^\*\*([^*\s][^*\n`]*[:：] +)\*\*/;
const boldLabel = {
  name: "boldLabel",
  level: "inline",
  tokenizer(rest) {
    const [raw, text] = LABEL_WITH_A_SPACE.exec(rest) ?? [];
    return raw ? { type: "strong", raw, text, tokens: this.lexer.inlineTokens(text) } : undefined;
  },
};

// A Windows path, or a Python name such as __init__.py, is shown as written.
const PATH = /\b[A-Za-z]:\\(?!\\)[^\s`\u3000-\u303f\uff00-\uff65]*|\b__[a-z][a-z_]*__(?=\.[a-z]|\()/;
const PATH_AT_START = new RegExp(PATH.source, "y");
const path = {
  name: "path",
  level: "inline",
  start: (rest) => PATH.exec(rest)?.index,
  tokenizer(rest) {
    const raw = matchAt(PATH_AT_START, rest, 0);
    return raw ? { type: "path", raw } : undefined;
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
  extensions: [formulaBlock, inlineFormula, boldLabel, path, beforeAddress],
});

// Splits plain text into pieces {text, href}. Only a web address has an `href`.
export function splitAddresses(text) {
  const start = text.search(/https?:\/\/\w/i);
  const [link] = start < 0 ? [] : marked.Lexer.lexInline(text.slice(start).match(/^\S+/)[0], marked.defaults);
  if (link?.type !== "link") return [{ text }];
  const rest = text.slice(start + link.raw.length);
  return [{ text: text.slice(0, start) }, { text: link.raw, href: link.raw }, ...splitAddresses(rest)];
}
