// Reads the token that the host's site has signed. Only the server verifies it.

import { parseJson } from "./json.js";

// The customer that a ticket names, in a form that is only good for comparing. Null if it can't be read.
export function ticketSubject(ticket) {
  try {
    const payload = ticket.split(".")[1].replaceAll("-", "+").replaceAll("_", "/");
    return String(parseJson(atob(payload)).sub);
  } catch {
    return null;
  }
}
