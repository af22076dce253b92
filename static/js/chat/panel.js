// The chat in a frame on the host's site. It signs in with a token from the page around it, and uses no cookie.
import { post, session } from "./api.js";
import { boot, byId, gettext, showStatus } from "./dom.js";

const ticket = () =>
  new Promise((resolve) => {
    addEventListener("message", function receive({ source, origin, data }) {
      if (source !== parent || !boot.hosts.includes(origin) || typeof data?.token !== "string") return;
      removeEventListener("message", receive);
      resolve(data.token);
    });
    parent.postMessage("skilldesk:sign-in", "*");
  });

async function signIn() {
  const token = await ticket();
  if (!token) throw new Error(gettext("Sign in to this site to chat."));
  const granted = await post("panel-tokens/", { token });
  if (boot.user && boot.user !== granted.user)
    location.reload(); // Someone else has signed in to the site.
  else [boot.user, session.token] = [granted.user, granted.token];
}

let renewing = null;
session.renew = () => {
  renewing ??= signIn().finally(() => {
    renewing = null;
  });
  return renewing;
};

try {
  await session.renew();
  byId("app").inert = false;
  await import("./main.js");
} catch (error) {
  showStatus(error.message);
}
