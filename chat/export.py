"""A conversation as a file that its user can keep."""

from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from chat.models import Conversation


def as_json(conversation: Conversation) -> dict[str, Any]:
    events = [event.as_json() for event in conversation.events.order_by("seq")]
    return {"id": conversation.id, "title": conversation.title, "created_at": conversation.created_at, "events": events}


def as_markdown(conversation: Conversation) -> str:
    return "\n\n".join([f"# {conversation.title}", *_paragraphs(conversation)]) + "\n"


def _paragraphs(conversation: Conversation) -> Iterator[str]:
    speakers = {"user": _("You"), "assistant": _("Assistant"), "staff": _("Support")}
    for event in conversation.events.order_by("seq"):
        if event.type == "message.created":
            yield f"## {speakers[event.data['role']]}\n\n{event.text}"
        elif event.type == "call.finished":
            yield f"> `{event.data['skill']}`: {event.data['result']['code'] or event.data['result']['status']}"
        elif event.type == "turn.superseded":
            yield "_" + _("The last message was sent again.") + "_"
