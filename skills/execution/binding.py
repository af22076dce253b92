"""Bound arguments: values that come from the user's account or a constant, whatever a caller asks for."""

from typing import Any

from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from accounts.models import ExternalIdentity
from skills.definitions.arguments import Arguments, coerce
from skills.definitions.definition import USER_FIELDS, Definition
from skills.definitions.results import Code, pipeline_error


def with_bound(definition: Definition, arguments: Arguments, user: User) -> Arguments:
    """What the handler gets. Raises SkillError if the account lacks a value: sending none might ask for everyone's."""
    rules = definition.declared_parameters["properties"]
    return arguments | {
        name: coerce(_value(spelled, user), rules.get(name)) for name, spelled in definition.bind.items()
    }


def _value(spelled: Any, user: User) -> Any:
    if spelled not in USER_FIELDS:
        return spelled
    field = spelled.removeprefix("user.")
    if field == "external_id":
        value = ExternalIdentity.objects.filter(user=user).values_list(field, flat=True).first()
    else:
        value = getattr(user, field)
    if not value:
        message = _("This needs your account's %(field)s, which isn't set. Ask an administrator.")
        raise pipeline_error(Code.FORBIDDEN, message % {"field": field})
    return value
