// The account and sign-in pages: each form is sent once, and erasure also clears what this browser keeps.

import { eraseStorage } from "./chat/erasure.js";

const RETRY_MS = 10000; // A submission that the user cancelled fires no event.

const { erasedUser, keepReplies } = document.getElementById("account-script").dataset;
if (erasedUser) eraseStorage(erasedUser, { keepReplies: Boolean(keepReplies) });

let submittedAt = -Infinity;
addEventListener("submit", (event) => {
  if (event.timeStamp - submittedAt < RETRY_MS) event.preventDefault();
  else submittedAt = event.timeStamp;
});
addEventListener("pageshow", () => {
  submittedAt = -Infinity;
});
