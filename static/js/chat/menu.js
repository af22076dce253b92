// A row's menu of options. It opens over the page, on whichever side of its button has room.

import { h, icon } from "./dom.js";

const openMenus = () => document.querySelectorAll(".menu[open]");

function positionMenu(menu) {
  const [anchor, list] = [menu.firstChild.getBoundingClientRect(), menu.lastChild];
  const fitsBelow = anchor.bottom + list.offsetHeight <= innerHeight;
  list.style.top = `${fitsBelow ? anchor.bottom : Math.max(0, anchor.top - list.offsetHeight)}px`;
  list.style.left = `${Math.max(0, anchor.right - list.offsetWidth)}px`;
}

function positionOpenMenus() {
  for (const menu of openMenus()) positionMenu(menu);
}

export const menu = (id, label, options) =>
  h(
    "details.menu",
    { "data-id": id, ontoggle: positionOpenMenus },
    h("summary", { "aria-label": label }, icon("more")),
    h("div", {}, options),
  );

function closeOnEscape(event) {
  for (const open of event.key === "Escape" ? openMenus() : []) {
    event.preventDefault();
    open.open = false;
    open.firstChild.focus();
  }
}

export function watchMenus() {
  addEventListener("click", ({ target }) => {
    for (const open of openMenus()) if (!open.firstChild.contains(target)) open.open = false;
  });
  addEventListener("keydown", closeOnEscape, { capture: true });
  addEventListener("scroll", positionOpenMenus, { capture: true });
  addEventListener("resize", positionOpenMenus);
}
