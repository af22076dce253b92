"""The download of one conversation, as Markdown or JSON."""

from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, JsonResponse

from accounts.access import requester
from chat import access
from chat.actions import export


@login_required
def download_conversation(request: HttpRequest, id: UUID, kind: str) -> HttpResponse:
    conversation = access.own_conversation(requester(request), id)
    if kind == "json":
        response: HttpResponse = JsonResponse(export.as_json(conversation), json_dumps_params={"ensure_ascii": False})
    else:
        response = HttpResponse(export.as_markdown(conversation), content_type="text/markdown; charset=utf-8")
    response["Content-Disposition"] = f'attachment; filename="conversation-{id}.{kind}"'
    return response
