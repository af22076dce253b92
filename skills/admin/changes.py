"""Changes from outside the editor: bulk actions, reverts and imports. Each is shown before it breaks anything."""

import secrets
from typing import Any

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.cache import cache
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _

from accounts.roles import Role
from skills.actions import catalogue as actions
from skills.definition import Invalid
from skills.editing import Edit, Loosens
from skills.errors import Conflict
from skills.merge import flatten, unflatten
from skills.models import Skill
from skills.staff_pages import field_diffs, needs, page, proposal_diffs

LIST = "admin:skills_skill_changelist"
KEPT_SECONDS = 3600


def save_or_ask(
    request: HttpRequest, user: User, edit: Edit, reason: str, *, force: bool = False, then: str = LIST
) -> HttpResponse:
    try:
        saved = actions.save_checked(user, edit, reason, force)
    except actions.WouldBreak:
        return ask(user, edit, reason)
    except (Invalid, Loosens, Conflict) as error:
        messages.error(request, str(error))
    else:
        messages.success(request, _("Saved. The next message uses it.") if saved else _("Nothing changes."))
    return redirect(then)


def ask(user: User, edit: Edit, reason: str) -> HttpResponse:
    key = secrets.token_hex(16)
    cache.set(f"edit:{user.pk}:{key}", (edit, reason), KEPT_SECONDS)
    return redirect("admin:skills_confirm", key)


@needs(Role.OPERATOR)
def confirm(request: HttpRequest, user: User, key: str) -> HttpResponse:
    if not (kept := cache.get(f"edit:{user.pk}:{key}")):
        raise Http404
    edit, reason = kept
    if request.method == "POST":
        return save_or_ask(request, user, edit, reason, force=request.POST.get("do") == "force")
    try:
        proposal = actions.propose(user, edit)
        context = {
            "changes": proposal_diffs(proposal),
            "count": len(proposal.skills),
            "has_effect": bool(proposal),
            "preview": actions.preview(user, edit),
        }
    except (Invalid, Loosens, Conflict) as error:
        messages.error(request, str(error))
        return redirect(LIST)
    return page(request, "admin/skills/confirm.html", _("Check before saving"), **context)


@needs(Role.OPERATOR)
def history(request: HttpRequest, user: User, row: Skill) -> HttpResponse:
    if (number := request.POST.get("revert", "")).isdecimal() and len(number) < 9:
        old = get_object_or_404(row.revisions, number=number).parsed.as_json()
        if row.definition.python:  # Its code has moved on, and only the wording can go back.
            old = _wording_of(old, row.definition.as_json())
        return save_or_ask(request, user, Edit({row.name: old}), f"Reverted to #{number}", then=request.path)
    listed = Paginator(row.revisions.select_related("author").order_by("-number"), 20).get_page(request.GET.get("page"))
    earlier = {
        revision.number + 1: revision
        for revision in row.revisions.filter(number__in=[one.number - 1 for one in listed])
    }
    revisions = [
        (one, field_diffs(earlier[one.number].parsed.as_json(), one.parsed.as_json()) if one.number in earlier else [])
        for one in listed
    ]
    return page(
        request,
        "admin/skills/history.html",
        _("History of %(name)s") % {"name": row.name},
        row=row,
        rows=listed,
        revisions=revisions,
    )


def _wording_of(old: dict[str, Any], current: dict[str, Any]) -> dict[str, Any]:
    fixed = {name: value for name, value in flatten(current).items() if name in ("handler", "parameters")}
    return unflatten(flatten(current) | flatten(old) | fixed)
