import assert from "node:assert/strict";
import { test } from "node:test";

// The parts of a browser that the outbox uses. Another tab holds the lock, so this one never sends.
const KEY = "skilldesk:7:outbox";
const stored = new Map();
const tab = new EventTarget();
const browser = {
  document: { getElementById: () => ({ textContent: JSON.stringify({ user: 7, texts: {} }) }) },
  localStorage: { getItem: (key) => stored.get(key) ?? null, setItem: (key, text) => stored.set(key, text) },
  navigator: { locks: { request: () => new Promise(() => {}) } },
  addEventListener: tab.addEventListener.bind(tab),
  BroadcastChannel: EventTarget,
};
for (const [name, value] of Object.entries(browser)) Object.defineProperty(globalThis, name, { value });
const { Outbox } = await import("../../static/js/chat/outbox.js");

function saveInOtherTab(messages) {
  stored.set(KEY, JSON.stringify(messages));
  tab.dispatchEvent(Object.assign(new Event("storage"), { key: KEY, newValue: stored.get(KEY) }));
}

test("a tab opens the conversation that another tab started for its message, once, and no other", () => {
  const opened = [];
  const outbox = new Outbox({ changed() {}, created: ({ id }) => opened.push(id) });
  outbox.add("new", "Hello");
  const [own] = outbox.unsentIn("new", { items: [] });

  saveInOtherTab([own, { conversation: "theirs", client_id: "other", text: "Hi" }]);
  assert.deepEqual(opened, []);
  saveInOtherTab([{ ...own, conversation: "ours" }]);
  saveInOtherTab([{ ...own, conversation: "ours" }]);
  assert.deepEqual(opened, ["ours"]);
});
