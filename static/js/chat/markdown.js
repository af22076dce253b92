// Markdown from a model or a skill, made safe: no raw HTML, no scripts, and nothing loaded from anywhere.

import DOMPurify from "../../vendor/dompurify/purify.js";
import { Marked } from "../../vendor/marked/marked.js";
import { h, reconcile } from "./dom.js";

const asText = (text) => h("span", {}, text).innerHTML;

const marked = new Marked({
  breaks: true,
  renderer: {
    html: ({ text }) => asText(text),
    image: ({ href, text }) => h("a", { href }, text || href).outerHTML,
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
  },
});

const RULES = {
  ALLOWED_TAGS:
    "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre strong table tbody td th thead tr ul".split(" "),
  ALLOWED_ATTR: ["href", "class", "align", "start"],
  RETURN_DOM_FRAGMENT: true,
};

function block(token) {
  const element = h("div", {}, DOMPurify.sanitize(marked.parser([token]), RULES));
  for (const link of element.querySelectorAll("a"))
    Object.assign(link, { target: "_blank", rel: "noopener noreferrer" });
  for (const wide of element.querySelectorAll("pre, table")) wide.tabIndex = 0;
  for (const code of element.querySelectorAll("pre code[class^=language-]")) highlight(code);
  return element;
}

// Most replies have no code, so the highlighter is fetched only when one does.
async function highlight(code) {
  const { default: hljs } = await import("../../vendor/highlight/highlight.js");
  if (hljs.getLanguage(code.className.slice("language-".length))) hljs.highlightElement(code);
}

// Block by block, so that only the last one is redrawn while a reply streams.
export function renderInto(element, text) {
  const tokens = marked.lexer(text).filter((token) => token.type !== "space");
  reconcile(
    element,
    tokens.map((token, index) => ({ key: String(index), version: token.raw, build: () => block(token) })),
  );
  return element;
}

export const markdown = (text) => renderInto(h("div.markdown"), text);
