"""The ASGI application that `skilldesk serve` runs."""

from typing import Any

from channels.routing import ProtocolTypeRouter, URLRouter
from django.conf import settings
from django.core.asgi import get_asgi_application
from django.urls import path, re_path

from chat.consumers import ConversationConsumer, UnknownRouteConsumer
from config.static import static_files
from skills.mcp.asgi import mcp_entrance

pages = get_asgi_application()
files = static_files(pages)


async def http(scope: Any, receive: Any, send: Any) -> None:
    address = scope["path"]
    app = files if address.startswith(settings.STATIC_URL) else mcp_entrance if address in ("/mcp", "/mcp/") else pages
    await app(scope, receive, send)


conversation: Any = ConversationConsumer.as_asgi()
unknown: Any = UnknownRouteConsumer.as_asgi()
sockets: list[Any] = [path("ws/conversations/<uuid:conversation>/", conversation), re_path("", unknown)]

application = ProtocolTypeRouter({"http": http, "websocket": URLRouter(sockets)})
