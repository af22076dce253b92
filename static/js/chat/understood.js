// The line that says what direct mode understood, and the form in which the user changes it.

import { post } from "./api.js";
import { button, gettext, h } from "./dom.js";
import { argumentsForm, discardFormDraft } from "./form.js";

function valueText({ title, text, source }) {
  const shown = { given: text, default: `${text} ${gettext("(default)")}`, unset: gettext("not given") }[source];
  return h("span.understood-value", { "data-source": source }, `${title}: `, h("b", {}, shown));
}

function changeForm(call, close) {
  const { id } = call;
  const clientId = `${id}-${Date.now()}`;
  return argumentsForm({
    id,
    title: call.title,
    schema: call.understood.schema,
    values: call.arguments,
    submitLabel: gettext("Run again"),
    async send(values) {
      await post(`calls/${call.id}/change/`, { arguments: values, client_id: clientId });
      close();
    },
    cancel() {
      discardFormDraft(id);
      close();
    },
  });
}

export function understoodLine(call, readOnly) {
  const { values, schema } = call.understood;
  const change = schema && !readOnly && button(gettext("Change"), open, "plain");
  const line = h("p", {}, h("span", {}, gettext("Understood:")), values.map(valueText), change);
  const element = h("div.understood", {}, line);

  function open() {
    change.hidden = true;
    element.append(changeForm(call, close));
    element.querySelector("form [name]").focus();
  }

  function close() {
    const hadFocus = element.contains(document.activeElement);
    element.replaceChildren(line);
    change.hidden = false;
    if (hadFocus) change.focus();
  }

  return element;
}
