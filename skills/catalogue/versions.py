"""Finds the definition that a version names, for a form, request or file that says what it started from."""

from skills.catalogue.merge import flatten
from skills.catalogue.rebasing import Clash
from skills.catalogue.snapshot import Catalogue
from skills.definitions.definition import Definition, DomainDefinition
from skills.models import Domain, Revision


def skill_at_version(name: str, version: str, catalogue: Catalogue) -> Definition | None:
    """Return a skill's definition at a version, or None if this installation has never had that version."""
    entry = catalogue.entries.get(name)
    if entry and entry.definition.version == version:
        return entry.definition
    revisions = Revision.objects.filter(skill__name=name).only("definition").order_by("-number")
    return next((revision.parsed for revision in revisions if revision.parsed.version == version), None)


def domain_at_version(name: str, version: str) -> DomainDefinition | None:
    """Return a domain's definition at a version, or None if this installation has never had that version."""
    domain = Domain.objects.filter(name=name).first()
    known = [domain.definition, *(DomainDefinition(**fields) for fields in domain.history)] if domain else []
    return next((definition for definition in known if definition.version == version), None)


def revision_that_saved(clash: Clash) -> Revision | None:
    """Return the revision that gave a clash its saved value. A change of a domain and a retirement have none."""
    revisions = Revision.objects.filter(skill__name=clash.name).select_related("author").order_by("-number")
    if clash.field == "retired":
        return None if clash.saved else revisions.first()
    found = None
    for revision in revisions.iterator(20):
        if flatten(revision.parsed.as_json()).get(clash.field) != clash.saved:
            break
        found = revision
    return found
