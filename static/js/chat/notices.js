// The notices above the message box. Each has a cause, and is cleared when that cause is over.

import { byId, h } from "./dom.js";

const noticeFor = (cause) => byId("status").querySelector(`[data-cause="${cause}"]`);

export function showNotice(cause, ...content) {
  const notice = h("div", { "data-cause": cause }, content);
  if (noticeFor(cause)?.isEqualNode(notice)) return; // A screen reader would read it again.
  noticeFor(cause)?.remove();
  byId("status").append(notice);
  byId("status").hidden = false;
}

export function clearNotices(...causes) {
  for (const cause of causes) noticeFor(cause)?.remove();
  byId("status").hidden = !byId("status").hasChildNodes();
}
