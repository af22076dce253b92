// What surrounds the conversation: the menu on a phone, the theme, signing out and the keyboard shortcuts.

import { byId, isComposing, pageData } from "./dom.js";
import { eraseStorage } from "./erasure.js";

function showMenu(shown) {
  byId("app").classList.toggle("menu-open", shown);
  byId("menu").setAttribute("aria-expanded", String(shown));
}

function switchTheme() {
  const root = document.documentElement;
  const chosen = ["light", "dark"].includes(root.dataset.theme);
  const isDark = chosen ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem("adminTheme", JSON.stringify(root.dataset.theme));
}

function focusSearch() {
  showMenu(true);
  byId("search").focus();
}

// Esc stops the reply only if it can mean nothing else: no menu is open, and the focus is in no other field.
function onEscape(event, stop) {
  const menuWasOpen = byId("app").classList.contains("menu-open") && byId("backdrop").checkVisibility();
  const inOtherField = event.target.closest?.("#sidebar input, select, .card") ?? false;
  showMenu(false);
  if (!menuWasOpen && !inOtherField && !event.repeat) stop();
}

export function watchShell({ startNew, stop }) {
  byId("menu").addEventListener("click", () => showMenu(true));
  byId("backdrop").addEventListener("click", () => showMenu(false));
  byId("theme").addEventListener("click", switchTheme);
  byId("sign-out")?.addEventListener("submit", () => eraseStorage(pageData.user));
  byId("new").addEventListener("click", (event) => {
    event.preventDefault();
    startNew();
  });
  addEventListener("keydown", (event) => {
    if (event.defaultPrevented || isComposing(event) || byId("shortcuts").open) return;
    const command = { o: event.shiftKey && startNew, k: focusSearch, "/": () => byId("shortcuts").showModal() }[
      event.key?.toLowerCase()
    ];
    if (command && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      command();
    } else if (event.key === "Escape") {
      onEscape(event, stop);
    }
  });
  return { closeMenu: () => showMenu(false) };
}
