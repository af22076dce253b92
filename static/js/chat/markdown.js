// Markdown from a model or a skill, made safe: no raw HTML, no scripts, and nothing loaded from anywhere.

import DOMPurify from "../../vendor/dompurify/purify.js";
import { h, reconcile } from "./dom.js";
import { marked } from "./markdown-syntax.js";

const SANITIZER_OPTIONS = {
  ALLOWED_TAGS:
    "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre strong table tbody td th thead tr ul".split(" "),
  ALLOWED_ATTR: ["href", "class", "align", "start"],
  RETURN_DOM_FRAGMENT: true,
};

function blockView(token) {
  const element = h("div", {}, DOMPurify.sanitize(marked.parser([token]), SANITIZER_OPTIONS));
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
  const tokens = marked.lexer(text).filter((token) => !["space", "def"].includes(token.type));
  reconcile(
    element,
    tokens.map((token, index) => ({ key: String(index), version: token.raw, build: () => blockView(token) })),
  );
  return element;
}

export const markdown = (text) => renderInto(h("div.markdown"), text);
