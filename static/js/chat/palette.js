// The list of skills that "/" opens in the message box.

import { get } from "./api.js";
import { setDraft } from "./composer.js";
import { byId, h, isComposing } from "./dom.js";
import { skillHint } from "./skill-hint.js";

const MAX_SKILLS = 30;
const QUERY = /^\/.{0,60}$/;

// Call it before watchComposer, so that Enter goes to the list while that is open.
export function watchPalette(pick, domainTitles) {
  const [box, list] = [byId("message"), byId("palette")];
  let [skills, selected] = [[], 0];
  let loading = null; // The search for what is in the box, until it has answered.

  function choose(skill) {
    setDraft("");
    pick(skill.name, skill.label);
  }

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
      h("span.quiet", {}, skillHint(skill, domainTitles.get(skill.domain))),
    );

  function draw() {
    list.replaceChildren(...skills.map(option));
    list.hidden = !skills.length;
    list.children[selected]?.scrollIntoView({ block: "nearest" });
    if (skills.length) box.setAttribute("aria-activedescendant", `skill-${selected}`);
    else box.removeAttribute("aria-activedescendant");
  }

  function show(found) {
    [skills, selected, loading] = [found.slice(0, MAX_SKILLS), 0, null];
    draw();
  }

  function search() {
    if (!QUERY.test(box.value)) return show([]);
    const request = get("skills/", { q: box.value.slice(1), usable: true })
      .catch(() => ({ results: [] }))
      .then(({ results }) => request === loading && show(results));
    loading = request;
  }

  // Enter may come before the list has caught up with the text, and must not pick from the old list.
  async function chooseWhenLoaded() {
    const typed = box.value;
    await loading;
    if (typed !== box.value) return;
    if (skills.length) choose(skills[selected]);
    else byId("composer").requestSubmit();
  }

  box.addEventListener("input", search);
  box.addEventListener("keydown", (event) => {
    if (!(skills.length || loading) || isComposing(event)) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Enter" && !event.shiftKey) chooseWhenLoaded();
    else if (event.key === "Escape") show([]);
    else if (step && skills.length) {
      selected = (selected + step + skills.length) % skills.length;
      draw();
    } else return;
    event.preventDefault();
  });
}
