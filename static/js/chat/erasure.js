// Clears what this browser keeps for a user. It is apart from storage.js because pages without the chat use it too.

const channel = new BroadcastChannel("skilldesk:erased");

export const storagePrefix = (user) => `skilldesk:${user}:`;

export function eraseStorage(user) {
  channel.postMessage(String(user));
  try {
    for (const key of Object.keys(localStorage)) if (key.startsWith(storagePrefix(user))) localStorage.removeItem(key);
  } catch {
    // Storage is blocked, so nothing was kept.
  }
}

// Calls the listener with the user's id when another tab has erased their data.
export const onErased = (listener) => channel.addEventListener("message", ({ data }) => listener(data));
