"""The routes that read and edit the catalogue, and that ask the router."""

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
from skills.api.base import AuthenticatedView, ListView, api_schema
from skills.catalogue import access, versions
from skills.catalogue.editing import Edit
from skills.catalogue.snapshot import Catalogue, Entry, current_catalogue
from skills.definitions.definition import DEFAULT_DOMAIN, Case, Invalid
from skills.definitions.params import active_language, humanize, in_language
from skills.routing import explain, router
from skills.routing.router import current_router

USER_VISIBLE_FIELDS = ("name", "title", "description", "domain", "parameters")


class SkillSerializer(serializers.Serializer[Any]):
    """Operators also get every field of the catalogue file."""

    name = serializers.CharField()
    title = serializers.JSONField()
    label = serializers.CharField(help_text="The title in the request's language.")  # type: ignore[assignment]
    description = serializers.CharField()
    domain = serializers.CharField()
    parameters = serializers.DictField()


class DomainSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    title = serializers.CharField()


class SkillFilterSerializer(serializers.Serializer[Any]):
    q = serializers.CharField(required=False, allow_blank=True, max_length=200, help_text="Words to search for.")
    usable = serializers.BooleanField(default=False, help_text="For operators: only the skills that they can run.")


class ChangesSerializer(serializers.Serializer[Any]):
    """The options of an edit. The body may also have any fields of a catalogue entry."""

    force = serializers.BooleanField(default=False, help_text="Save even if a passing case would break.")
    reason = serializers.CharField(default="", allow_blank=True, max_length=1000)
    version = serializers.CharField(
        required=False, max_length=20, help_text="The version that the changes began from. Later edits are merged in."
    )


class RouteRequestSerializer(serializers.Serializer[Any]):
    message = serializers.CharField(max_length=20_000)
    limit = serializers.IntegerField(min_value=1, max_value=100, default=12)
    history = serializers.ListField(child=serializers.CharField(max_length=20_000), max_length=20, default=list)


class RouteSerializer(serializers.Serializer[Any]):
    mode = serializers.ChoiceField(["semantic", "lexical"])
    decision = serializers.ChoiceField(["run", "choose", "none"])
    skills = serializers.ListField(child=serializers.DictField())
    arguments = serializers.DictField()


class CatalogueView(AuthenticatedView):
    def serialize(self, entry: Entry, skills: Catalogue) -> dict[str, Any]:
        fields = entry.definition.as_json() | {"parameters": entry.definition.parameters}
        if has_role(self.user, Role.OPERATOR):
            fields |= {
                "kind": entry.definition.kind,
                "missing": entry.missing,
                "version": entry.definition.version,
                "effect": "write" if skills.writes(entry) else "read",
            }
        else:
            fields = {name: fields[name] for name in USER_VISIBLE_FIELDS}
        return fields | {"label": entry.title(active_language())}

    def get_entry(self, name: str, skills: Catalogue) -> Entry:
        if not has_role(self.user, Role.OPERATOR):
            return access.usable_skill(self.user, name, skills)
        if entry := skills.find(name):
            return entry
        raise Http404

    def requested_edit(self, name: str) -> Edit:
        requester(self.request, Role.OPERATOR)
        fields = {key: value for key, value in dict(self.request.data).items() if key not in ChangesSerializer().fields}
        skills = current_catalogue()
        name = self.get_entry(name, skills).name
        if not (version := self.validated_body(ChangesSerializer).get("version")):
            return Edit({name: fields})
        if not (base := versions.skill_at_version(name, version, skills)):
            raise Invalid({"version": _("this skill has never had that version")})
        return Edit({name: fields}, base_skills={name: base})


class SkillListView(CatalogueView, ListView):
    @api_schema({200: SkillSerializer(many=True)}, query=SkillFilterSerializer, name="skills_list")
    def get(self, request: Request) -> Response:
        params, ranker = self.validated_query(SkillFilterSerializer), current_router()
        everything = has_role(self.user, Role.OPERATOR) and not params["usable"]
        view = (
            router.RouterView(ranker, lambda entry: True) if everything else ranker.view(access.Audience.of(self.user))
        )
        entries = explain.search_for_list(view, params["q"]) if params.get("q") else list(view.entries.values())
        return self.paginated_response(entries, lambda entry: self.serialize(entry, view.catalogue))


class SkillDetailView(CatalogueView):
    @api_schema({200: SkillSerializer})
    def get(self, request: Request, name: str) -> Response:
        skills = current_catalogue()
        return Response(self.serialize(self.get_entry(name, skills), skills))

    @api_schema({200: SkillSerializer}, ChangesSerializer)
    def patch(self, request: Request, name: str) -> Response:
        edit, options = self.requested_edit(name), self.validated_body(ChangesSerializer)
        preview = editing.save_previewed(self.user, edit, options["reason"], editing.Consent(options["force"]))
        skills = current_catalogue()
        return Response(self.serialize(self.get_entry(name, skills), skills) | {"preview": preview.as_json()})


class PreviewSerializer(serializers.Serializer[Any]):
    broken = serializers.ListField(child=serializers.DictField())
    fixed = serializers.ListField(child=serializers.DictField())
    moved = serializers.ListField(child=serializers.DictField())
    unsure = serializers.ListField(child=serializers.DictField())
    lost = serializers.ListField(child=serializers.DictField())
    gained = serializers.ListField(child=serializers.DictField())
    warnings = serializers.ListField(child=serializers.CharField())
    clashes = serializers.ListField(child=serializers.DictField())
    checked = serializers.DictField()


class PreviewView(CatalogueView):
    @api_schema({200: PreviewSerializer}, ChangesSerializer)
    def post(self, request: Request, name: str) -> Response:
        edit = self.requested_edit(name)
        return Response(editing.preview(self.user, edit).as_json())


class DomainListView(ListView):
    @api_schema({200: DomainSerializer(many=True)}, name="domains_retrieve")
    def get(self, request: Request) -> Response:
        """The domains in which the user has a skill to use."""
        view = current_router().view(access.Audience.of(self.user))
        domains = [
            view.catalogue.domain(name) for name in sorted({entry.definition.domain for entry in view.entries.values()})
        ]
        language = active_language()
        return self.paginated_response(
            domains,
            lambda definition: {
                "name": definition.domain,
                "title": in_language(definition.title, language)
                or (_("General") if definition.domain == DEFAULT_DOMAIN else humanize(definition.domain)),
            },
        )


class RouteMessageView(AuthenticatedView):
    role = Role.OPERATOR

    @api_schema({200: RouteSerializer}, RouteRequestSerializer)
    def post(self, request: Request) -> Response:
        body = self.validated_body(RouteRequestSerializer)
        case = Case(message=body["message"], skills=[], history=body["history"], now=timezone.localtime())
        return Response(explain.explain(explain.view_for(self.user), case, body["limit"]))
