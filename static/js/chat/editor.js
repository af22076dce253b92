// The box in which a sent message is edited. Its text is stored, so it outlasts redrawing, reloading and errors.

import { submitOnEnter } from "./composer.js";
import { button, gettext, h, returnFocusToComposer } from "./dom.js";
import { load, save } from "./storage.js";

export class MessageEditor {
  turnId;
  #text;
  #originalText;
  #storageKey;

  // `listener` has changed() and submit(turnId, text), which resolves to whether the server accepted the text.
  constructor(conversationId, listener) {
    this.#storageKey = `edit:${conversationId}`;
    this.listener = listener;
    [this.turnId, this.#text, this.#originalText] = load(this.#storageKey, []);
  }

  open(turnId, text) {
    this.#store(turnId, text, text);
    this.listener.changed();
    document.querySelector(".editor textarea").focus();
  }

  // Ends the edit without redrawing. Returns its text if the user changed it.
  abandon() {
    const changedText = this.#text === this.#originalText ? "" : this.#text;
    returnFocusToComposer(document.querySelector(".editor"));
    this.#store();
    return changedText;
  }

  #close() {
    this.abandon();
    this.listener.changed();
  }

  #store(...edit) {
    [this.turnId, this.#text, this.#originalText] = edit;
    save(this.#storageKey, edit);
  }

  view() {
    const oninput = () => this.#store(this.turnId, box.value, this.#originalText);
    const box = h(
      "textarea",
      { "aria-label": gettext("Message"), rows: 3, oninput, onkeydown: submitOnEnter },
      this.#text,
    );
    const send = h("button.primary", {}, gettext("Send"));
    const onsubmit = async (event) => {
      event.preventDefault();
      if (send.disabled) return;
      send.disabled = true;
      if (await this.listener.submit(this.turnId, box.value)) this.#close();
      send.disabled = false;
    };
    const cancel = button(gettext("Cancel"), () => this.#close());
    return h("div.message.user.editor", {}, h("form.card.fields", { onsubmit }, box, h("div.row", {}, send, cancel)));
  }
}
