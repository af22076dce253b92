"""Who may use a skill, and who may see a call."""

from dataclasses import dataclass
from uuid import UUID

from django.contrib.auth.models import User
from django.http import Http404
from django.shortcuts import get_object_or_404

from accounts.roles import Role, group_names, has_role
from skills.catalogue.snapshot import Catalogue, Entry
from skills.definitions.definition import Definition
from skills.models import Call, Skill, Traffic


@dataclass(frozen=True)
class Audience:
    """Everything about a user that decides their access. Users with the same audience share the router's caches."""

    groups: frozenset[str] = frozenset()
    operator: bool = False
    unrestricted: bool = False
    sample: bool = False
    """Whether this is the account that makes the sample history, the only one that is offered sample skills."""

    @classmethod
    def of(cls, user: User) -> "Audience":
        return cls(
            group_names(user), has_role(user, Role.OPERATOR), has_role(user, Role.ADMIN), user.username == Skill.SAMPLE
        )

    def passes_group_check(self, groups: list[str]) -> bool:
        """Whether this audience may use something that is limited to these groups. No groups means everyone."""
        return self.unrestricted or not groups or not self.groups.isdisjoint(groups)

    def may_see(self, definition: Definition, catalogue: Catalogue) -> bool:
        """Whether the groups of the skill, and those of its domain, let this audience in."""
        domain = catalogue.domains.get(definition.domain)
        return self.passes_group_check(definition.groups) and self.passes_group_check(domain.groups if domain else [])

    def may_run(self, entry: Entry, catalogue: Catalogue) -> bool:
        """Whether this audience may run the skill and all its steps, so that no flow is refused half-way."""
        parts = catalogue.parts(entry)
        return all(self.may_see(part, catalogue) and (self.operator or not part.trial) for part in parts)

    def may_choose(self, entry: Entry, catalogue: Catalogue) -> bool:
        """Whether the skill is offered, listed and callable by name."""
        definition = entry.definition
        works = definition.enabled and entry.has_handler and not (definition.flow and catalogue.unavailable_step(entry))
        hidden = definition.internal or (entry.sample and not self.sample)
        return works and not hidden and self.may_run(entry, catalogue)


UNRESTRICTED_AUDIENCE = Audience(operator=True, unrestricted=True)


def traffic_of(user: User) -> Traffic:
    return Traffic.STAFF if has_role(user, Role.REVIEWER) else Traffic.REAL


def usable_skill(user: User, name: str, catalogue: Catalogue) -> Entry:
    entry = catalogue.find(name)
    if entry is None or not Audience.of(user).may_choose(entry, catalogue):
        raise Http404
    return entry


def own_call(user: User, call_id: UUID) -> Call:
    return get_object_or_404(Call, pk=call_id, user=user)
