"""The chat in a frame on the host's site."""

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.clickjacking import xframe_options_exempt

from chat.views.rendering import script_translations, welcome_context
from skills.models import Assistant


@never_cache
@xframe_options_exempt
def panel_page(request: HttpRequest) -> HttpResponse:
    """Render the same page for everyone. Its script signs the customer in."""
    if not (origins := settings.ENV.SKILLDESK_EMBED_ORIGINS):
        raise Http404
    page_data = {"hosts": origins, "texts": script_translations()}
    return render(
        request, "chat/panel.html", {"assistant": Assistant.current(), "page_data": page_data, **welcome_context()}
    )
