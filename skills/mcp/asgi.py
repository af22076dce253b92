"""The ASGI application for `/mcp`. It checks the token before it loads the SDK, which takes seconds to import."""

from importlib import import_module
from typing import Any

from asgiref.sync import ThreadSensitiveContext
from channels.db import database_sync_to_async
from starlette.datastructures import Headers
from starlette.responses import JSONResponse

from accounts.authentication import user_for_bearer_header


async def mcp_application(scope: Any, receive: Any, send: Any) -> None:
    async with ThreadSensitiveContext():
        user = await database_sync_to_async(user_for_bearer_header)(Headers(scope=scope).get("Authorization", ""))
        if user is None:
            detail = "Send `Authorization: Bearer TOKEN`. `skilldesk token NAME` makes one."
            await JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)
            return
        server = await database_sync_to_async(import_module)("skills.mcp.server")
        await server.handle_request(user, scope, receive, send)
