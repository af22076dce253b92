"""The skill editor. Whatever goes wrong, what was typed stays in the form."""

import json
from contextlib import suppress
from dataclasses import asdict
from graphlib import CycleError
from typing import Any

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from accounts.roles import Role
from skills import catalogue, merge, suggestions
from skills.actions import catalogue as actions
from skills.admin.forms import SkillForm, as_typed
from skills.cases.model_preview import model_preview
from skills.definition import Definition, Invalid, parse
from skills.editing import Edit, Loosens
from skills.errors import Conflict
from skills.flows import check, plan
from skills.lint import lint
from skills.llm import client, tools
from skills.llm.messages import ModelError
from skills.models import Assistant, Revision, Skill
from skills.params import readable
from skills.staff_pages import as_text, field_diffs, needs, page
from skills.storable import dumps


@needs(Role.OPERATOR)
def edit(request: HttpRequest, user: User, row: Skill | None) -> HttpResponse:
    editor = Editor(request, user, row)
    if request.method == "POST" and editor.form.is_valid():
        try:
            if response := editor.handle(request.POST.get("do", "reset" if "reset" in request.POST else "preview")):
                return response
        except Invalid as error:
            editor.form.show(error)
        except Loosens as error:
            editor.form.add_error(error.field if error.field in editor.form.fields else None, str(error))
        except actions.WouldBreak as error:
            editor.context["preview"] = error.preview
        except (Conflict, ModelError) as error:
            editor.form.add_error(None, str(error))
    return editor.page()


class Editor:
    def __init__(self, request: HttpRequest, user: User, row: Skill | None) -> None:
        self.request, self.user, self.row, self.skills = request, user, row, catalogue.current()
        self.opened = self._opened_revision()
        self.shown = self.opened.parsed if self.opened else Definition.blank().model_copy(update={"trial": True})
        self.form = SkillForm(request.POST or None, self.shown, self.skills, revision=self.opened and self.opened.pk)
        self.context: dict[str, Any] = {}

    def _opened_revision(self) -> Revision | None:
        """The one that the operator began from, which may no longer be the latest."""
        if self.row is None:
            return None
        with suppress(ValidationError):
            return (
                self.row.revisions.filter(pk=self.request.POST.get("revision") or self.row.revision_id).first()
                or self.row.revision
            )
        return self.row.revision

    def handle(self, wish: str) -> HttpResponse | None:
        name = self.row.name if self.row else self.form.cleaned_data["name"]
        if self.row is None and self.skills.find(name):
            raise Invalid({"name": _("A skill has this name already.")})
        self.shown = parse(Definition, self.shown.as_json() | {"name": name} | self.form.definition_fields())
        if wish == "inspect":
            return None
        if self.row and self.opened and self.opened != self.row.revision:
            self._catch_up(self.opened, self.row.revision)
            return None
        if wish == "reset":
            self._reset(self.request.POST["reset"])
        elif wish in ("suggest_description", "suggest_cases"):
            self._retype(getattr(suggestions, wish)(self.shown))
            self.context["model_written"] = True
        change = Edit({name: self.shown.as_json()}, based_on={name: self.opened.pk} if self.opened else {})
        if wish in ("save", "force"):
            written = " (model-written)" if self.request.POST.get("model_written") else ""
            actions.save_checked(self.user, change, self.form.cleaned_data["reason"] + written, force=wish == "force")
            messages.success(self.request, _("Saved. The next message uses it."))
            return redirect("admin:skills_skill_change", Skill.objects.get(name=name).pk)
        self.context["preview"] = actions.preview(self.user, change)
        if wish == "model":
            self.context["on_model"] = model_preview(actions.propose(self.user, change), Assistant.current().persona)
        return None

    def _retype(self, definition: Definition) -> None:
        self.shown = definition
        kept = {"revision": self.opened and self.opened.pk, "reason": self.form.cleaned_data["reason"]}
        self.form = SkillForm(as_typed(definition) | kept, definition, self.skills)
        self.form.is_valid()

    def _catch_up(self, opened: Revision, latest: Revision) -> None:
        """Someone else saved first. Their changes are merged in. Where both changed a field, both texts show."""
        self.opened = latest
        self._retype(
            parse(
                Definition, merge.merge(opened.parsed.as_json(), latest.parsed.as_json(), self.shown.as_json()).fields
            )
        )
        self.context["overtaken"] = {
            "by": latest.author,
            "diffs": field_diffs(opened.parsed.as_json(), latest.parsed.as_json()),
        }

    def _reset(self, field: str) -> None:
        if self.row and self.row.baseline:
            source = merge.flatten(Definition.stored(self.row.baseline).as_json())
            self._retype(
                parse(Definition, merge.unflatten(merge.flatten(self.shown.as_json()) | {field: source.get(field)}))
            )

    def _departures(self) -> list[dict[str, Any]]:
        if not (self.row and self.row.baseline):
            return []
        found = merge.differences(Definition.stored(self.row.baseline).as_json(), self.shown.as_json())
        return [
            {"field": name, "code": as_text(theirs), "clash": name in self.row.clashes}
            for name, (theirs, _ours) in found.items()
        ]

    def _stages(self) -> list[list[str]]:
        with suppress(CycleError, ValueError, Invalid):
            check.check_flow(self.shown, self.skills.changed([self.shown]).definition)
            return plan.stages(check.dependencies(self.shown, self.skills.definition))
        return []

    def page(self) -> HttpResponse:
        seen = asdict(tools.tool(self.shown))
        context = self.context | {
            "form": self.form,
            "row": self.row,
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
        title = readable(self.row.name) if self.row else _("New skill")
        return page(self.request, "admin/skills/editor.html", title, **context)
