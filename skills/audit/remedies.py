"""What can be done about a finding, each as an edit of the catalogue. Pure."""

from collections.abc import Callable
from typing import Any

from django.utils.translation import gettext as _

from skills.audit.merge_rules import why_not_mergeable
from skills.catalogue.editing import Edit, RoutingGoal
from skills.catalogue.snapshot import Catalogue
from skills.definitions import editable_text
from skills.definitions.definition import Definition, Invalid

Given = dict[str, str]


def _skill(catalogue: Catalogue, given: Given, key: str = "skill") -> Definition:
    if entry := catalogue.entries.get(given.get(key, "")):
        return entry.definition
    raise Invalid({key: _("There is no skill named %(name)s.") % {"name": given.get(key, "")}})


def _pair(catalogue: Catalogue, given: Given) -> tuple[Definition, Definition]:
    skill, other = _skill(catalogue, given), _skill(catalogue, given, "other")
    if skill is other:
        raise Invalid({"other": _("Choose two different skills.")})
    return skill, other


def disable(catalogue: Catalogue, given: Given) -> Edit:
    return Edit({_skill(catalogue, given).name: {"enabled": False}})


def retire(catalogue: Catalogue, given: Given) -> Edit:
    return Edit(retire=[_skill(catalogue, given).name])


def merge(catalogue: Catalogue, given: Given) -> Edit:
    """The other skill takes its examples and cases, and answers to its name."""
    skill, other = _pair(catalogue, given)
    if reason := why_not_mergeable(catalogue.entries[skill.name], catalogue.entries[other.name], catalogue):
        raise Invalid({"": reason})
    moved = [
        case.as_json() | {"skills": [other.name if name == skill.name else name for name in case.skills]}
        for case in skill.cases
    ]
    own = [case.as_json() for case in other.cases]
    fields: dict[str, Any] = {
        "examples": list(dict.fromkeys(other.examples + skill.examples)),
        "cases": own + [case for case in moved if case not in own],
        "aliases": [*other.aliases, skill.name, *skill.aliases],
    }
    return Edit({other.name: fields}, retire=[skill.name])


def separate(catalogue: Catalogue, given: Given) -> Edit:
    pair = zip(_pair(catalogue, given), (given.get("skill_when_not", ""), given.get("other_when_not", "")), strict=True)
    return Edit({skill.name: {"when_not": f"{skill.when_not}\n{text}"} for skill, text in pair})


def draft(catalogue: Catalogue, given: Given) -> Edit:
    if catalogue.find(name := given.get("name", "")):
        raise Invalid({"name": _("A skill has this name already.")})
    return Edit(
        {
            name: {
                "description": given.get("description") or None,
                "examples": editable_text.from_lines(given.get("messages", "")),
            }
        }
    )


def example(catalogue: Catalogue, given: Given) -> Edit:
    skill = _skill(catalogue, given)
    goal = RoutingGoal(given.get("message", "").strip(), skill.name)
    return Edit({skill.name: {"examples": list(dict.fromkeys([*skill.examples, goal.message]))}}, goals=[goal])


def case(catalogue: Catalogue, given: Given) -> Edit:
    skill = _skill(catalogue, given)
    added = {
        "message": given.get("message", ""),
        "skills": [] if given.get("out_of_scope") else [skill.name],
        "history": editable_text.from_lines(given.get("history", "")),
    }
    others = [
        old.as_json() for old in skill.cases if (old.message, old.history) != (added["message"], added["history"])
    ]
    return Edit({skill.name: {"cases": [*others, added]}})


REMEDIES: dict[str, Callable[[Catalogue, Given], Edit]] = {
    make.__name__: make for make in (disable, retire, merge, separate, draft, example, case)
}


def remedy(kind: str, catalogue: Catalogue, given: Given) -> Edit:
    """The edit for a remedy, beginning from this catalogue. Raises Invalid."""
    return REMEDIES[kind](catalogue, given).based_on(catalogue)
