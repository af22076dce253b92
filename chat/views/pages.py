"""The pages of the chat. They are shells: everything in them comes over REST and the socket."""

from typing import Any
from uuid import UUID

from django.apps import apps
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.translation.trans_real import DjangoTranslation
from django.views.decorators.cache import never_cache
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_POST

from accounts.access import requester
from accounts.roles import Role, has_role
from chat import access
from chat.actions import export, samples
from skills.definitions.params import active_language
from skills.lib.errors import Conflict
from skills.llm import client
from skills.models import Assistant
from skills.routing.embeddings.provider import current_embeddings


def _script_texts() -> dict[str, str]:
    folders = [str(path) for path in settings.LOCALE_PATHS]
    catalogue = DjangoTranslation(active_language(), "djangojs", folders)._catalog  # type: ignore[attr-defined]
    return {text: translated for text, translated in catalogue.items() if text}


def _from_apps(attribute: str) -> list[Any]:
    return [getattr(app, attribute) for app in apps.get_app_configs() if hasattr(app, attribute)]


def _page(request: HttpRequest, template: str, role: Role = Role.USER, **context: Any) -> HttpResponse:
    user = requester(request, role)
    shared = {
        "assistant": Assistant.current(),
        "roles": [held.value for held in Role if has_role(user, held)],
        "boot": {"user": user.pk, "texts": _script_texts()},
    }
    return render(request, template, shared | context)


def _opening() -> dict[str, Any]:
    own_starters = [line.strip() for line in Assistant.current().starters.splitlines() if line.strip()]
    return {
        "starters": own_starters or [starter for starters in _from_apps("chat_starters") for starter in starters],
        "notices": _from_apps("chat_notice"),
        "direct": not client.is_configured(),
    }


@never_cache
@login_required
@ensure_csrf_cookie
def chat(request: HttpRequest, id: UUID | None = None) -> HttpResponse:
    if id:
        access.own_conversation(requester(request), id)
    status = current_embeddings().status
    routing = status if status.state in ("downloading", "embedding", "failed") else None
    return _page(request, "chat/chat.html", routing=routing, **_opening())


@never_cache
@xframe_options_exempt
def panel(request: HttpRequest) -> HttpResponse:
    """The chat for a frame on the host's site. It is the same for everyone, and its script signs the customer in."""
    if not (origins := settings.ENV.SKILLDESK_EMBED_ORIGINS):
        raise Http404
    boot = {"hosts": origins, "texts": _script_texts()}
    return render(request, "chat/panel.html", {"assistant": Assistant.current(), "boot": boot, **_opening()})


@login_required
@ensure_csrf_cookie
def waiting(request: HttpRequest) -> HttpResponse:
    return _page(request, "chat/waiting.html")


@login_required
@ensure_csrf_cookie
def support(request: HttpRequest) -> HttpResponse:
    return _page(request, "chat/support.html", Role.SUPPORT)


@login_required
def download(request: HttpRequest, id: UUID, kind: str) -> HttpResponse:
    conversation = access.own_conversation(requester(request), id)
    if kind == "json":
        response: HttpResponse = JsonResponse(export.as_json(conversation), json_dumps_params={"ensure_ascii": False})
    else:
        response = HttpResponse(export.as_markdown(conversation), content_type="text/markdown; charset=utf-8")
    response["Content-Disposition"] = f'attachment; filename="conversation-{id}.{kind}"'
    return response


@require_POST
def sample_history(request: HttpRequest) -> HttpResponse:
    requester(request, Role.OPERATOR)
    try:
        samples.remove() if "remove" in request.POST else samples.start()
    except Conflict as error:
        messages.error(request, str(error))
    return redirect("audit")
