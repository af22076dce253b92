"""Adding people, and issuing and redeeming their secrets."""

import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q
from django.http import Http404
from django.urls import reverse
from django.utils import timezone

from accounts.address import public_url
from accounts.models import Invitation, Token, digest
from accounts.roles import Role, grant, members

INVITATION_LIFE = timedelta(days=7)


@transaction.atomic
def ensure_user(name: str, role: Role = Role.USER) -> User:
    """Find or create a user, and add the role to those that they have. Raises ValidationError for a bad name."""
    user = User.objects.filter(username=name).first()
    if user is None:
        user = User(username=name)
        user.set_unusable_password()
        user.full_clean()
        user.save()
    grant(user, role)
    return user


def issue_token(user: User, life: timedelta | None = None) -> str:
    secret = f"sd_{secrets.token_urlsafe(32)}"
    expires_at = timezone.now() + life if life else None
    Token.objects.create(user=user, digest=digest(secret), hint=secret[:8], expires_at=expires_at)
    return secret


def revoke_token(user: User, token_id: str) -> None:
    if token_id.isdecimal() and len(token_id) < 18:
        user.tokens.filter(pk=token_id).delete()


def token_user(secret: str) -> User | None:
    alive = Q(tokens__expires_at=None) | Q(tokens__expires_at__gt=timezone.now())
    return User.objects.filter(alive, tokens__digest=digest(secret), is_active=True).first()


@transaction.atomic
def invite(user: User | None) -> str:
    """A new one-time link, which replaces any earlier one for the same person."""
    secret = secrets.token_urlsafe(32)
    Invitation.objects.filter(user=user).delete()
    Invitation.objects.create(user=user, digest=digest(secret), expires_at=timezone.now() + INVITATION_LIFE)
    return public_url(reverse("welcome", args=[secret]))


def administrator_can_sign_in() -> bool:
    return any(admin.has_usable_password() for admin in members(Role.ADMIN))


def open_invitation(secret: str) -> Invitation:
    invitation = Invitation.objects.filter(digest=digest(secret), expires_at__gt=timezone.now()).first()
    if invitation is None or (invitation.user is None and administrator_can_sign_in()):
        raise Http404
    return invitation


@transaction.atomic
def accept(invitation: Invitation, user: User) -> None:
    """Use the link up, and save the user whose password has just been set."""
    deleted, _ = Invitation.objects.filter(pk=invitation.pk).delete()
    if not deleted:
        raise Http404
    user.save()
    if invitation.user is None:
        grant(user, Role.ADMIN)
