"""How the panel on the host's site signs in and out. It holds a token in memory, and needs no cookie."""

from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import actions, host
from skills.api.protocol import AuthenticatedView, OpenView, documented


class TicketSerializer(serializers.Serializer[Any]):
    token = serializers.CharField(max_length=20_000, help_text="The JWT that the host has signed.")


class PanelTokenSerializer(serializers.Serializer[Any]):
    token = serializers.CharField(help_text="A bearer token for two hours.")
    user = serializers.IntegerField()


class PanelTokensView(OpenView):
    authentication_classes = permission_classes = ()

    @documented({201: PanelTokenSerializer}, TicketSerializer)
    def post(self, request: Request) -> Response:
        user = host.redeem_ticket(self.body(TicketSerializer)["token"])
        return Response({"token": actions.issue_token(user, host.PANEL_TOKEN_LIFETIME), "user": user.pk}, 201)


class RevokePanelTokensView(AuthenticatedView):
    @documented({204: None})
    def post(self, request: Request) -> Response:
        actions.revoke_panel_tokens(self.user)
        return Response(status=204)
