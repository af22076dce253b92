"""A skill's revisions, and reverting to one."""

from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from accounts.roles import Role
from skills.admin.confirm import PendingEdit, save_or_preview
from skills.catalogue import versions
from skills.catalogue.editing import Edit
from skills.catalogue.merge import Fields, flatten, unflatten
from skills.catalogue.snapshot import current_catalogue
from skills.definitions.definition import Definition
from skills.models import Skill
from skills.staff.pages import field_diffs, render_staff_page, role_required


@role_required(Role.OPERATOR)
def history(request: HttpRequest, user: User, row: Skill) -> HttpResponse:
    if (number := request.POST.get("revert", "")).isdecimal() and len(number) < 9:
        seen = (
            versions.skill_at_version(row.name, request.POST.get("version", ""), current_catalogue()) or row.definition
        )
        fields = _reverted_fields(seen, get_object_or_404(row.revisions, number=number).parsed)
        edit = Edit({row.name: fields}, base_skills={row.name: None if row.retired_at else seen})
        return save_or_preview(request, user, PendingEdit(edit, f"Reverted to #{number}", request.path))
    page = Paginator(row.revisions.select_related("author").order_by("-number"), 20).get_page(request.GET.get("page"))
    earlier = {
        revision.number + 1: revision
        for revision in row.revisions.filter(number__in=[revision_row.number - 1 for revision_row in page])
    }
    revisions = [
        (
            revision_row,
            field_diffs(earlier[revision_row.number].parsed.as_json(), revision_row.parsed.as_json())
            if revision_row.number in earlier
            else [],
        )
        for revision_row in page
    ]
    title = _("History of %(name)s") % {"name": row.name}
    return render_staff_page(request, "admin/skills/history.html", title, row=row, rows=page, revisions=revisions)


def _reverted_fields(current: Definition, old: Definition) -> Fields:
    """Return an old revision's fields, but with the current aliases, and a Python skill's current handler and types."""
    fields = old.as_json() | {"aliases": current.aliases}
    if not current.python:
        return fields
    now = flatten(current.as_json())
    return unflatten(now | flatten(fields) | {name: now[name] for name in ("handler", "parameters")})
