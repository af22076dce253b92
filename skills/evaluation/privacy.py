"""What reviewers and operators may see of users' words."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.conf import settings
from django.contrib.auth.models import User

from skills.catalogue.access import UNRESTRICTED_AUDIENCE, Audience
from skills.catalogue.snapshot import Catalogue
from skills.evaluation.masking import masked
from skills.models import RoutingRecord

__all__ = ["MessageViewer", "masked"]


@dataclass(frozen=True)
class MessageViewer:
    """Decides which users' messages a member of staff may read."""

    audience: Audience
    catalogue: Catalogue

    @classmethod
    def of(cls, user: User | None, catalogue: Catalogue) -> "MessageViewer":
        """Return the viewer for a user. No user means the command line, which has no limits on groups."""
        return cls(Audience.of(user) if user else UNRESTRICTED_AUDIENCE, catalogue)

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
