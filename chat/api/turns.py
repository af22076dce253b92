"""Sending a message, and acting on its turn."""

from typing import Any
from uuid import UUID

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from chat.actions import conversations
from skills.api.protocol import View, documented


class MessageShape(serializers.Serializer[Any]):
    text = serializers.CharField(allow_blank=True, trim_whitespace=False, help_text="1 to 20,000 characters.")
    client_id = serializers.CharField(
        max_length=128, allow_blank=True, allow_null=True, required=False, help_text="Makes sending again harmless."
    )
    skill = serializers.CharField(
        max_length=128, allow_blank=True, required=False, help_text="A skill that the user picked."
    )
    time_zone = serializers.CharField(max_length=64, allow_blank=True, required=False)
    seen = serializers.IntegerField(
        min_value=0,
        max_value=2**31 - 1,
        allow_null=True,
        required=False,
        help_text="The latest `seq` that its writer had been shown. The message answers no later question.",
    )


class TurnShape(serializers.Serializer[Any]):
    turn = serializers.UUIDField()


class Rewording(serializers.Serializer[Any]):
    text = serializers.CharField(allow_blank=True, trim_whitespace=False, required=False)


class Rating(serializers.Serializer[Any]):
    rating = serializers.IntegerField(min_value=-1, max_value=1, help_text="1 for good, -1 for bad, 0 to take it back.")


class Messages(View):
    @documented({202: TurnShape}, MessageShape)
    def post(self, request: Request, id: UUID) -> Response:
        message = conversations.Message(
            **{name: value for name, value in self.body(MessageShape).items() if value is not None}
        )
        return Response({"turn": conversations.send(self.user, id, message)}, 202)


class Stop(View):
    @documented({200: TurnShape})
    def post(self, request: Request, id: UUID) -> Response:
        conversations.stop(self.user, id)
        return Response({"turn": id})


class Redo(View):
    @documented({202: TurnShape}, Rewording)
    def post(self, request: Request, id: UUID) -> Response:
        """Regenerate the last turn or, with `text`, edit its message and send it again."""
        return Response({"turn": conversations.redo(self.user, id, self.body(Rewording).get("text"))}, 202)


class Select(View):
    @documented({200: TurnShape})
    def post(self, request: Request, id: UUID) -> Response:
        """Make this turn the selected version of a message that was regenerated or edited."""
        conversations.select_version(self.user, id)
        return Response({"turn": id})


class Rate(View):
    @documented({200: TurnShape}, Rating)
    def post(self, request: Request, id: UUID) -> Response:
        conversations.rate(self.user, id, self.body(Rating)["rating"])
        return Response({"turn": id})
