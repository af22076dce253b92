// The message box, and the list of skills that "/" opens in it.

import { get } from "./api.js";
import { byId, h, isComposing } from "./dom.js";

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
  box.addEventListener("input", fit);
}

export function setDraft(text) {
  byId("message").value = text;
  byId("message").dispatchEvent(new Event("input"));
}

function fit() {
  const box = byId("message");
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
}

// Call it before watchComposer, so that Enter goes to the list while that is open.
export function watchPalette(pick) {
  const [box, list] = [byId("message"), byId("palette")];
  let [skills, selected] = [[], 0];

  function choose(skill) {
    setDraft("");
    pick(skill.name, skill.label);
  }

  function draw() {
    const option = (skill, index) =>
      h(
        "li",
        {
          role: "option",
          id: `skill-${index}`,
          "aria-selected": String(index === selected),
          onclick: () => choose(skill),
        },
        h("strong", {}, skill.label),
        h("span.quiet", {}, skill.description),
      );
    list.replaceChildren(...skills.map(option));
    list.hidden = !skills.length;
    list.children[selected]?.scrollIntoView({ block: "nearest" });
    if (skills.length) box.setAttribute("aria-activedescendant", `skill-${selected}`);
    else box.removeAttribute("aria-activedescendant");
  }

  box.addEventListener("input", async () => {
    const typed = box.value;
    const wanted = /^\/.{0,60}$/.test(typed);
    const page = wanted ? await get("skills/", { q: typed.slice(1), usable: true }).catch(() => null) : null;
    if (typed !== box.value) return;
    [skills, selected] = [page?.results.slice(0, 30) ?? [], 0];
    draw();
  });

  box.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!skills.length || isComposing(event) || !(step || ["Enter", "Escape"].includes(event.key))) return;
    event.preventDefault();
    if (step) selected = (selected + step + skills.length) % skills.length;
    else if (event.key === "Enter") choose(skills[selected]);
    if (!step) skills = [];
    draw();
  });
}
