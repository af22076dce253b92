// Puts the chat in a panel on another site:
// <script src="https://chat.example/static/embed.js" data-token-url="/chat-token" defer></script>
// When its customer signs out, the site calls `await Skilldesk.signOut()`.
(() => {
  const TOKEN_TIMEOUT_MS = 10000;
  const SIGN_OUT_TIMEOUT_MS = 3000;
  const BACKUP_KEY = "skilldesk:panel";

  const { src, dataset } = document.currentScript;
  const { origin } = new URL(src);
  const isChinese = navigator.language.startsWith("zh");
  const label = dataset.label ?? (isChinese ? "在线咨询" : "Chat");
  const otherTabs = new BroadcastChannel("skilldesk:sign-out");
  let panelLoaded = false;
  let confirmSignOut = () => {};
  let signingOut = null;

  // Styles are set through the DOM, which the host's own Content-Security-Policy doesn't forbid.
  function createFixed(tag, properties, style) {
    const element = Object.assign(document.createElement(tag), properties);
    const shared = { position: "fixed", right: "16px", zIndex: 2147483000, border: 0, boxShadow: "0 4px 24px #0004" };
    Object.assign(element.style, shared, style);
    return element;
  }

  const createFrame = () =>
    createFixed(
      "iframe",
      { title: label, allow: "clipboard-write" },
      {
        display: "none",
        bottom: "76px",
        width: "min(420px, 100vw - 32px)",
        height: "min(680px, 100dvh - 92px)",
        borderRadius: "12px",
      },
    );
  let frame = createFrame();
  const toggle = createFixed(
    "button",
    { type: "button", textContent: label, ariaExpanded: "false" },
    {
      bottom: "16px",
      padding: "12px 20px",
      borderRadius: "24px",
      background: "#4338ca",
      color: "#fff",
      font: "600 16px/1.5 system-ui",
      cursor: "pointer",
    },
  );

  const postToPanel = (message) => frame.contentWindow?.postMessage(message, origin);

  // The backup is what a panel that is denied its own storage would have kept there.
  function readBackup() {
    try {
      return JSON.parse(sessionStorage.getItem(BACKUP_KEY));
    } catch {
      return null;
    }
  }

  function writeBackup(backup) {
    try {
      sessionStorage.setItem(BACKUP_KEY, JSON.stringify(backup));
    } catch {
      // This page is denied storage too.
    }
  }

  function markUnread() {
    toggle.textContent = `${label} ●`;
    toggle.ariaLabel = `${label} (${isChinese ? "有新回复" : "new reply"})`;
  }

  function setOpen(open) {
    Object.assign(toggle, { ariaExpanded: String(open), ariaLabel: label, textContent: open ? "✕" : label });
    frame.style.display = open ? "block" : "none";
    if (panelLoaded) postToPanel(open ? "skilldesk:opened" : "skilldesk:closed");
    else if (open) frame.src = `${origin}/panel/`; // Also after a load that failed.
    if (open) frame.focus();
  }

  // Resolves to {token}. The token is empty if nobody is signed in, or, with `down`, if the site can't say.
  async function fetchToken() {
    if (!dataset.tokenUrl) return { token: dataset.token?.trim() ?? "" };
    const request = (redirect) =>
      fetch(dataset.tokenUrl, { cache: "no-store", redirect, signal: AbortSignal.timeout(TOKEN_TIMEOUT_MS) });
    try {
      // Following a redirect to a sign-in page on another origin fails like a lost connection.
      const answer = await request("follow").catch((error) =>
        error.name === "TimeoutError" ? Promise.reject(error) : request("manual"),
      );
      if (answer.type === "opaqueredirect" || [401, 403].includes(answer.status)) return { token: "" };
      if (!answer.ok) throw new Error(`The token's address answered ${answer.status}.`);
      const text = (await answer.text()).trim();
      return { token: text.startsWith("<") ? "" : text }; // A page, which is the site's sign-in form.
    } catch {
      return { token: dataset.token?.trim() ?? "", down: true };
    }
  }

  // Closes the panel, has it revoke its tokens, and discards it. The next opening starts afresh.
  function signOutHere() {
    delete dataset.token;
    setOpen(false);
    signingOut ??= new Promise((resolve) => {
      confirmSignOut = resolve;
      if (!panelLoaded) return resolve();
      postToPanel("skilldesk:sign-out");
      setTimeout(resolve, SIGN_OUT_TIMEOUT_MS);
    }).then(() => {
      const old = frame;
      [frame, panelLoaded, signingOut] = [createFrame(), false, null];
      old.replaceWith(frame);
      writeBackup(null);
      setOpen(toggle.ariaExpanded === "true");
    });
    return signingOut;
  }

  addEventListener("message", async ({ source, origin: sender, data }) => {
    if (source !== frame.contentWindow || sender !== origin) return;
    if (data === "skilldesk:signed-out") confirmSignOut();
    if (data === "skilldesk:reply" && toggle.ariaExpanded === "false") markUnread();
    if (data?.backup) writeBackup(data.backup);
    if (data === "skilldesk:sign-in" && !signingOut) {
      panelLoaded = true;
      const answer = await fetchToken();
      if (source === frame.contentWindow && !signingOut) postToPanel({ ...answer, backup: readBackup() });
    }
  });
  toggle.addEventListener("click", () => setOpen(toggle.ariaExpanded === "false"));
  otherTabs.addEventListener("message", signOutHere);
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden && panelLoaded && toggle.ariaExpanded === "true") postToPanel("skilldesk:returned");
  });

  window.Skilldesk = {
    signOut() {
      otherTabs.postMessage(null);
      return signOutHere();
    },
  };

  const mount = () => document.body.append(frame, toggle);
  if (document.body) mount();
  else addEventListener("DOMContentLoaded", mount);
})();
