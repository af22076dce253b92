"""Whether a group may be renamed or deleted."""

from django.core.exceptions import ValidationError
from django.dispatch import Signal
from django.utils.translation import gettext as _

from accounts.roles import GROUPS_WITH_ROLE

pre_group_name_removal = Signal()
"""Sent with `name` before a group is renamed or deleted. An app that refers to that name raises ValidationError."""


def check_group_name_unused(name: str) -> None:
    """Raise ValidationError if the group with this name is a role, or if another app refers to it by name."""
    if name in GROUPS_WITH_ROLE:
        message = _("The group %(name)s is a role, so it can't be renamed or deleted. Take people out of it instead.")
        raise ValidationError(message, params={"name": name})
    pre_group_name_removal.send(sender=None, name=name)
