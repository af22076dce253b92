// One conversation's events: the latest over REST, then live ones over a socket that reconnects and catches up.

import { get, session } from "./api.js";
import { parseJson } from "./json.js";
import { apply, emptyState, needsEarlierEvents, stateOf } from "./state.js";

const PAGE_SIZE = 120;
const IDLE_TIMEOUT_MS = 25000;

export class Feed {
  state = emptyState();
  loaded = false;
  #events = [];
  #failures = 0;
  #closed = false;
  #socket;
  #timer;

  // `listener` has changed(event), connected() and failed(error).
  // `oldestNeeded` is the number of an event that must be loaded.
  constructor(id, listener, oldestNeeded = Number.POSITIVE_INFINITY) {
    Object.assign(this, { id, listener, oldestNeeded });
    this.#connect();
  }

  async #connect() {
    try {
      if (!this.loaded) await this.loadEarlier();
      else if (this.#failures) await get(`conversations/${this.id}/`); // A refused socket doesn't say why.
    } catch (error) {
      if (!this.#closed) this.listener.failed(error);
      if (error.status !== 404) this.#retry();
      return;
    }
    if (this.#closed) return;
    const scheme = location.protocol.replace("http", "ws");
    const address = `${scheme}//${location.host}/ws/conversations/${this.id}/?after=${this.state.seq}`;
    this.#socket = new WebSocket(address, session.token ? ["bearer", session.token] : []);
    this.#socket.onopen = () => {
      this.#failures = 0;
      this.listener.connected();
    };
    this.#socket.onmessage = ({ data }) => this.#receive(parseJson(data));
    this.#socket.onclose = () => this.#retry();
    this.#resetTimeout();
  }

  #receive(event) {
    this.#resetTimeout();
    if (event.type === "heartbeat") return;
    if (event.seq) this.#events.push(event);
    apply(this.state, event);
    this.listener.changed(event);
  }

  #resetTimeout() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#retry(), IDLE_TIMEOUT_MS);
  }

  #disconnect() {
    clearTimeout(this.#timer);
    if (this.#socket) Object.assign(this.#socket, { onopen: null, onmessage: null, onclose: null }).close();
  }

  #retry() {
    this.#disconnect();
    const delay = Math.min(250 * 2 ** this.#failures++, 8000) * (0.75 + Math.random() / 2);
    if (!this.#closed) this.#timer = setTimeout(() => this.#connect(), delay);
  }

  async loadEarlier() {
    const before = this.state.first || 2 ** 31 - 1;
    const { results } = await get(`conversations/${this.id}/events/`, { before, limit: PAGE_SIZE });
    if (this.#closed || before !== (this.state.first || before)) return;
    this.#events = [...results, ...this.#events];
    this.state = { ...stateOf(this.#events), draft: this.state.draft };
    const isIncomplete = needsEarlierEvents(this.state) || this.state.first > this.oldestNeeded;
    if (isIncomplete && results.length) return this.loadEarlier();
    this.loaded = true;
    this.listener.changed();
  }

  close() {
    this.#closed = true;
    this.#disconnect();
  }
}
