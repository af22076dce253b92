// Puts the chat in a panel on another site:
// <script src="https://chat.example/static/embed.js" data-token-url="/chat-token" defer></script>
(() => {
  const { src, dataset } = document.currentScript;
  const { origin } = new URL(src);
  const label = dataset.label ?? (navigator.language.startsWith("zh") ? "在线咨询" : "Chat");

  // Styles are set through the DOM, which the host's own Content-Security-Policy doesn't forbid.
  function make(tag, properties, style) {
    const element = Object.assign(document.createElement(tag), properties);
    const shared = { position: "fixed", right: "16px", zIndex: 2147483000, border: 0, boxShadow: "0 4px 24px #0004" };
    Object.assign(element.style, shared, style);
    return element;
  }

  const frame = make(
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
  const toggle = make(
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

  toggle.addEventListener("click", () => {
    const open = toggle.ariaExpanded === "false";
    frame.src ||= `${origin}/panel/`;
    toggle.ariaExpanded = String(open);
    frame.style.display = open ? "block" : "none";
    if (open) frame.focus();
  });

  // The panel asks when it opens, and again when its sign-in has run out.
  addEventListener("message", async (event) => {
    if (event.source !== frame.contentWindow || event.origin !== origin || event.data !== "skilldesk:sign-in") return;
    const answer = dataset.tokenUrl && (await fetch(dataset.tokenUrl, { cache: "no-store" }).catch(() => null));
    const token = answer?.ok ? await answer.text() : (dataset.token ?? "");
    frame.contentWindow.postMessage({ token: token.trim() }, origin);
  });

  const mount = () => document.body.append(frame, toggle);
  if (document.body) mount();
  else addEventListener("DOMContentLoaded", mount);
})();
