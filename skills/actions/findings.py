"""What reviewers record about findings."""

from datetime import date

from django.contrib.auth.models import User
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.roles import Role, require_role
from skills.definitions.definition import Invalid
from skills.models import Keep


def keep(user: User, finding: str, reason: str, until: date) -> None:
    require_role(user, Role.REVIEWER)
    if until < timezone.localdate():
        raise Invalid({"until": _("This date has passed. Choose today or a later day.")})
    Keep.objects.update_or_create(finding=finding, defaults={"reason": reason, "until": until, "author": user})


def stop_keeping(user: User, finding: str) -> None:
    require_role(user, Role.REVIEWER)
    Keep.objects.filter(finding=finding).delete()
