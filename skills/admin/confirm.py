"""The page that previews and saves a change from outside the editor: a bulk action, revert, import or new case."""

import secrets
from dataclasses import dataclass

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, resolve_url
from django.utils.translation import gettext as _

from accounts.roles import Role
from skills.actions import catalogue as actions
from skills.catalogue.editing import Edit
from skills.catalogue.loosening import NeedsAdministrator
from skills.catalogue.snapshot import current_catalogue
from skills.definitions.definition import Invalid
from skills.lib.errors import Conflict
from skills.staff.pages import render_staff_page, role_required
from skills.staff.previews import consent_from, preview_context, report_saved

SKILL_LIST_ROUTE = "admin:skills_skill_changelist"
PENDING_SECONDS = 3600


@dataclass(frozen=True)
class PendingEdit:
    edit: Edit
    reason: str
    back: str = SKILL_LIST_ROUTE
    """The page to return to."""


def save_or_preview(request: HttpRequest, user: User, pending: PendingEdit) -> HttpResponse:
    """Save at once if the preview finds nothing of concern, and otherwise show it."""
    try:
        report_saved(request, actions.save_previewed(user, pending.edit, pending.reason, consent_from(request)))
    except actions.NeedsConsent:
        return redirect_to_preview(user, pending)
    except (Invalid, NeedsAdministrator, Conflict) as error:
        messages.error(request, str(error))
    return redirect(pending.back)


def redirect_to_preview(user: User, pending: PendingEdit) -> HttpResponse:
    """Cache the edit with the versions that it started from, and redirect to its preview."""
    key = secrets.token_hex(16)
    kept = PendingEdit(pending.edit.based_on(current_catalogue()), pending.reason, pending.back)
    cache.set(f"edit:{user.pk}:{key}", kept, PENDING_SECONDS)
    return redirect("admin:skills_confirm", key)


def redirect_as_expired(request: HttpRequest) -> HttpResponse:
    messages.error(request, _("That page has expired, and nothing was saved from it. Please begin again."))
    return redirect(SKILL_LIST_ROUTE)


@role_required(Role.OPERATOR)
def confirm(request: HttpRequest, user: User, key: str) -> HttpResponse:
    if not isinstance(pending := cache.get(f"edit:{user.pk}:{key}"), PendingEdit):
        return redirect_as_expired(request)
    try:
        if request.method == "POST":
            report_saved(request, actions.save_previewed(user, pending.edit, pending.reason, consent_from(request)))
            return redirect(pending.back)
        preview = actions.preview(user, pending.edit)
    except actions.NeedsConsent as refusal:
        preview = refusal.preview
    except (Invalid, NeedsAdministrator, Conflict) as error:
        messages.error(request, str(error))
        return redirect(pending.back)
    context = preview_context(request, preview) | {"back": resolve_url(pending.back)}
    return render_staff_page(request, "admin/skills/confirm.html", _("Check before saving"), **context)
