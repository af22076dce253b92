"""Reading the catalogue, and asking the router."""

from typing import Any

from django.http import Http404
from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import requester
from accounts.roles import Role, has_role
from skills.actions import catalogue as editing
from skills.api.protocol import ListView, View, documented
from skills.catalogue import access, snapshot, versions
from skills.catalogue.editing import Edit
from skills.catalogue.snapshot import Catalogue, Entry
from skills.definitions.definition import Case, Invalid
from skills.definitions.params import active_language, in_language, readable
from skills.routing import explain, router

OPEN_FIELDS = ("name", "title", "description", "domain", "parameters")


class SkillShape(serializers.Serializer[Any]):
    """Operators also get every field of the catalogue file."""

    name = serializers.CharField()
    title = serializers.JSONField()
    label = serializers.CharField(help_text="The title in the request's language.")  # type: ignore[assignment]
    description = serializers.CharField()
    domain = serializers.CharField()
    parameters = serializers.DictField()


class DomainShape(serializers.Serializer[Any]):
    name = serializers.CharField()
    title = serializers.CharField()


class SkillFilter(serializers.Serializer[Any]):
    q = serializers.CharField(required=False, allow_blank=True, max_length=200, help_text="Words to search for.")
    usable = serializers.BooleanField(default=False, help_text="For operators: only the skills that they can run.")


class Changes(serializers.Serializer[Any]):
    """Any fields of a catalogue entry, and these."""

    force = serializers.BooleanField(default=False, help_text="Save even if a passing case would break.")
    reason = serializers.CharField(default="", allow_blank=True, max_length=1000)
    version = serializers.CharField(
        required=False, max_length=20, help_text="The version that the changes began from. Later edits are merged in."
    )


class RouteRequest(serializers.Serializer[Any]):
    message = serializers.CharField(max_length=20_000)
    limit = serializers.IntegerField(min_value=1, max_value=100, default=12)
    history = serializers.ListField(child=serializers.CharField(max_length=20_000), max_length=20, default=list)


class RouteShape(serializers.Serializer[Any]):
    mode = serializers.ChoiceField(["semantic", "lexical"])
    decision = serializers.ChoiceField(["run", "choose", "none"])
    skills = serializers.ListField(child=serializers.DictField())
    arguments = serializers.DictField()


class CatalogueView(View):
    def show(self, entry: Entry, skills: Catalogue) -> dict[str, Any]:
        fields = entry.definition.as_json() | {"parameters": entry.definition.parameters}
        if has_role(self.user, Role.OPERATOR):
            fields |= {
                "kind": entry.definition.kind,
                "missing": entry.missing,
                "version": entry.definition.version,
                "effect": "write" if skills.writes(entry) else "read",
            }
        else:
            fields = {name: fields[name] for name in OPEN_FIELDS}
        return fields | {"label": entry.title(active_language())}

    def find(self, name: str, skills: Catalogue) -> Entry:
        if not has_role(self.user, Role.OPERATOR):
            return access.usable_skill(self.user, name, skills)
        if entry := skills.find(name):
            return entry
        raise Http404

    def edit(self, name: str) -> Edit:
        requester(self.request, Role.OPERATOR)
        fields = {key: value for key, value in dict(self.request.data).items() if key not in Changes().fields}
        skills = snapshot.current()
        name = self.find(name, skills).name
        if not (version := self.body(Changes).get("version")):
            return Edit({name: fields})
        if not (base := versions.skill_at(name, version, skills)):
            raise Invalid({"version": _("this skill has never had that version")})
        return Edit({name: fields}, base_skills={name: base})


class Skills(CatalogueView, ListView):
    @documented({200: SkillShape(many=True)}, query=SkillFilter, name="skills_list")
    def get(self, request: Request) -> Response:
        wanted, ranker = self.query(SkillFilter), router.current()
        everything = has_role(self.user, Role.OPERATOR) and not wanted["usable"]
        view = router.View(ranker, lambda entry: True) if everything else ranker.view(access.Audience.of(self.user))
        entries = explain.search(view, wanted["q"]) if wanted.get("q") else list(view.entries.values())
        return self.page(entries, lambda entry: self.show(entry, view.catalogue))


class OneSkill(CatalogueView):
    @documented({200: SkillShape})
    def get(self, request: Request, name: str) -> Response:
        skills = snapshot.current()
        return Response(self.show(self.find(name, skills), skills))

    @documented({200: SkillShape}, Changes)
    def patch(self, request: Request, name: str) -> Response:
        edit, options = self.edit(name), self.body(Changes)
        found = editing.save_previewed(self.user, edit, options["reason"], editing.Consent(options["force"]))
        skills = snapshot.current()
        return Response(self.show(self.find(name, skills), skills) | {"preview": found.as_json()})


class PreviewShape(serializers.Serializer[Any]):
    broken = serializers.ListField(child=serializers.DictField())
    fixed = serializers.ListField(child=serializers.DictField())
    moved = serializers.ListField(child=serializers.DictField())
    lost = serializers.ListField(child=serializers.DictField())
    gained = serializers.ListField(child=serializers.DictField())
    warnings = serializers.ListField(child=serializers.CharField())
    clashes = serializers.ListField(child=serializers.DictField())
    checked = serializers.DictField()


class Preview(CatalogueView):
    @documented({200: PreviewShape}, Changes)
    def post(self, request: Request, name: str) -> Response:
        edit = self.edit(name)
        return Response(editing.preview(self.user, edit).as_json())


class Domains(ListView):
    @documented({200: DomainShape(many=True)}, name="domains_retrieve")
    def get(self, request: Request) -> Response:
        """The domains in which the user has a skill to use."""
        view = router.current().view(access.Audience.of(self.user))
        domains = [
            view.catalogue.domain(name) for name in sorted({entry.definition.domain for entry in view.entries.values()})
        ]
        language = active_language()
        return self.page(
            domains,
            lambda found: {"name": found.domain, "title": in_language(found.title, language) or readable(found.domain)},
        )


class RouteMessage(View):
    role = Role.OPERATOR

    @documented({200: RouteShape}, RouteRequest)
    def post(self, request: Request) -> Response:
        asked = self.body(RouteRequest)
        case = Case(message=asked["message"], skills=[], history=asked["history"], now=timezone.localtime())
        return Response(explain.explain(explain.view_for(self.user), case, asked["limit"]))
