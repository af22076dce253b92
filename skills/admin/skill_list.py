"""The list of skills, and the routes to the pages around it."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import path
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from unfold.admin import ModelAdmin

from accounts.access import requester
from accounts.roles import Role, has_role
from skills.admin import confirm, editor, history, imports, playground
from skills.audit.counts import Period
from skills.catalogue.availability import credentials_by_name, why_out_of_service
from skills.catalogue.editing import Edit
from skills.catalogue.snapshot import current_catalogue
from skills.models import CatalogueVersion, DailyUsage, RoutingRecord, Skill
from skills.staff.pages import render_staff_page

STATES = {
    "retired": (_("Retired"), Q(retired_at__isnull=False)),
    "missing": (_("Handler missing"), Q(missing=True)),
    "disabled": (_("Disabled"), Q(enabled=False)),
    "draft": (_("Draft"), Q(kind="draft")),
    "trial": (_("On trial"), Q(trial=True)),
    "enabled": (_("Enabled"), Q(enabled=True)),
}


class StateFilter(admin.SimpleListFilter):
    title, parameter_name = _("State"), "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [(name, label) for name, (label, _where) in STATES.items()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Skill]) -> QuerySet[Skill]:
        chosen = queryset.filter(STATES[self.value() or ""][1]) if self.value() in STATES else queryset
        return chosen if self.value() == "retired" else chosen.filter(retired_at=None)


@admin.register(Skill)
class SkillAdmin(ModelAdmin):  # type: ignore[misc]
    list_display = ["name", "domain", "kind", "state", "use", "success", "open_findings"]
    list_filter = ["domain", "level", "kind", StateFilter]
    list_select_related = ["domain"]
    search_fields = ["name", "description", "=origin"]
    actions = ["enable", "disable", "move", "mark_as_reads"]
    show_full_result_count = False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Skill]:
        recent = DailyUsage.objects.filter(Period.of_days(30).count_filter, skill=OuterRef("pk")).values("skill")
        sums = {
            name: Coalesce(Subquery(recent.annotate(sum=Sum(name)).values("sum")), 0)
            for name in ("chosen", "succeeded", "failed")
        }
        return Skill.objects.defer("baseline").annotate(**sums)

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        changelist = super().get_changelist_instance(request)
        skills, credentials = current_catalogue(), credentials_by_name()
        for row in changelist.result_list:
            entry = skills.entries.get(row.name)
            row.out_of_service = entry and why_out_of_service(entry, skills, credentials)
        return changelist

    @admin.display(description=_("State"))
    def state(self, skill: Any) -> str:
        if skill.out_of_service and not skill.missing:
            return format_html('<span title="{}">{}</span>', skill.out_of_service, _("Out of service"))
        applies = (skill.retired_at, skill.missing, not skill.enabled, skill.kind == "draft", skill.trial, True)
        label = next(label for (label, _where), holds in zip(STATES.values(), applies, strict=True) if holds)
        return f"{label} · {_('Clash')}" if skill.clashes else str(label)

    @admin.display(description=_("Use in 30 days"), ordering="chosen")
    def use(self, skill: Any) -> int:
        return int(skill.chosen)

    @admin.display(description=_("Succeeded"))
    def success(self, skill: Any) -> str:
        return f"{skill.succeeded / (skill.succeeded + skill.failed):.0%}" if skill.succeeded + skill.failed else "–"

    def _change_all(self, request: HttpRequest, skills: QuerySet[Skill], **fields: Any) -> HttpResponse:
        edit = Edit(dict.fromkeys(skills.filter(retired_at=None).values_list("name", flat=True), fields))
        return confirm.save_or_preview(request, requester(request), confirm.PendingEdit(edit, "A bulk action"))

    @admin.action(description=_("Enable"), permissions=["change"])
    def enable(self, request: HttpRequest, skills: QuerySet[Skill]) -> HttpResponse:
        return self._change_all(request, skills, enabled=True)

    @admin.action(description=_("Disable"), permissions=["change"])
    def disable(self, request: HttpRequest, skills: QuerySet[Skill]) -> HttpResponse:
        return self._change_all(request, skills, enabled=False)

    @admin.action(description=_("Move to a domain"), permissions=["change"])
    def move(self, request: HttpRequest, skills: QuerySet[Skill]) -> HttpResponse:
        form = forms.Form(request.POST if "domain" in request.POST else None, label_suffix="")
        form.fields["domain"] = forms.ChoiceField(
            label=_("Domain"), choices=[(name, name) for name in current_catalogue().domains]
        )
        if form.is_valid():
            return self._change_all(request, skills, **form.cleaned_data)
        carried = [
            (name, value)
            for name in ("action", "select_across", "_selected_action")
            for value in request.POST.getlist(name)
        ]
        return render_staff_page(
            request, "admin/skills/move.html", str(_("Move to a domain")), form=form, carried=carried
        )

    @admin.action(description=_("Mark as reads, with no approval"), permissions=["loosen"])
    def mark_as_reads(self, request: HttpRequest, skills: QuerySet[Skill]) -> HttpResponse:
        return self._change_all(request, skills.filter(kind__in=["http", "mcp"]), effect="read", approval=False)

    def has_loosen_permission(self, request: HttpRequest) -> bool:
        return has_role(request.user, Role.ADMIN)

    def has_delete_permission(self, request: HttpRequest, obj: Skill | None = None) -> bool:
        return False  # Calls point at it. It can be retired.

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        """Show the list, with warnings about code that didn't load and a model that is failing."""
        if request.method == "GET" and self.has_change_permission(request):
            problems = CatalogueVersion.objects.values_list("problems", flat=True).first() or []
            fault = RoutingRecord.objects.order_by("-created_at").values_list("fault", flat=True).first()
            for problem in problems:
                messages.warning(request, problem)
            if fault:
                messages.warning(request, _("The model failed: %s") % fault.partition(" (")[0])
        return super().changelist_view(request, extra_context)

    def _get_skill_or_404(self, number: str) -> Skill:
        if number.isdecimal() and len(number) < 18 and (row := Skill.objects.filter(pk=number).first()):
            return row
        raise Http404

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        return editor.edit_skill(request, self._get_skill_or_404(object_id) if object_id else None)

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        return history.history(request, self._get_skill_or_404(object_id))

    def get_urls(self) -> list[Any]:
        pages: dict[str, tuple[str, Callable[..., HttpResponse]]] = {
            "playground/": ("playground", playground.playground),
            "import/": ("import", imports.import_file),
            "import/<slug:key>/": ("pick", imports.pick_skills),
            "sources/": ("sources", imports.source_list),
            "export.<str:kind>": ("export", imports.export_catalogue),
            "confirm/<slug:key>/": ("confirm", confirm.confirm),
            "<str:number>/try/": (
                "try",
                lambda request, number: playground.try_skill(request, self._get_skill_or_404(number)),
            ),
        }
        own = [
            path(route, self.admin_site.admin_view(view), name=f"skills_{name}")
            for route, (name, view) in pages.items()
        ]
        return [*own, *super().get_urls()]
