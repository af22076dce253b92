"""Everything that Skilldesk keeps about one user. What skills keep in their own tables is theirs to export."""

from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from accounts.roles import Role, members
from chat import export
from skills.audit.upkeep import retention_limit
from skills.errors import Conflict
from skills.models import Call, Scope


def collect(user: User) -> dict[str, Any]:
    conversations = user.conversations.select_related("scope").order_by("created_at")
    outside = Call.objects.filter(user=user, in_turn=False, parent=None).order_by("created_at")
    return {
        "user": {name: getattr(user, name) for name in ("username", "first_name", "last_name", "email", "date_joined")},
        "conversations": [
            export.as_json(conversation) | {"state": conversation.scope.state} for conversation in conversations
        ],
        "calls": list(outside.values("id", "name", "arguments", "result", "created_at")),
    }


@transaction.atomic
def erase(user: User, *, account_too: bool) -> None:
    if account_too and set(members(Role.ADMIN)) == {user}:
        raise Conflict(_("You are the only administrator. Make someone else one first."))
    Scope.objects.filter(Q(conversation__user=user) | Q(pk__in=Call.objects.filter(user=user).values("scope"))).delete()
    if account_too:
        user.delete()


def forget_old_conversations() -> None:
    if limit := retention_limit():
        for scope in Scope.objects.filter(conversation__updated_at__lt=limit).exclude(calls__expires_at__isnull=False):
            scope.delete()
