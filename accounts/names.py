"""Names of users and groups. Two names that differ only by case, Unicode form or invisible characters are one name."""

import secrets
import unicodedata

import regex
from django.contrib.auth.models import Group, User
from django.core.exceptions import ValidationError
from django.db.models import Q
from django.utils.translation import gettext as _

_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_GENERATED_NAME = regex.compile(r"customer-[0-9a-f]{12}")
_CHARACTER_TO_FOLD = "[^!-~一-鿿]"
"""Matches all but printable ASCII and common Chinese characters, which the database can compare by itself."""


def new_customer_name() -> str:
    return f"customer-{secrets.token_hex(6)}"


def name_key(name: str) -> str:
    """The form in which names are compared."""
    folded = unicodedata.normalize("NFKD", _INVISIBLE.sub("", name)).casefold()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", folded).casefold()).strip()


def _similar_users(name: str) -> list[User]:
    """The users with any spelling of this name. Neither database folds Unicode, so Python compares the unusual ones."""
    key = name_key(name)
    unusual = ~Q(identity__from_host=True) & Q(username__regex=_CHARACTER_TO_FOLD)
    candidates = User.objects.filter(Q(username__iexact=key) | unusual)
    found = [pk for pk, other in candidates.values_list("pk", "username") if name_key(other) == key]
    return list(User.objects.filter(pk__in=found).order_by("pk"))


def find_user(name: str) -> User | None:
    """The user with exactly this name, or else the only one with another spelling of it.

    A database of release 0.1.0 may have both `vic` and `Vic`. Each is then found by the exact name alone.
    """
    if exact := User.objects.filter(username=name).first():
        return exact
    similar = _similar_users(name)
    return similar[0] if len(similar) == 1 else None


def check_user_name(user: User, name: str) -> None:
    """Raise ValidationError if this is a new name for the user, and someone else has it."""
    if _GENERATED_NAME.fullmatch(name) and not User.objects.filter(username=name).exists():
        return  # Nobody could have chosen another spelling of a random name.
    if User.objects.filter(pk=user.pk, username=name).exists():
        return
    if others := [other for other in _similar_users(name) if other.pk != user.pk]:
        raise ValidationError(_("A user named %(name)s exists already."), params={"name": others[0].username})


def check_group_name(group: Group, name: str) -> None:
    """Raise ValidationError if this is a new name for the group, and another group has it."""
    if Group.objects.filter(pk=group.pk, name=name).exists():
        return
    for other in Group.objects.exclude(pk=group.pk).values_list("name", flat=True):
        if name_key(other) == name_key(name):
            raise ValidationError(_("A group named %(name)s exists already."), params={"name": other})
