"""How an MCP server is reached, as an `mcpServers` file says it."""

import json
import os
import re
from typing import Self

from django.utils.translation import gettext as _
from pydantic import ConfigDict, model_validator

from skills.definitions.records import Record
from skills.definitions.remote import Headers
from skills.outbound.encryption import decrypt, encrypt

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")


class ServerConfig(Record):
    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)

    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    url: str = ""
    headers: Headers = {}

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError(_("a server has either a `command` or a `url`"))
        return self

    @classmethod
    def unsealed(cls, sealed: str) -> Self:
        return cls.model_validate_json(decrypt(sealed))

    def sealed(self) -> str:
        return encrypt(self.model_dump_json())

    @property
    def uses_this_machine(self) -> bool:
        """Whether it runs a command or reads the environment."""
        return bool(self.command or _VARIABLE.search(self.model_dump_json()))

    @property
    def shown(self) -> str:
        """Without what may hold a secret: arguments, and an address's path and query."""
        return self.command or re.sub(r"(?<=//)(?:[^/]*@)?([^/?#]*).*", r"\1", self.url)

    def expanded(self) -> Self:
        """With each `${NAME}` replaced from the environment."""

        def value(variable: re.Match[str]) -> str:
            return json.dumps(os.environ.get(variable[1], variable[2] or ""))[1:-1]

        return self.model_validate_json(_VARIABLE.sub(value, self.model_dump_json()))

    def hidden_in(self, text: str) -> str:
        given = self.expanded()
        keys = [value for name, value in given.env.items() if re.search("key|token|secret|pass", name, re.IGNORECASE)]
        for secret in [given.url, *keys, *(value.split(" ")[-1] for value in given.headers.values())]:
            text = text.replace(secret, "[secret]") if len(secret) >= 8 and secret != given.shown else text
        return text
