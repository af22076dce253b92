"""The ASGI application that `skilldesk serve` runs."""

from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application
from django.urls import path, re_path

from chat.consumers import ConversationConsumer, UnknownRoute

sockets = URLRouter(
    [
        path("ws/conversations/<uuid:conversation>/", ConversationConsumer.as_asgi()),  # type: ignore[list-item]
        re_path("", UnknownRoute.as_asgi()),  # type: ignore[list-item]
    ]
)
application = ProtocolTypeRouter({"http": get_asgi_application(), "websocket": sockets})
