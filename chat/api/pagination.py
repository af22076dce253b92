"""How conversations and their events are paged."""

from typing import Any

from rest_framework import serializers
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from skills.api.pagination import Pagination, page_schema

MAX_EVENTS = 500


class ConversationPagination(Pagination):
    default_limit = 50


class EventRangeSerializer(serializers.Serializer[Any]):
    after = serializers.IntegerField(min_value=0, max_value=2**31 - 1, default=0)
    before = serializers.IntegerField(min_value=0, max_value=2**31 - 1, required=False)
    limit = serializers.IntegerField(min_value=1, max_value=MAX_EVENTS, default=MAX_EVENTS)


class EventPagination(BasePagination):
    """Pages events by their number: forwards with `?after=`, or backwards with `?before=`. A page is oldest first."""

    next_link: str | None = None

    def paginate_queryset(self, queryset: Any, request: Request, view: APIView | None = None) -> list[Any]:
        query = EventRangeSerializer(data=request.query_params)
        query.is_valid(raise_exception=True)
        limit = query.validated_data["limit"]
        if "before" in query.validated_data:
            parameter, events = "before", queryset.filter(seq__lt=query.validated_data["before"]).order_by("-seq")
        else:
            parameter, events = "after", queryset.filter(seq__gt=query.validated_data["after"]).order_by("seq")
        found = list(events[: limit + 1])
        if len(found) > limit:
            self.next_link = replace_query_param(request.build_absolute_uri(), parameter, found[limit - 1].seq)
        return sorted(found[:limit], key=lambda event: event.seq)

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.next_link})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        return page_schema(schema)
