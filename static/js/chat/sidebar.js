// The list of conversations.

import { get, patch, remove, report } from "./api.js";
import { boot, button, byId, gettext, h, icon, reconcile } from "./dom.js";

const DAY_MS = 86400000;
const REFRESH_MS = 5000;

function heading(conversation) {
  const days = (new Date().setHours(0, 0, 0, 0) - new Date(conversation.updated_at)) / DAY_MS;
  if (conversation.pinned) return gettext("Pinned");
  if (days <= 0) return gettext("Today");
  if (days <= 1) return gettext("Yesterday");
  return days <= 7 ? gettext("Previous 7 days") : gettext("Earlier");
}

export class Sidebar {
  current = null;
  #conversations = [];
  #pages = 1;
  #hasMore = false;
  #request = 0;

  constructor(open) {
    this.open = open;
    byId("search").addEventListener("input", () => this.refresh());
    setInterval(() => document.hidden || this.refresh(), REFRESH_MS);
    addEventListener("click", (event) => {
      for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.firstChild.contains(event.target);
    });
  }

  async refresh() {
    const request = ++this.#request;
    const found = [];
    let page = { next: true };
    try {
      for (let count = 0; count < this.#pages && page.next; count++) {
        page = await get("conversations/", { q: byId("search").value, offset: found.length });
        found.push(...page.results);
      }
    } catch {
      return; // The conversation on show reports a lost connection.
    }
    if (request !== this.#request) return;
    [this.#conversations, this.#hasMore] = [found, Boolean(page.next)];
    this.draw();
  }

  draw() {
    const items = [];
    let last;
    for (const conversation of this.#conversations.filter((one) => one.title)) {
      const group = heading(conversation);
      if (group !== last) items.push({ key: group, version: 0, build: () => h("h2", {}, group) });
      last = group;
      const { id, title, state, unread, pinned } = conversation;
      items.push({
        key: id,
        version: [title, state, unread, pinned, id === this.current],
        build: () => this.#row(conversation),
      });
    }
    const showMore = () => this.refresh(this.#pages++);
    if (this.#hasMore)
      items.push({ key: "more", version: 0, build: () => button(gettext("Show more"), showMore, "plain") });
    if (!items.length && byId("search").value)
      items.push({ key: "none", version: 0, build: () => h("p.quiet", {}, gettext("Nothing found.")) });
    reconcile(byId("conversations"), items);
  }

  #row({ id, title, state, unread, pinned }) {
    const path = `conversations/${id}/`;
    const change = (fields) => patch(path, fields).then(() => this.refresh(), report);
    const rename = () => {
      const name = prompt(gettext("Rename"), title)?.trim();
      if (name) change({ title: name });
    };
    const discard = async () => {
      if (!confirm(`${gettext("Delete this conversation for good?")}\n${title}`)) return;
      await remove(path).then(() => id === this.current && this.open(null), report);
      this.refresh();
    };
    const onclick = (event) => {
      if (event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      this.open(id);
    };
    const mark =
      state === "running"
        ? [icon("spinner"), gettext("Running")]
        : unread && id !== this.current && [h("span.dot"), gettext("Unread")];
    const menu = [
      button(gettext("Rename"), rename, "plain"),
      button(pinned ? gettext("Unpin") : gettext("Pin"), () => change({ pinned: !pinned }), "plain"),
      !boot.hosts && h("a.button.plain", { href: `/c/${id}/export.md` }, gettext("Export as Markdown")),
      !boot.hosts && h("a.button.plain", { href: `/c/${id}/export.json` }, gettext("Export as JSON")),
      button(gettext("Delete"), discard, "plain.danger"),
    ];
    return h(
      "div.conversation",
      {},
      h(
        "a",
        { href: `/c/${id}/`, onclick, "aria-current": id === this.current && "page" },
        h("span.title", {}, title),
        mark && [mark[0], h("span.unseen", {}, mark[1])],
      ),
      h(
        "details.menu",
        { "data-id": id },
        h("summary", { "aria-label": `${gettext("Options")}: ${title}` }, icon("more")),
        h("div", {}, menu),
      ),
    );
  }
}
