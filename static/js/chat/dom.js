// Builds and updates elements. Strings are always inserted as text, never as HTML.

// What the server put in the page: `texts`, and either `user` or, in a panel, the allowed `hosts`.
export const pageData = JSON.parse(document.getElementById("page-data").textContent);
export const byId = (id) => document.getElementById(id);
export const gettext = (text) => pageData.texts[text] ?? text;

// Creates an element from a tag with classes, such as "p.quiet". Falsy children are left out.
export function h(spec, attributes = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(3).filter((child) => child || child === 0));
  return element;
}

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("class", `icon ${name}`);
  svg.setAttribute("aria-hidden", "true");
  use.setAttribute("href", `/static/icons.svg#${name}`);
  svg.append(use);
  return svg;
}

// Ignores the second click of a double click. By then the first may have put another button under the pointer.
export const singleClick = (handler) => (event) => event.detail > 1 || handler(event);

export const button = (label, onclick, classes = "") =>
  h(`button.${classes}`, { type: "button", onclick: singleClick(onclick) }, label);

export const iconButton = (name, label, onclick, attributes = {}) =>
  h(
    "button.plain",
    { type: "button", "aria-label": label, title: label, onclick: singleClick(onclick), ...attributes },
    icon(name),
  );

function elementFor({ key, version, build, update }, old) {
  if (old?.dataset.version === String(version)) return old;
  const element = old && update ? old : build();
  Object.assign(element.dataset, { key, version });
  if (update) update(element);
  else {
    for (const open of old?.querySelectorAll("details[open][data-id]") ?? [])
      element.querySelector(`details[data-id="${open.dataset.id}"]`)?.setAttribute("open", "");
  }
  return element;
}

// Makes a parent's children match a list of {key, version, build, update?}, skipping its falsy entries. A child whose
// version has changed is updated in place if it has `update`, and built again if not. The others are left alone, so
// that focus, selection and half-filled forms survive.
export function reconcile(parent, items) {
  const existing = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  const wanted = items.filter(Boolean).map((item) => elementFor(item, existing.get(item.key)));
  const kept = new Set(wanted);
  for (const child of existing.values()) if (!kept.has(child)) child.remove();
  wanted.forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
}

// Moves the focus to the message box from an element that is about to go away.
// If the user has moved on to another field, the focus stays there.
export function returnFocusToComposer(element) {
  const focused = document.activeElement;
  if (focused.matches("input, textarea, select") && !element?.contains(focused)) return;
  byId("message")?.focus();
  // The rest of a double click would take the focus away again.
  addEventListener("mousedown", (event) => event.detail > 1 && event.preventDefault(), { once: true });
}

// Safari ends the composition before the keydown that confirms it, and marks that one only with the key code 229.
export const isComposing = (event) => event.isComposing || event.keyCode === 229;
