"""What reviewers and operators may see of users' words."""

from collections.abc import Iterable
from dataclasses import dataclass

import regex
from django.conf import settings
from django.contrib.auth.models import User

from skills.access import EVERYONE, Audience
from skills.catalogue import Catalogue
from skills.models import RoutingRecord
from skills.shorten import clip

MAX_LENGTH = 300

_EMAIL = regex.compile(r"(?:[^\s@\p{Han}，。；：]{1,64}|\p{Han}{1,4})[@＠][\w-]{1,63}(?:[.．][A-Za-z0-9-]{1,63})+")
_LONG_NUMBER = regex.compile(r"[+＋]?[(（]?\d(?:[\p{Zs}\p{Pd}−.．/()（）]{0,3}\d){6,}[Xx]?|\d{6,}")
_DATE = regex.compile(r"(?:19|20)\d\d[-/]\d\d?[-/]\d\d?|\d\d?/\d\d?/(?:19|20)\d\d")


def masked(text: str) -> str:
    """Without e-mail addresses, phone numbers and other long numbers, and capped."""
    text = _EMAIL.sub("[email]", text[: MAX_LENGTH * 2])
    return clip(_LONG_NUMBER.sub(lambda hit: hit[0] if _DATE.fullmatch(hit[0]) else "[number]", text), MAX_LENGTH)


@dataclass(frozen=True)
class Viewer:
    audience: Audience
    catalogue: Catalogue

    @classmethod
    def of(cls, user: User | None, catalogue: Catalogue) -> "Viewer":
        """No user means the command line."""
        return cls(Audience.of(user) if user else EVERYONE, catalogue)

    def may_read(self, skills: Iterable[str | None]) -> bool:
        """Whether a message that has to do with these skills may be shown."""
        definitions = [self.catalogue.definition(name) for name in skills if name]
        allowed = (
            self.audience.may_see(found, self.catalogue) if found else self.audience.unrestricted
            for found in definitions
        )
        return settings.ENV.SKILLDESK_SHOW_MESSAGES and all(allowed)

    def may_quote(self, record: RoutingRecord, *skills: str) -> bool:
        return self.may_read([*skills, record.best, record.corrected_to, *record.chosen])
