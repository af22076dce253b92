// The message box.

import { byId, isComposing } from "./dom.js";

export function watchComposer(send) {
  const box = byId("message");
  byId("composer").addEventListener("submit", (event) => {
    event.preventDefault();
    if (box.value.trim()) send(box.value);
  });
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.defaultPrevented || isComposing(event)) return;
    event.preventDefault();
    byId("composer").requestSubmit();
  });
  box.addEventListener("input", fitHeight);
}

export function setDraft(text) {
  byId("message").value = text;
  byId("message").dispatchEvent(new Event("input"));
}

// Two drafts as one, so that neither is lost.
export const joinDrafts = (...drafts) => [...new Set(drafts)].filter((draft) => draft.trim()).join("\n");

function fitHeight() {
  const box = byId("message");
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
}
