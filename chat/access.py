"""Fetches what a user may see. Anything else doesn't exist, as far as they can tell."""

from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404

from accounts.roles import Role, has_role, require_role
from chat.models import Conversation, Turn


def own_conversation(user: User, conversation_id: UUID) -> Conversation:
    return get_object_or_404(Conversation, pk=conversation_id, user=user)


def own_turn(user: User, turn_id: UUID) -> Turn:
    return get_object_or_404(Turn, pk=turn_id, scope__conversation__user=user)


def handed_off(user: User) -> QuerySet[Conversation]:
    require_role(user, Role.SUPPORT)
    return Conversation.objects.exclude(handed_off_at=None)


def readable_conversation(user: User, conversation_id: UUID) -> Conversation:
    """The user's own, or, for support, one that is handed off just now."""
    conversation = get_object_or_404(Conversation, Q(user=user) | Q(handed_off_at__isnull=False), pk=conversation_id)
    if conversation.user_id != user.pk and not has_role(user, Role.SUPPORT):
        raise Http404
    return conversation
