"""Adding, changing and deleting people, and issuing and redeeming their secrets."""

import secrets
from collections.abc import Collection, Iterable
from datetime import timedelta

from django.contrib.auth.models import Group, Permission, User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.http import Http404
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Invitation, Token, hash_secret
from accounts.names import find_user
from accounts.roles import Role, active_members, grant_role, require_role
from accounts.site_url import public_url

INVITATION_LIFETIME = timedelta(days=7)


def lock_accounts() -> None:
    """Make other changes to accounts wait for this transaction, so that two can't pass the same check at once."""
    Group.objects.select_for_update(no_key=True).filter(name=Role.ADMIN).first()


@transaction.atomic
def ensure_user(name: str, role: Role = Role.USER) -> User:
    """Find or create a user, and add the role to those that they have. Raises ValidationError for a bad name."""
    lock_accounts()
    user = find_user(name)
    if user is None:
        user = User(username=name)
        user.set_unusable_password()
        user.full_clean()
        user.save()
    grant_role(user, role)
    return user


@transaction.atomic
def check_administrator_remains(leaving: Collection[User]) -> None:
    """Raise ValidationError if, without these users, no administrator would be left, or none with a password."""
    lock_accounts()
    admins = set(active_members(Role.ADMIN))
    able_admins = {admin for admin in admins if admin.has_usable_password()} or admins
    if able_admins and able_admins <= set(leaving):
        raise ValidationError(_("This would leave no administrator who can sign in. Make someone else one first."))


def check_user_change(user: User, *, is_active: bool, groups: Iterable[Group]) -> None:
    """Raise ValidationError if this change would deactivate or demote the last administrator."""
    if not is_active or all(group.name != Role.ADMIN for group in groups):
        check_administrator_remains([user])


@transaction.atomic
def change_user(actor: User, user: User, groups: Collection[Group], permissions: Iterable[Permission]) -> None:
    """Save a user whose fields have been edited, with their groups and their own permissions."""
    require_role(actor, Role.ADMIN)
    check_user_change(user, is_active=user.is_active, groups=groups)
    wants_staff = user.is_staff  # It is cleared for as long as the user has no permissions.
    user.user_permissions.set(permissions)
    user.groups.set(groups)
    user.is_staff = wants_staff
    user.save()


@transaction.atomic
def delete_users(actor: User, users: Collection[User]) -> None:
    """Delete accounts. Each app erases what it keeps of them when it gets the `pre_delete` signal."""
    if any(user != actor for user in users):
        require_role(actor, Role.ADMIN)
    check_administrator_remains(users)
    for user in users:
        user.delete()


def issue_token(user: User, life: timedelta | None = None) -> str:
    secret = f"sd_{secrets.token_urlsafe(32)}"
    expires_at = timezone.now() + life if life else None
    Token.objects.create(user=user, digest=hash_secret(secret), hint=secret[:8], expires_at=expires_at)
    return secret


def revoke_token(user: User, token_id: str) -> None:
    if token_id.isdecimal() and len(token_id) < 18:
        user.tokens.filter(pk=token_id).delete()


def revoke_panel_tokens(user: User) -> None:
    user.tokens.exclude(expires_at=None).delete()


def user_for_token(secret: str) -> User | None:
    unexpired = Q(tokens__expires_at=None) | Q(tokens__expires_at__gt=timezone.now())
    return User.objects.filter(unexpired, tokens__digest=hash_secret(secret), is_active=True).first()


@transaction.atomic
def create_invitation_link(user: User | None) -> str:
    """A new one-time link, which replaces any earlier one for the same person."""
    secret = secrets.token_urlsafe(32)
    Invitation.objects.filter(user=user).delete()
    Invitation.objects.create(user=user, digest=hash_secret(secret), expires_at=timezone.now() + INVITATION_LIFETIME)
    return public_url(reverse("welcome", args=[secret]))


def administrator_can_sign_in() -> bool:
    return any(admin.has_usable_password() for admin in active_members(Role.ADMIN))


def get_valid_invitation(secret: str) -> Invitation:
    """The invitation with this secret. Raises Http404 if it has expired or can no longer be used."""
    invitation = Invitation.objects.filter(digest=hash_secret(secret), expires_at__gt=timezone.now()).first()
    if invitation is None:
        raise Http404
    is_usable = invitation.user.is_active if invitation.user else not administrator_can_sign_in()
    if not is_usable:
        raise Http404
    return invitation


@transaction.atomic
def accept_invitation(invitation: Invitation, user: User) -> None:
    """Delete the invitation, and save the user whose password has just been set."""
    deleted, _by_model = Invitation.objects.filter(pk=invitation.pk).delete()
    if not deleted:
        raise Http404
    user.save()
    if invitation.user is None:
        grant_role(user, Role.ADMIN)
