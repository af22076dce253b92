"""Sample traffic, so that a newcomer can see what an audit finds. An app supplies it in its `sample_history` module."""

import random
from collections.abc import Iterator
from datetime import timedelta
from importlib import import_module
from types import ModuleType

from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.module_loading import module_has_submodule
from django.utils.translation import gettext as _

from accounts.actions import ensure_user
from chat import actions, events, lifecycle, turns
from chat.models import Turn
from skills import leases, registry, store, sync
from skills.audit.upkeep import rebuild_counts
from skills.errors import Conflict
from skills.models import Call, DailyTurns, DailyUsage, Revision, RoutingRecord, Scope, Skill, Traffic

DAYS = 60
ORIGIN = USER = Skill.SAMPLE


def scripts() -> Iterator[ModuleType]:
    for app in apps.get_app_configs():
        if app.module and module_has_submodule(app.module, "sample_history"):
            yield import_module(f"{app.name}.sample_history")


def add() -> int:
    """Replace any earlier samples. Returns the number of turns."""
    if not (modules := list(scripts())):
        raise Conflict(_("Sample history needs the sample shop: add skills.demo to SKILLDESK_APPS."))
    remove()
    known, chance = set(registry.handlers), random.Random(0)
    try:
        for module in modules:
            module.declare_skills()
        _store_skills(
            [name for name in registry.handlers if name not in known],
            [name for module in modules for name in module.GONE],
        )
        user = ensure_user(USER)
        talks = [talk for module in modules for talk in module.conversations()]
        for text, script, recent in talks:
            _converse(user, text, script, timedelta(days=chance.uniform(0.1, 28 if recent else DAYS - 1)))
    finally:
        # Without their handlers, the sample skills are judged by the audit and never offered to anyone.
        for name in set(registry.handlers) - known:
            del registry.handlers[name]
        store.announce()
    DailyUsage.objects.filter(traffic=Traffic.SAMPLE).delete()
    rebuild_counts(Traffic.SAMPLE)
    return len(talks)


def _store_skills(names: list[str], gone: list[str]) -> None:
    with store.locked():
        rows = store.rows(names)
        if taken := [name for name, row in rows.items() if row.origin != ORIGIN]:
            raise Conflict(
                _("Sample history needs the name %(name)s, which one of your skills has.") % {"name": taken[0]}
            )
        proposals = [
            sync.propose(rows.get(name, Skill()), registry.handlers[name].definition, ORIGIN) for name in names
        ]
        store.write_skills([proposal for proposal in proposals if proposal], store.Note(reason="Sample history"))
        long_ago = timezone.now() - timedelta(days=DAYS)
        Skill.objects.filter(origin=ORIGIN).update(created_at=long_ago, retired_at=None)
        Skill.objects.filter(origin=ORIGIN, name__in=gone).update(missing=True)
        Revision.objects.filter(skill__origin=ORIGIN).update(created_at=long_ago)
        store.announce()


def _converse(user: User, text: str, script: object, ago: timedelta) -> None:
    conversation = actions.start_conversation(user, title=text)
    turn = Turn(scope_id=conversation.pk, text=text, plan={"script": script}, responder=Turn.Responder.AGENT)
    turn.language, turn.time_zone, turn.traffic = settings.LANGUAGE_CODE, settings.TIME_ZONE, Traffic.SAMPLE
    with leases.locked(conversation.pk):
        events.append(conversation.pk, "message.created", turn.id, role="user", text=text)
        lifecycle.begin(turn)
    turns.see_through(turn.id)
    for model in (Call, RoutingRecord):
        model.objects.filter(trace=turn.id).update(created_at=F("created_at") - ago)


@transaction.atomic
def remove() -> None:
    """The sample skills are retired rather than deleted, since someone may have edited or merged them."""
    Scope.objects.filter(conversation__user__username=USER).delete()
    User.objects.filter(username=USER).delete()
    for model in (DailyUsage, DailyTurns):
        model.objects.filter(traffic=Traffic.SAMPLE).delete()
    Skill.objects.filter(origin=ORIGIN).update(retired_at=timezone.now())
    store.announce()
