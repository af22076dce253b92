"""A turn's rounds of calls, stored as a model is sent them. They are kept apart from the events that people see."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, NotRequired, TypedDict

from django.conf import settings

from chat.models import Turn
from skills.definitions.results import Result
from skills.lib.shorten import clip, shorten
from skills.lib.storable import dumps
from skills.llm.messages import ToolExchange, ToolUse
from skills.models import Call

SUBMITTED = Result(
    "Submitted. It runs in the background, and its result will arrive later as a new message. Say so, and don't wait.",
    {"state": "submitted"},
)
LEFT_OPEN = Result(
    "Not done yet. The user wrote again without answering its question, which stays open on their screen. If they "
    "answer it there, the result will arrive as a new message. Don't call it again unless they ask for a change.",
    {"state": "waiting_for_user"},
)


class Use(TypedDict):
    tool: dict[str, Any]
    """A `ToolUse`, as JSON."""
    key: NotRequired[str]
    """Direct mode's name for it, by which a resumed turn finds it again."""
    call: NotRequired[str]
    skill: NotRequired[str]
    result: NotRequired[dict[str, Any]]


class Round(TypedDict):
    text: str
    echo: dict[str, Any]
    uses: list[Use]


def uses(turn: Turn) -> Iterator[Use]:
    return (use for stored in turn.rounds for use in stored["uses"])


def unsettled(turn: Turn) -> dict[str, Use]:
    """The uses that have no result yet, by their call's id."""
    return {use["call"]: use for use in uses(turn) if "result" not in use}


def for_model(result: dict[str, Any]) -> dict[str, Any]:
    return shorten(result, settings.ENV.SKILLDESK_RESULT_CHARS)


def settle(use: Use, call: Call) -> None:
    if call.background:
        use["result"] = (LEFT_OPEN if call.hints.get("left_open") else SUBMITTED).as_json()
    elif call.finished:
        use["result"] = for_model(call.outcome)
    if call.entrance == "direct":
        use["tool"]["arguments"] = call.arguments  # With what the user has filled in since.


def as_use(tool: ToolUse) -> Use:
    return {"tool": asdict(tool)}


def as_exchange(stored: Round, *, brief: bool = False) -> ToolExchange:
    """A brief one has each result's summary, without its data."""

    def text(result: dict[str, Any]) -> str:
        if brief:
            result = {"status": result["status"], "code": result["code"], "summary": clip(result["summary"], 500)}
        return dumps(result)

    return ToolExchange(
        stored["text"], [(ToolUse(**use["tool"]), text(use["result"])) for use in stored["uses"]], stored["echo"]
    )
