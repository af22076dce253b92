import assert from "node:assert/strict";
import { test } from "node:test";
import { apply, needsEarlierEvents, stateOf } from "../../static/js/chat/state.js";
import { hasNewerRequest, isLastRequest, questionAbove, visibleItems } from "../../static/js/chat/visible.js";

const event = (type, turn, fields) => ({ type, turn, ...fields });
const log = (...events) => events.flat(2).map((one, index) => ({ seq: index + 1, ...one }));
const message = (turn, role, text) => event("message.created", turn, { role, text });
const started = (turn) => event("turn.started", turn, { responder: "agent" });
const finished = (turn, outcome = "done", fields = {}) => event("turn.finished", turn, { outcome, ...fields });
const call = (type, turn, id, fields) => event(`call.${type}`, turn, { call: id, title: id, values: [], ...fields });
const result = (turn, id, wrote = false) => call("finished", turn, id, { result: { status: "success" }, wrote });
const ask = (turn, text) => [message(turn, "user", text), started(turn)];
const exchange = (turn, text, reply, ...calls) => [
  ...ask(turn, text),
  ...calls,
  message(turn, "assistant", reply),
  finished(turn),
];
const pausedOn = (turn, id, reason = "approval") => [
  ...ask(turn, "do it"),
  call("started", turn, id),
  call("waiting", turn, id, { reason }),
  event("turn.paused", turn),
];

function describe({ kind, event, calls, note, turn }) {
  if (kind === "versions") return `${turn.versions.turns.indexOf(turn) + 1}/${turn.versions.turns.length}`;
  return event?.text ?? note ?? `[${calls.map(({ id }) => id)}]`;
}
const shown = (events, revealed) => visibleItems(stateOf(events), revealed).map(describe);

const REGENERATED = [exchange("a", "hi", "One"), event("turn.superseded", "a"), exchange("b", "hello", "Two")];

test("an event that arrives twice counts once, and an unknown one is ignored", () => {
  const events = log(exchange("a", "hi", "Hello"), event("new.kind", "a"));
  assert.deepEqual(stateOf(events.flatMap((one) => [one, one])), stateOf(events));
  assert.deepEqual(shown(events), ["hi", "Hello"]);
});

test("streamed text is cut at an offset in code points, and gives way to the stored message", () => {
  const state = stateOf(log(ask("a", "hi")));
  apply(state, event("text.delta", "a", { offset: 0, text: "😀 wrong" }));
  apply(state, event("text.delta", "a", { offset: 2, text: "right" }));
  assert.equal(state.draft.text, "😀 right");
  assert.equal(apply(state, { seq: 3, ...message("a", "assistant", "😀 right") }).draft, null);
});

test("calls that run side by side are grouped, and steps go under their flow", () => {
  const calls = [call("started", "a", "x"), call("started", "a", "y"), call("started", "a", "step", { parent: "x" })];
  const events = log(ask("a", "go"), calls, result("a", "x"), call("started", "a", "z"));
  assert.deepEqual(shown(events), ["go", "[x,y]", "[z]"]);
  assert.equal(stateOf(events).calls.get("x").children[0].id, "step");
});

test("a call moves below the message that answered its form, which is no new request", () => {
  const events = log(pausedOn("a", "x", "input"), message("a", "user", "42"), call("resumed", "a", "x"));
  assert.deepEqual(shown(events), ["do it", "42", "[x]"]);
  assert.equal(stateOf(events).lastRequest.request.event.text, "do it");
});

test("a turn stays paused while a background result is reported", () => {
  const state = stateOf(log(pausedOn("a", "x"), started("r"), message("r", "assistant", "42"), finished("r")));
  assert.deepEqual([state.active.id, state.active.paused, questionAbove(state).id], ["a", true, "x"]);
});

test("an approval that was left open isn't shown as stopped, and its result says what it is about", () => {
  const open = [pausedOn("a", "x"), finished("a", "stopped", { left_open: ["x"] }), exchange("b", "thanks", "Welcome")];
  assert.equal(questionAbove(stateOf(log(pausedOn("a", "x")))), undefined);
  assert.equal(questionAbove(stateOf(log(open))).id, "x");
  const answered = log(open, started("r"), result("r", "x"), finished("r"));
  assert.deepEqual(shown(answered), ["do it", "[x]", "thanks", "Welcome", "answered_later"]);
  assert.equal(questionAbove(stateOf(answered)), undefined);
});

test("a corrected approval isn't shown as stopped, but a reply that was stopped after an approval is", () => {
  const declined = call("finished", "a", "x", { result: { status: "error", code: "declined" } });
  const corrected = log(pausedOn("a", "x"), declined, finished("a", "stopped"), ask("b", "No, make it two"));
  assert.deepEqual(shown(corrected), ["do it", "[x]", "No, make it two"]);
  const stopped = log(pausedOn("a", "x"), event("turn.resumed", "a"), result("a", "x"), finished("a", "stopped"));
  assert.deepEqual(shown(stopped), ["do it", "[x]", "stopped"]);
});

test("only the selected version is shown, and it is the one that can be regenerated", () => {
  assert.deepEqual(shown(log(REGENERATED)), ["hello", "Two", "2/2"]);
  const back = log(REGENERATED, event("turn.selected", "a"));
  assert.deepEqual(shown(back), ["hi", "One", "1/2"]);
  const state = stateOf(back);
  assert.deepEqual(
    [...state.turns.values()].map((turn) => isLastRequest(state, turn)),
    [true, false],
  );
  const third = log(
    REGENERATED,
    event("turn.selected", "a"),
    event("turn.superseded", "a"),
    exchange("c", "hi", "Three"),
  );
  assert.deepEqual(shown(third), ["hi", "Three", "3/3"]);
});

test("a replaced version keeps its write and the reply that confirmed it, but not its reads", () => {
  const calls = [
    call("started", "a", "read"),
    result("a", "read"),
    call("started", "a", "write"),
    result("a", "write", true),
  ];
  const events = log(
    exchange("a", "return it", "RET-7", ...calls),
    event("turn.superseded", "a"),
    exchange("b", "return it", "Again?"),
  );
  assert.deepEqual(shown(events), ["return it", "[write]", "RET-7", "Again?", "2/2"]);
});

test("a message that a search found is shown although it was replaced", () => {
  assert.deepEqual(shown(log(REGENERATED), "3"), ["hello", "One", "Two", "2/2"]);
});

test("any tail of a log can be shown, and asks for more while a version or a turn's state is missing", () => {
  const events = log(
    REGENERATED,
    event("turn.selected", "a"),
    ask("c", "go"),
    call("started", "c", "x"),
    result("c", "x"),
  );
  const tails = events.map((_, start) => stateOf(events.slice(start)));
  for (const state of tails) assert.ok(visibleItems(state).length > 0);
  const complete = tails.filter((state) => !needsEarlierEvents(state)).map((state) => state.first);
  assert.deepEqual(complete, [1, 11, 12]);
});

test("an edit is outdated by a new message, but not by another version of its own", () => {
  assert.equal(hasNewerRequest(stateOf([]), "a"), false);
  assert.equal(hasNewerRequest(stateOf(log(REGENERATED)), "a"), false);
  const later = stateOf(log(REGENERATED, ask("c", "more")));
  assert.deepEqual(
    ["a", "b", "c", "not loaded"].map((turn) => hasNewerRequest(later, turn)),
    [true, true, false, true],
  );
});

test("the note that regenerating failed ends with the next message", () => {
  const restored = [REGENERATED, event("turn.selected", "a", { after_failure: true })];
  const hasNote = (...events) => stateOf(log(events.flat())).turns.get("a").versions.failed;
  assert.deepEqual([hasNote(...restored), hasNote(...restored, ask("c", "more"))], [true, false]);
});
