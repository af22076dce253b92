// Steps between the versions of a message that was regenerated or edited.

import { gettext, h, icon } from "./dom.js";

// An item for `reconcile`. It is updated in place, so that its buttons keep the focus from step to step.
export function versionSwitchItem({ key, turn }, actions) {
  const { turns, failed } = turn.versions;
  const index = turns.indexOf(turn);
  const settled = turns.every((version) => version.outcome);
  const arrow = (name, label) => h("button.plain", { type: "button", "aria-label": label, title: label }, icon(name));
  const build = () =>
    h(
      "div.versions.quiet",
      { role: "group", "aria-label": gettext("Versions") },
      arrow("previous", gettext("Previous version")),
      h("span"),
      arrow("next", gettext("Next version")),
      h("span.error-text", { role: "status" }),
    );
  const pointAt = (control, target) => {
    const enabled = Boolean(target && settled);
    control.ariaDisabled = String(!enabled);
    control.onclick = () => enabled && actions.select(target.id);
  };
  function update({ children: [previous, position, next, failure] }) {
    pointAt(previous, turns[index - 1]);
    pointAt(next, turns[index + 1]);
    position.textContent = `${index + 1} / ${turns.length}`;
    failure.textContent = failed ? gettext("Regenerating failed, so this reply is kept.") : "";
  }
  return { key, version: [index, turns.length, settled, failed], build, update };
}
