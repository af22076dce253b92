"""The skill editor. Whatever goes wrong, what was typed stays in the form."""

import json
from contextlib import suppress
from dataclasses import asdict
from graphlib import CycleError
from typing import Any

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from accounts.roles import Role
from skills.actions import catalogue as actions
from skills.admin.forms import SkillForm, form_values
from skills.catalogue import merge, versions
from skills.catalogue.availability import credentials_by_name, why_out_of_service
from skills.catalogue.editing import Edit
from skills.catalogue.loosening import NeedsAdministrator
from skills.catalogue.snapshot import current_catalogue
from skills.definitions import flow_check, flow_plan
from skills.definitions.definition import Definition, Invalid, parse_record
from skills.definitions.params import humanize
from skills.evaluation import suggestions
from skills.evaluation.lint import lint
from skills.evaluation.model_preview import model_preview
from skills.lib.errors import Conflict
from skills.lib.storable import dumps
from skills.llm import client, tools
from skills.llm.messages import ModelError
from skills.models import Assistant, Skill
from skills.staff.pages import as_text, render_staff_page, role_required
from skills.staff.previews import consent_from, preview_context, report_saved, wants_to_save

NOT_IN_CATALOGUE = "none"


@role_required(Role.OPERATOR)
def edit(request: HttpRequest, user: User, row: Skill | None) -> HttpResponse:
    editor = Editor(request, user, row)
    if request.method == "POST" and editor.form.is_valid():
        try:
            if response := editor.handle(request.POST.get("do", "reset" if "reset" in request.POST else "preview")):
                return response
        except Invalid as error:
            editor.form.show(error)
        except NeedsAdministrator as error:
            editor.form.add_error(error.field if error.field in editor.form.fields else None, str(error))
        except actions.NeedsConsent as refusal:
            editor.context |= preview_context(request, refusal.preview)
        except (Conflict, ModelError) as error:
            editor.form.add_error(None, str(error))
    return editor.page()


class Editor:
    def __init__(self, request: HttpRequest, user: User, row: Skill | None) -> None:
        self.request, self.user, self.row, self.skills = request, user, row, current_catalogue()
        self.base = self._base()
        self.version = self.base.version if self.base else NOT_IN_CATALOGUE
        self.shown = self.base or (row.definition if row else Definition.blank().model_copy(update={"trial": True}))
        self.form = SkillForm(request.POST or None, self.shown, self.skills, is_new=row is None, version=self.version)
        self.context: dict[str, Any] = {}

    def _base(self) -> Definition | None:
        """The definition that the operator began from. None for a skill that was new or retired at the time."""
        version = self.request.POST.get("version", "")
        if self.row is None or version == NOT_IN_CATALOGUE:
            return None
        opened = versions.skill_at_version(self.row.name, version, self.skills) if version else None
        return opened or (None if self.row.retired_at else self.row.definition)

    def handle(self, wish: str) -> HttpResponse | None:
        name = self.form.cleaned_data["name"]
        self.shown = parse_record(Definition, self.shown.as_json() | {"name": name} | self.form.definition_fields())
        # The very same skill is there if the form was sent twice.
        if self.row is None and self.skills.definition(name) not in (None, self.shown):
            raise Invalid({"name": _("A skill has this name already.")})
        if wish == "inspect":
            return None
        if wish == "reset":
            self._reset(self.request.POST["reset"])
        elif wish in ("suggest_description", "suggest_cases"):
            self._retype(getattr(suggestions, wish)(self.shown))
            self.context["model_written"] = True
        change, consent = Edit({name: self.shown.as_json()}, base_skills={name: self.base}), consent_from(self.request)
        if wants_to_save(self.request):
            reason = self.form.cleaned_data["reason"] + (
                " (model-written)" if "model_written" in self.request.POST else ""
            )
            report_saved(self.request, actions.save_previewed(self.user, change, reason, consent))
            return redirect("admin:skills_skill_change", Skill.objects.get(name=name).pk)
        found = actions.preview(self.user, change, consent.keep_saved)
        self.context |= preview_context(self.request, found)
        if wish == "model":
            self.context["on_model"] = model_preview(found.proposal, Assistant.current().persona)
        return None

    def _retype(self, definition: Definition) -> None:
        self.shown = definition
        kept = {"version": self.version, "reason": self.form.cleaned_data["reason"]}
        self.form = SkillForm(form_values(definition) | kept, definition, self.skills, is_new=self.row is None)
        self.form.is_valid()

    def _reset(self, field: str) -> None:
        if self.row and self.row.baseline:
            source = merge.flatten(Definition.from_stored(self.row.baseline).as_json())
            self._retype(
                parse_record(
                    Definition, merge.unflatten(merge.flatten(self.shown.as_json()) | {field: source.get(field)})
                )
            )

    def _departures(self) -> list[dict[str, Any]]:
        if not (self.row and self.row.baseline):
            return []
        found = merge.differences(Definition.from_stored(self.row.baseline).as_json(), self.shown.as_json())
        return [
            {"field": name, "code": as_text(theirs), "clash": name in self.row.clashes}
            for name, (theirs, _ours) in found.items()
        ]

    def _stages(self) -> list[list[str]]:
        with suppress(CycleError, ValueError, Invalid):
            flow_check.check_flow(self.shown, self.skills.changed([self.shown]).definition)
            return flow_plan.parallel_stages(flow_check.flow_dependencies(self.shown, self.skills.definition))
        return []

    def page(self) -> HttpResponse:
        seen, entry = asdict(tools.tool(self.shown)), self.row and self.skills.entries.get(self.row.name)
        context = self.context | {
            "form": self.form,
            "row": self.row,
            "out_of_service": entry and why_out_of_service(entry, self.skills, credentials_by_name()),
            "advice": lint(self.shown, self.skills) if self.shown.name else [],
            "seen": seen,
            "seen_parameters": json.dumps(seen["parameters"], ensure_ascii=False, indent=1),
            "size": len(dumps(seen)),
            "stages": self._stages(),
            "departures": self._departures(),
            "has_model": client.is_configured(),
            "types_are_fixed": bool(self.shown.python),
        }
        if self.request.POST.get("do") == "inspect":
            return render(self.request, "admin/skills/inspection.html", context)
        title = humanize(self.row.name) if self.row else _("New skill")
        return render_staff_page(self.request, "admin/skills/editor.html", title, **context)
