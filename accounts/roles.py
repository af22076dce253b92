"""The five roles. Each but `user` is a Django group of the same name."""

from enum import StrEnum
from typing import TYPE_CHECKING

from django.apps import apps
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from accounts.sql import column

if TYPE_CHECKING:
    from django.contrib.auth.models import AnonymousUser, User


class Role(StrEnum):
    USER = "user"
    SUPPORT = "support"
    REVIEWER = "reviewer"
    OPERATOR = "operator"
    ADMIN = "admin"


HELD_BY = {
    Role.SUPPORT: {Role.SUPPORT, Role.ADMIN},
    Role.REVIEWER: {Role.REVIEWER, Role.OPERATOR, Role.ADMIN},
    Role.OPERATOR: {Role.OPERATOR, Role.ADMIN},
    Role.ADMIN: {Role.ADMIN},
}

_REVIEWING = ["view_dailyusage"]
_OPERATING = [f"{verb}_{model}" for verb in ("view", "add", "change") for model in ("skill", "domain", "assistant")]
PERMISSIONS = {Role.SUPPORT: [], Role.REVIEWER: _REVIEWING, Role.OPERATOR: _REVIEWING + _OPERATING}

_GROUPS = "SELECT name FROM auth_group JOIN auth_user_groups ON group_id = auth_group.id WHERE user_id = %s"


def group_names(user: "User") -> frozenset[str]:
    """The user's groups, read once for this user object. A superuser counts as a member of `admin`."""
    if "_group_names" not in vars(user):
        names = set(column(_GROUPS, user.pk))
        vars(user)["_group_names"] = frozenset(names | {Role.ADMIN.value} if user.is_superuser else names)
    found: frozenset[str] = vars(user)["_group_names"]
    return found


def has_role(user: "User | AnonymousUser", role: Role) -> bool:
    if not user.is_authenticated or not user.is_active:
        return False
    return role is Role.USER or bool(HELD_BY[role] & group_names(user))


def require_role(user: "User | AnonymousUser", role: Role) -> None:
    if not has_role(user, role):
        raise PermissionDenied(_("This needs the %(role)s role. An administrator can grant it.") % {"role": role})


def members(role: Role) -> "QuerySet[User]":
    """Active users who were given this very role."""
    given = Q(groups__name=role) | Q(is_superuser=True) if role is Role.ADMIN else Q(groups__name=role)
    users: QuerySet[User] = apps.get_model("auth.User").objects.filter(given, is_active=True)
    return users


def grant(user: "User", role: Role) -> None:
    if role is Role.USER:
        return
    user.groups.add(apps.get_model("auth.Group").objects.get_or_create(name=role)[0])
    user.is_staff |= role is not Role.SUPPORT
    user.is_superuser |= role is Role.ADMIN
    user.save(update_fields=["is_staff", "is_superuser"])
    vars(user).pop("_group_names", None)


def create_groups() -> None:
    """Make sure that each role's group exists with its permissions. Permissions added by hand stay."""
    permissions = apps.get_model("auth.Permission").objects
    ours = permissions.filter(content_type__app_label="skills")
    for role in HELD_BY:
        group, _created = apps.get_model("auth.Group").objects.get_or_create(name=role)
        group.permissions.add(
            *(permissions.all() if role is Role.ADMIN else ours.filter(codename__in=PERMISSIONS[role]))
        )
