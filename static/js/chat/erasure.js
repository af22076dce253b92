// Clears what this browser keeps for a user. It is apart from storage.js because pages without the chat use it too.

const channel = new BroadcastChannel("skilldesk:erased");

export const storagePrefix = (user) => `skilldesk:${user}:`;

// The keys that are stored for this user, without their prefix.
export function storedKeys(user) {
  try {
    const own = Object.keys(localStorage).filter((key) => key.startsWith(storagePrefix(user)));
    return own.map((key) => key.slice(storagePrefix(user).length));
  } catch {
    return []; // Storage is blocked, so nothing was kept.
  }
}

// Support's unsent replies belong to other people's conversations, so deleting one's own keeps them.
export function eraseStorage(user, { keepReplies = false } = {}) {
  channel.postMessage(String(user));
  for (const key of storedKeys(user)) {
    const isReply = key === "replies" || key.startsWith("reply:");
    if (!(keepReplies && isReply)) localStorage.removeItem(storagePrefix(user) + key);
  }
}

// Calls the listener with the user's id when another tab has erased their data.
export const onErased = (listener) => channel.addEventListener("message", ({ data }) => listener(data));
