"""Signs in the customers of the host's own site, by a short-lived token that the host signs for one use."""

import secrets
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import jwt
from django.conf import settings
from django.contrib.auth.models import Group, User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from accounts.models import ExternalIdentity, Token, UsedTicket, hash_secret
from accounts.names import name_key
from accounts.roles import Role

LONGEST_LIFE = timedelta(minutes=10)
CLOCK_SKEW = timedelta(seconds=10)
PANEL_TOKEN_LIFE = timedelta(hours=2)

Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]


class Claims(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    sub: Annotated[Text, Field(min_length=1, max_length=255)]
    exp: float
    jti: str = ""
    name: Text | None = None
    groups: Annotated[list[Annotated[Text, Field(min_length=1, max_length=150)]], Field(max_length=100)] = []


def _refused(cause: object) -> PermissionDenied:
    return PermissionDenied(_("The site's sign-in token can't be used: %(cause)s") % {"cause": cause})


def _claims(ticket: str) -> Claims:
    if not (secret := settings.ENV.SKILLDESK_JWT_SECRET):
        raise _refused(_("SKILLDESK_JWT_SECRET isn't set."))
    try:
        decoded = jwt.decode(ticket, secret, ["HS256"], {"verify_sub": False, "verify_aud": False}, leeway=CLOCK_SKEW)
        claims = Claims.model_validate(decoded)
    except jwt.InvalidTokenError as error:
        raise _refused(error) from None
    except ValidationError as error:
        raise _refused(f"{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}") from None
    if not claims.exp <= (timezone.now() + LONGEST_LIFE + CLOCK_SKEW).timestamp():
        raise _refused(_("it must expire within 10 minutes."))
    return claims


@transaction.atomic
def customer(ticket: str) -> User:
    """Use the token up, and return its user, who is created the first time. Raises PermissionDenied."""
    claims = _claims(ticket)
    # By what was signed: a signature has more than one spelling.
    key = hash_secret(claims.jti or ticket.rpartition(".")[0])
    expiry = datetime.fromtimestamp(claims.exp, UTC) + 2 * CLOCK_SKEW
    if not UsedTicket.objects.get_or_create(digest=key, defaults={"expires_at": expiry})[1]:
        raise _refused(_("it has been used already."))
    if_new: dict[str, Any] = {"user": _new_user, "from_host": True}
    identity, _created = ExternalIdentity.objects.get_or_create(external_id=claims.sub, defaults=if_new)
    user = identity.user
    if not identity.from_host or not user.is_active or _is_more_than_a_customer(user):
        raise _refused(_("this account can't be signed in by the site."))
    user.first_name = (claims.name or "")[:150]
    user.save(update_fields=["first_name"])
    named = [name for name in claims.groups if name_key(name) not in list(Role)]
    Group.objects.bulk_create([Group(name=name) for name in named], ignore_conflicts=True)
    user.groups.set(Group.objects.filter(name__in=named, permissions=None))
    return user


def _new_user() -> User:
    return User.objects.create_user(f"customer-{secrets.token_hex(6)}")


def _is_more_than_a_customer(user: User) -> bool:
    """An administrator may have given the account a role or a password since it was made."""
    in_a_role = user.groups.filter(Q(name__in=list(Role)) | Q(permissions__isnull=False)).exists()
    return in_a_role or user.is_staff or user.is_superuser or user.has_usable_password()


def is_customer(user: User) -> bool:
    return ExternalIdentity.objects.filter(user=user, from_host=True).exists()


def delete_expired_tickets() -> None:
    UsedTicket.objects.filter(expires_at__lt=timezone.now()).delete()
    Token.objects.filter(expires_at__lt=timezone.now()).delete()
