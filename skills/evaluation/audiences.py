"""The groups of users whom an edit affects, each with the skills that it has before and after."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from skills.catalogue.access import Audience
from skills.catalogue.editing import Proposal
from skills.routing.router import Router, RouterView

MAX_COMBINATIONS = 50
"""How many of the most common combinations of groups a preview compares."""

GroupSet = frozenset[str]


@dataclass(frozen=True, eq=False)
class AudienceViews:
    before: RouterView
    after: RouterView


def groups_of_users(names: Collection[str], **filters: Any) -> dict[int, GroupSet]:
    """Return the groups among `names` that each active user is in, by the user's id."""
    found: dict[int, set[str]] = defaultdict(set)
    members = User.objects.filter(groups__name__in=names, is_active=True, **filters)
    for user, name in members.values_list("pk", "groups__name") if names else []:
        found[user].add(name)
    return {user: frozenset(groups) for user, groups in found.items()}


class Audiences:
    """Users in no group, in each group that the catalogue names, and in each combination that users really have."""

    def __init__(self, proposal: Proposal, before: Router, after: Router) -> None:
        self.operators = AudienceViews(before.test_view, after.test_view)
        catalogues = (proposal.before, proposal.after)
        self.group_names = {
            *(name for skills in catalogues for entry in skills.entries.values() for name in entry.definition.groups),
            *(name for skills in catalogues for domain in skills.domains.values() for name in domain.groups),
        }
        common = Counter(groups_of_users(self.group_names).values()).most_common(MAX_COMBINATIONS)
        self._all = {frozenset(), *(frozenset([name]) for name in self.group_names), *dict(common)}
        edited = {*(skill.name for skill in proposal.skills), *proposal.retired}
        everyone = {
            groups: AudienceViews(before.view(Audience(groups)), after.view(Audience(groups))) for groups in self._all
        }
        self.affected = {
            groups: views
            for groups, views in sorted(everyone.items(), key=lambda item: sorted(item[0]))
            if views.before.entries.keys() != views.after.entries.keys() or edited & views.after.entries.keys()
        }

    def labels(self, views: Iterable[AudienceViews]) -> list[str]:
        """Name the users who have these views. Operators are named only when no other user is affected."""
        chosen = set(views)
        found = [groups for groups, own in self.affected.items() if own in chosen]
        if len(found) == len(self._all):
            return [_("Everyone")]
        return [" + ".join(sorted(groups)) or _("Users in no group") for groups in found] or [_("Operators")]
