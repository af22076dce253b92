// What this browser keeps for this user: drafts, and messages that haven't been sent yet.

import { boot } from "./dom.js";
import { onErased, storagePrefix } from "./erasure.js";

const inMemory = new Map(); // For when storage is blocked or full.
const full = (key) => storagePrefix(boot.user) + key;

// A page that stayed open would go on showing what was erased, and save its draft again.
onErased((user) => user === String(boot.user) && location.replace(location.pathname.replace(/^\/c\/.*/, "/")));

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
