"""How every route reads a body, pages a list and words a refusal."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any, TypeVar

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import RequestDataTooBig
from django.db.models import QuerySet
from django.http import Http404
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import exceptions, generics, parsers, serializers, views
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import requester
from accounts.roles import Role
from skills.api.pagination import Pagination
from skills.definitions.definition import Invalid
from skills.jobs.leases import is_connection_error
from skills.lib.errors import Conflict, RateLimited
from skills.lib.storable import to_storable

F = TypeVar("F", bound=Callable[..., Any])
Shape = type[serializers.Serializer[Any]]


class JSONParser(parsers.JSONParser):
    """Whatever it returns can be stored: see `storable.clean`."""

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        content = stream.read(settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)
        if len(content) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            raise RequestDataTooBig
        try:
            body = to_storable(json.loads(content))
        except (ValueError, RecursionError) as error:
            raise exceptions.ParseError(_("The body isn't valid JSON: %(cause)s") % {"cause": error}) from None
        if not isinstance(body, dict):
            raise exceptions.ParseError(_("The body must be a JSON object."))
        return body


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    """Every refusal has `detail`. One about the request's content also has `fields`."""
    if isinstance(error, exceptions.ValidationError) and isinstance(error.detail, dict):
        error = Invalid({str(name): " ".join(map(str, faults)) for name, faults in error.detail.items()})
    match error:
        case Invalid():
            return Response({"detail": str(error), "fields": error.fields}, 400)
        case Conflict():
            return Response({"detail": str(error), **to_storable(error.details)}, 409)
        case RateLimited():
            return Response({"detail": str(error)}, 429, headers={"Retry-After": str(error.seconds)})
        case RequestDataTooBig():
            limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE / 2**20
            return Response({"detail": _("The body is too large: the limit is %(limit)g MB.") % {"limit": limit}}, 413)
        case _ if is_connection_error(error):
            detail = _("The database can't be reached. Try again in a moment.")
            return Response({"detail": detail}, 503, headers={"Retry-After": "5"})
        case Http404():
            error = exceptions.NotFound()
    return views.exception_handler(error, context)


class ErrorSerializer(serializers.Serializer[Any]):
    detail = serializers.CharField()


class OpenView(views.APIView):
    """A route that does its own checking of who asks."""

    parser_classes = [JSONParser]

    def body(self, shape: Shape, **options: Any) -> dict[str, Any]:
        return _checked(shape(data=self.request.data, **options))

    def query(self, shape: Shape) -> dict[str, Any]:
        return _checked(shape(data=self.request.query_params))


class AuthenticatedView(OpenView):
    role = Role.USER
    user: User

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.user = requester(request, self.role)


class ListView(AuthenticatedView, generics.GenericAPIView[Any]):
    """A route whose GET answers with a list, a page at a time."""

    pagination_class: type[BasePagination] | None = Pagination

    def page(self, items: Sequence[Any] | QuerySet[Any, Any], show: Callable[[Any], Any]) -> Response:
        """The requested page of the items, with `show` turning each into JSON."""
        return self.get_paginated_response([show(item) for item in self.paginate_queryset(items) or []])


def _checked(serializer: serializers.Serializer[Any]) -> dict[str, Any]:
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


def documented(
    answers: Mapping[int, Any], body: Any = None, query: Shape | None = None, name: str | None = None
) -> Callable[[F], F]:
    """Describes a route for the OpenAPI document."""
    refusals = {
        "4XX": OpenApiResponse(ErrorSerializer, "The request is refused, and `detail` says why."),
        "503": OpenApiResponse(
            ErrorSerializer, "The database can't be reached. Try again after `Retry-After` seconds."
        ),
    }
    return extend_schema(
        operation_id=name, request=body, parameters=[query] if query else [], responses={**answers, **refusals}
    )
