"""A scripted HTTP service on loopback, which keeps the requests that it gets."""

import json
from dataclasses import dataclass
from email.message import Message

from tests.support.model import JSONHandler, LocalServer


@dataclass
class ReceivedRequest:
    method: str
    path: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class _Service(JSONHandler):
    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(ReceivedRequest(self.command, self.path, self.headers, body))
        script = self.server.scripts.pop(0) if self.server.scripts else self.server.default_script
        return script(self) if callable(script) else self.answer(*script)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond


class ScriptedService(LocalServer):
    """A script is `(status, body[, headers])`, or a function of the handler."""

    def __init__(self):
        super().__init__(_Service)
        self.requests, self.scripts, self.default_script = [], [], (200, {"ok": True})

    def will(self, *scripts):
        self.scripts += scripts
