"""Bound arguments take their value from the user's account or from a constant, whatever the caller passes."""

from typing import Any

from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from accounts.models import ExternalIdentity
from skills.definitions.arguments import Arguments, coerce
from skills.definitions.definition import USER_FIELDS, Definition
from skills.definitions.results import Code, pipeline_error


def with_bound_arguments(definition: Definition, arguments: Arguments, user: User) -> Arguments:
    """Add the bound arguments to the caller's.

    Raises SkillError if the user's account lacks a value, because a service might answer a missing id with everyone's
    data.
    """
    rules = definition.declared_parameters["properties"]
    return arguments | {
        name: coerce(_resolve_binding(binding, user), rules.get(name)) for name, binding in definition.bind.items()
    }


def _resolve_binding(binding: Any, user: User) -> Any:
    if binding not in USER_FIELDS:
        return binding
    field = binding.removeprefix("user.")
    if field == "external_id":
        value = ExternalIdentity.objects.filter(user=user).values_list(field, flat=True).first()
    else:
        value = getattr(user, field)
    if not value:
        message = _("This needs your account's %(field)s, which isn't set. Ask an administrator.")
        raise pipeline_error(Code.FORBIDDEN, message % {"field": field})
    return value
