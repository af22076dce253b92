// Builds elements. Text only ever goes in as text.

export const boot = JSON.parse(document.getElementById("boot").textContent);
export const byId = (id) => document.getElementById(id);
export const gettext = (text) => boot.texts[text] ?? text;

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

export const button = (label, onclick, kind = "") => h(`button.${kind}`, { type: "button", onclick }, label);

export const iconButton = (name, label, onclick, more = {}) =>
  h("button.plain", { type: "button", "aria-label": label, title: label, onclick, ...more }, icon(name));

// Makes a parent's children match a list of {key, version, build}. What hasn't changed is left alone, so that focus,
// selection and half-filled forms survive.
export function reconcile(parent, items) {
  const existing = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  const wanted = items.map(({ key, version, build }) => {
    const old = existing.get(key);
    if (old?.dataset.version === String(version)) return old;
    const fresh = build();
    Object.assign(fresh.dataset, { key, version });
    for (const open of old?.querySelectorAll("details[open][data-id]") ?? []) {
      fresh.querySelector(`details[data-id="${open.dataset.id}"]`)?.setAttribute("open", "");
    }
    return fresh;
  });
  const kept = new Set(wanted);
  for (const child of existing.values()) if (!kept.has(child)) child.remove();
  wanted.forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
}

export function showStatus(...content) {
  byId("status").replaceChildren(...content);
  byId("status").hidden = !content.length;
}

// Safari ends the composition before the keydown that confirms it, and marks that one only with the key code 229.
export const isComposing = (event) => event.isComposing || event.keyCode === 229;
