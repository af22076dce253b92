"""The ASGI application that `skilldesk serve` runs."""

from typing import Any

from channels.routing import ProtocolTypeRouter, URLRouter
from django.conf import settings
from django.core.asgi import get_asgi_application
from django.urls import path, re_path

from chat.consumers import ConversationConsumer, UnknownRouteConsumer
from config.static import static_files
from skills.mcp.asgi import mcp_application

django_application = get_asgi_application()
static_application = static_files(django_application)


async def http_application(scope: Any, receive: Any, send: Any) -> None:
    if scope["path"].startswith(settings.STATIC_URL):
        await static_application(scope, receive, send)
    elif scope["path"] in ("/mcp", "/mcp/"):
        await mcp_application(scope, receive, send)
    else:
        await django_application(scope, receive, send)


conversation_consumer: Any = ConversationConsumer.as_asgi()
unknown_route: Any = UnknownRouteConsumer.as_asgi()
websocket_routes: list[Any] = [
    path("ws/conversations/<uuid:conversation>/", conversation_consumer),
    re_path("", unknown_route),
]

application = ProtocolTypeRouter({"http": http_application, "websocket": URLRouter(websocket_routes)})
