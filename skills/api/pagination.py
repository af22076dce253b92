"""DRF's pagination, with the response that every list has: `results` and `next`."""

from typing import Any

from rest_framework import pagination, serializers
from rest_framework.request import Request
from rest_framework.response import Response


class OffsetSerializer(serializers.Serializer[Any]):
    offset = serializers.IntegerField(min_value=0, max_value=10**9, default=0)


class Pagination(pagination.LimitOffsetPagination):
    """Pages a list by `?offset=` and `?limit=`. A subclass can change `default_limit`."""

    default_limit = 200
    max_limit = 1000

    def get_offset(self, request: Request) -> int:
        """The requested offset. A bad one is refused, where DRF would answer with the first page."""
        query = OffsetSerializer(data=request.query_params)
        query.is_valid(raise_exception=True)
        return int(query.validated_data["offset"])

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.get_next_link()})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        return page_schema(schema)


def page_schema(results: dict[str, Any]) -> dict[str, Any]:
    """The OpenAPI schema of one page of a list."""
    next_page = {"type": "string", "format": "uri", "nullable": True}
    return {"type": "object", "required": ["results", "next"], "properties": {"results": results, "next": next_page}}
