// What this browser keeps for this user: drafts, and messages that haven't been sent yet.

import { boot } from "./dom.js";

const inMemory = new Map(); // For when storage is blocked or full.
const full = (key) => `skilldesk:${boot.user}:${key}`;

export function load(key, otherwise) {
  try {
    return inMemory.get(key) ?? JSON.parse(localStorage.getItem(full(key))) ?? otherwise;
  } catch {
    return otherwise;
  }
}

export function save(key, value) {
  try {
    if (value.length) localStorage.setItem(full(key), JSON.stringify(value));
    else localStorage.removeItem(full(key));
  } catch {
    inMemory.set(key, value);
  }
}
