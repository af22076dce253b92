"""Works out what an edit would make of the catalogue, and whether it is allowed. Stores nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.utils.translation import gettext as _

from accounts.roles import Role, has_role
from skills.catalogue import Catalogue
from skills.definition import HANDLER_FIELDS, Definition, DomainDefinition, Invalid, parse
from skills.errors import Conflict
from skills.flows.check import check_flow, descendants
from skills.loosening import loosened, widens
from skills.remote import writes_by_default
from skills.schema import structure

Fields = Mapping[str, Any]


@dataclass(frozen=True)
class SourceChange:
    """What an import leaves behind besides its skills, so that the next one can merge three ways."""

    name: str
    columns: Fields
    skills: Mapping[str, Fields]
    """For each skill that the source has changed: its `baseline` and `clashes`."""
    gone: Sequence[str]


@dataclass(frozen=True)
class Edit:
    """Changed fields by name. Fields that are left out keep their values, and an unknown name is a new skill."""

    skills: Mapping[str, Fields] = field(default_factory=dict)
    domains: Mapping[str, Fields] = field(default_factory=dict)
    retire: Sequence[str] = ()
    based_on: Mapping[str, UUID] = field(default_factory=dict)
    """The revisions that its author saw. If one is no longer current, the edit is refused."""
    places: Mapping[str, str] = field(default_factory=dict)
    """Where in a file each skill stands, for error messages."""
    sources: Sequence[SourceChange] = ()


@dataclass(frozen=True)
class Proposal:
    before: Catalogue
    after: Catalogue
    skills: list[Definition]
    """Only those that differ from what is there."""
    domains: list[DomainDefinition]
    retired: list[str]
    sources: Sequence[SourceChange] = ()

    def __bool__(self) -> bool:
        return bool(self.skills or self.domains or self.retired or self.sources)

    def old(self, name: str) -> Definition | None:
        entry = self.before.entries.get(name)
        return entry.definition if entry else None


def propose(edit: Edit, catalogue: Catalogue) -> Proposal:
    """Raises Invalid, naming the entry and the field."""
    for name, revision in edit.based_on.items():
        if name in catalogue.entries and catalogue.entries[name].revision_id != revision:
            raise Conflict(_("Someone else saved this skill just now. Save again to see their changes."))
    skills = []
    for name, fields in edit.skills.items():
        old = catalogue.entries[name].definition if name in catalogue.entries else None
        try:
            new = _edited(name, old, fields)
        except Invalid as error:
            raise Invalid(error.fields, f"{edit.places[name]} ({name})" if name in edit.places else name) from None
        if new != old:
            skills.append(new)
    edited = (
        parse(DomainDefinition, _without_nulls({**catalogue.domain(name).as_json(), **fields}), name)
        for name, fields in edit.domains.items()
    )
    domains = [domain for domain in edited if domain != catalogue.domains.get(domain.domain)]
    for name in edit.retire:
        if name not in catalogue.entries:
            raise Invalid({"": _("There is no skill named %(name)s.") % {"name": name}})
    after = catalogue.changed(skills, domains, edit.retire)
    proposal = Proposal(catalogue, after, skills, domains, list(edit.retire), edit.sources)
    _check_names(proposal)
    _check_flows(proposal)
    return proposal


def _without_nulls(fields: Fields) -> Fields:
    """A field that a file leaves blank takes its default."""
    return {name: value for name, value in fields.items() if value is not None}


def _edited(name: str, old: Definition | None, fields: Fields) -> Definition:
    if fields.get("name", name) != name:
        raise Invalid({"name": _("a skill keeps its name: add a new skill and merge this one into it")}, name)
    kept = old.as_json() if old else {"name": name}
    if old and any(fields.get(handler) is not None for handler in HANDLER_FIELDS):
        kept |= dict.fromkeys(HANDLER_FIELDS)
    if old and old.effect == "read" and fields.get("effect", _effect_that_follows(old, fields)) == "write":
        del kept["approval"]
        kept["effect"] = "write"
    new = parse(Definition, {**kept, **fields, **(_with_bound_kept(old, fields) if old else {})}, name)
    if old and old.python and new.python != old.python:
        field = new.kind.value if new.kind in HANDLER_FIELDS else "python"
        raise Invalid({field: _("a Python skill's handler is set in its code")}, name)
    if old and old.python and structure(new.declared) != structure(old.declared):
        raise Invalid(
            {"parameters": _("a Python skill's types are set in its code: only their wording can change here")}, name
        )
    return new


def _effect_that_follows(old: Definition, fields: Fields) -> str:
    """A skill that becomes a POST becomes a write. One that was a POST and was marked as a read stays one."""
    return "write" if writes_by_default(dict(fields)) and not writes_by_default(old.as_json()) else old.effect


def _with_bound_kept(old: Definition, fields: Fields) -> Fields:
    """REST shows a schema without its bound arguments, so sending that back must not drop them."""
    given = fields.get("parameters")
    if not (isinstance(given, dict) and isinstance(rules := given.get("properties"), dict)):
        return {}
    hidden = {name: rule for name, rule in old.declared["properties"].items() if name in old.bind and name not in rules}
    if not hidden or not isinstance(required := given.get("required", []), list):
        return {}
    before = old.declared.get("required", [])
    needed = [name for name in before if name in hidden or name in required]
    needed += [name for name in required if name not in before]
    return {"parameters": given | {"properties": hidden | rules} | ({"required": needed} if needed else {})}


def _check_names(proposal: Proposal) -> None:
    """A new skill would take the calls that a merged skill's name sends to its successor."""
    for new in proposal.skills:
        if (successor := proposal.after.successors.get(new.name)) and not proposal.old(new.name):
            raise Invalid({"name": _("it was merged into %(name)s") % {"name": successor.name}}, new.name)


def _shape(skill: Definition) -> tuple[Any, ...]:
    return skill.flow, skill.effect, skill.aliases, structure(skill.parameters)


def _check_flows(proposal: Proposal) -> None:
    """Check the edited flows, and the flows around any skill whose arguments, effect, names or steps have changed."""
    reshaped = set(proposal.retired)
    for new in proposal.skills:
        old = proposal.old(new.name)
        if not old or _shape(old) != _shape(new):
            reshaped.add(new.name)
    if not reshaped:
        return
    flows = [
        entry.definition for entry in proposal.after.entries.values() if entry.definition.flow and not entry.missing
    ]
    for flow in sorted(flows, key=lambda flow: flow.name not in reshaped):
        if reshaped & {part.name for part in [flow, *descendants(flow, proposal.before.definition)]}:
            check_flow(flow, proposal.after.definition)


def authorise(author: User | None, proposal: Proposal) -> None:
    """No author means the command line, whose user could edit the database anyway."""
    if author is None or has_role(author, Role.ADMIN):
        return
    for new in proposal.skills:
        for name, how in loosened(proposal.old(new.name), new, proposal.before, proposal.after):
            raise Loosens(new.name, name, how)
        if new.python and not proposal.old(new.name):
            raise Loosens(new.name, "python", _("add a Python skill"))
        for alias in set(new.aliases) - set(getattr(proposal.old(new.name), "aliases", [])):
            if (taken := proposal.before.definition(alias)) and (taken.internal or new.internal):
                raise Loosens(new.name, "aliases", _("put another skill in the place of an internal one"))
    for source in proposal.sources:
        if "connection" in source.columns:
            raise Loosens(source.name, "mcp", _("connect an MCP server"))
    for domain in proposal.domains:
        if widens(proposal.before.domain(domain.domain).groups, domain.groups):
            raise Loosens(domain.domain, "groups", _("open a domain to more groups"))


class Loosens(PermissionDenied):
    def __init__(self, entry: str, field: str, how: str) -> None:
        self.field = field
        super().__init__(f"{entry}: {field}: " + _("only an administrator may %(how)s.") % {"how": how})
