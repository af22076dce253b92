// The page's state as a function of the event list, so that a reload shows what live streaming showed.

export const emptyState = () => ({
  seq: 0,
  first: 0,
  items: [],
  calls: new Map(),
  turns: new Map(),
  active: null,
  lastAsked: null,
  handedOff: null,
  answered: false, // Whether a person has replied since the last hand-off began.
  draft: null,
});

export const stateOf = (events) => events.reduce(apply, emptyState());

function turnOf(state, id) {
  if (!state.turns.has(id)) state.turns.set(id, { id, version: 0, rating: 0 });
  return state.turns.get(id);
}

function add(state, event, kind, fields = {}) {
  const item = { kind, key: String(event.seq), turn: turnOf(state, event.turn), ...fields };
  state.items.push(item);
  return item;
}

// A call whose start isn't loaded still gets a line.
function callOf(state, event) {
  if (!state.calls.has(event.call)) {
    const parent = state.calls.get(event.parent);
    const call = { id: event.call, title: event.title ?? event.skill, values: [], children: [], parent };
    const last = state.items.at(-1);
    const together = last?.kind === "calls" && last.calls.every((other) => !other.result && !other.waiting);
    call.group = parent?.group ?? (together ? last : add(state, event, "calls", { calls: [] }));
    (parent?.children ?? call.group.calls).push(call);
    state.calls.set(call.id, call);
  }
  const call = state.calls.get(event.call);
  call.group.version = event.seq;
  return call;
}

const about = ({ skill, title, values, arguments: given }) => ({ skill, title, values, arguments: given });

// After a typed answer, the call goes on below it, where the user is looking.
function belowTheAnswer(state, group) {
  const last = state.items.at(-1);
  if (last.kind === "user" && last.turn === group.turn)
    state.items.push(...state.items.splice(state.items.indexOf(group), 1));
}

const handlers = {
  "message.created"(state, event) {
    const item = add(state, event, event.role, { event });
    if (event.role === "user" && state.active?.id !== event.turn) state.lastAsked = item;
    if (event.role === "staff") state.answered = true;
    if (event.role === "assistant") item.turn.reply = item;
    if (event.role === "assistant" && state.draft?.turn === event.turn) state.draft = null;
  },
  "turn.started": (state, event) => run(state, event, false),
  "turn.resumed": (state, event) => run(state, event, false),
  "turn.paused": (state, event) => run(state, event, true),
  "turn.finished"(state, event) {
    turnOf(state, event.turn).outcome = event.outcome;
    if (state.active?.id === event.turn) state.active = null;
    state.draft = null;
    if (event.outcome === "stopped") add(state, event, "note", { note: "stopped" });
  },
  "turn.superseded"(state, event) {
    turnOf(state, event.turn).superseded = true;
  },
  "turn.rated"(state, event) {
    turnOf(state, event.turn).rating = event.rating;
  },
  "call.started"(state, event) {
    Object.assign(callOf(state, event), about(event));
    if (state.draft?.turn === event.turn) state.draft = null;
  },
  "call.waiting"(state, event) {
    const call = Object.assign(callOf(state, event), about(event), { waiting: event.reason, question: event });
    call.background ||= event.reason === "background";
    if (!call.background) belowTheAnswer(state, call.group);
  },
  "call.resumed"(state, event) {
    const call = Object.assign(callOf(state, event), about(event), { waiting: null });
    belowTheAnswer(state, call.group);
  },
  "call.progress"(state, event) {
    if (state.calls.has(event.call)) callOf(state, event).progress = event.text;
  },
  "call.finished"(state, event) {
    const call = callOf(state, event);
    Object.assign(call, { result: event.result, duration: event.duration_ms, waiting: null });
    call.group.wrote ||= event.wrote || call.background;
    if (call.background) add(state, event, "note", { note: "reported", title: call.title });
  },
  "choice.offered": (state, event) => add(state, event, "choice", { event }),
  "handoff.started"(state, event) {
    state.handedOff = true;
    state.answered = false;
    add(state, event, "note", { note: "handed_off" });
  },
  "handoff.ended"(state, event) {
    state.handedOff = false;
    add(state, event, "note", { note: "handed_back" });
  },
};

function run(state, event, paused) {
  state.active = Object.assign(turnOf(state, event.turn), { paused });
}

export function apply(state, event) {
  if (event.type === "text.delta") {
    const before = state.draft?.turn === event.turn ? state.draft.text : "";
    state.draft = { turn: event.turn, text: [...before].slice(0, event.offset).join("") + event.text };
  } else if (event.seq > state.seq) {
    state.seq = event.seq;
    state.first ||= event.seq;
    if (event.type.startsWith("turn.")) turnOf(state, event.turn).version = event.seq;
    handlers[event.type]?.(state, event);
  }
  return state;
}
