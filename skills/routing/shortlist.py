"""What a model is offered for a message. Its size doesn't depend on the catalogue's."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from weakref import WeakKeyDictionary

from skills.catalogue.snapshot import Entry
from skills.definitions.params import lookup_of
from skills.lib.shorten import clip
from skills.routing import skill_texts
from skills.routing.decisions import Route, decision_for
from skills.routing.router import NEAR_TIE, RouterView

MAX_RECENT = 4
MAX_COMPANIONS = 4
MAX_OFFERED = 120
SEARCH_RESULTS = 6
DIRECTORY_CHARACTERS = 600


@dataclass(frozen=True)
class Shortlist:
    entries: list[Entry]
    """In the order of their names, which keeps the request's start the same from one turn to the next."""
    directory: str
    """Empty if there is nothing more to find."""
    preferred: list[str]
    """On a near tie that priority or level decides: the winner, then the others."""


def build_shortlist(view: RouterView, route: Route, size: int) -> Shortlist:
    if len(view.entries) <= size:
        return shortlist_of(view, view.entries, _preferred(route))
    names = [match.name for match in route.matches]
    # It may answer a question about the message before.
    if route.memory.messages and decision_for(route.whole) != "run":
        names[size // 2 : size // 2] = [
            match.name for match in view.rank([route.memory.messages[0][:1000]])[0].matches[: size // 4]
        ]
    ranked = list(dict.fromkeys(names))[:size]
    recent = list(dict.fromkeys(call.skill for call in route.memory.calls))[:MAX_RECENT]
    chosen = [name for name in dict.fromkeys(ranked + recent) if name in view.entries]
    return shortlist_of(view, chosen + _companions(view, chosen), _preferred(route))


def shortlist_of(view: RouterView, names: Iterable[str], preferred: list[str]) -> Shortlist:
    entries = [view.entries[name] for name in sorted(set(names)) if name in view.entries]
    return Shortlist(entries, _directory(view) if len(entries) < len(view.entries) else "", preferred)


def search(view: RouterView, query: str, domain: str, already: int) -> list[Entry]:
    """A domain that the model got wrong is ignored, which serves it better than finding nothing."""
    narrowed = view.narrowed(lambda entry: entry.definition.domain.casefold() == domain.casefold()) if domain else view
    matches = (narrowed if narrowed.entries else view).rank([query[:1000]])[0].matches
    names = [match.name for match in matches[:SEARCH_RESULTS] if match.score > 0 or (domain and narrowed.entries)]
    return [view.entries[name] for name in names + _companions(view, names)][: max(MAX_OFFERED - already, 0)]


def _companions(view: RouterView, names: Sequence[str]) -> list[str]:
    """The skills that find these skills' arguments, and those that their "when not" points to, best first."""

    def of(entry: Entry) -> Iterator[str]:
        yield from (lookup.skill for rule in entry.definition.properties.values() if (lookup := lookup_of(rule)))
        yield from skill_texts.named_in_when_not(entry.definition)

    found = (view.catalogue.find(other) for name in names for other in of(view.entries[name]))
    fresh = dict.fromkeys(
        entry.name for entry in found if entry and entry.name in view.entries and entry.name not in names
    )
    return list(fresh)[:MAX_COMPANIONS]


def _preferred(route: Route) -> list[str]:
    if not route.whole.matches or route.follow_up:
        return []
    best, *others = route.whole.matches
    beaten = [
        other.name
        for other in others[:3]
        if other.score >= best.score - NEAR_TIE and other.precedence < best.precedence
    ]
    return [best.name, *beaten] if beaten and best.score > 0 else []


_directories: WeakKeyDictionary[RouterView, str] = WeakKeyDictionary()


def _directory(view: RouterView) -> str:
    """The largest domains: with their descriptions if there is room, or else by name."""
    if view not in _directories:
        sizes = Counter(entry.definition.domain for entry in view.entries.values())
        names = sorted(sizes, key=lambda name: (-sizes[name], name))
        lines = [f"- {name}: {clip(view.catalogue.domain(name).description, 80)}".removesuffix(": ") for name in names]
        if len(text := "\n".join(lines)) > DIRECTORY_CHARACTERS:
            shown = [
                name
                for index, name in enumerate(names[:60])
                if len(", ".join(names[: index + 1])) < DIRECTORY_CHARACTERS - 20
            ]
            text = ", ".join(shown) + (f" and {len(names) - len(shown)} more" if len(shown) < len(names) else "")
        _directories[view] = text
    return _directories[view]


def sample_skills(view: RouterView, size: int = 8) -> list[Entry]:
    """A few skills from across the domains, to show a user what can be asked."""
    by_domain: dict[str, list[Entry]] = {}
    for entry in sorted(view.entries.values(), key=lambda entry: -entry.definition.priority):
        by_domain.setdefault(entry.definition.domain, []).append(entry)
    return list(islice(filter(None, chain.from_iterable(zip_longest(*by_domain.values()))), size))
