"""The list of changes that were proposed or made from the audit."""

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _

from accounts.roles import Role, has_role
from skills.actions import audits
from skills.audit.pages.remedy import TITLES
from skills.definition import Invalid
from skills.errors import Conflict
from skills.models import AuditAction
from skills.staff_pages import needs, page


@needs(Role.REVIEWER)
def actions(request: HttpRequest, user: User) -> HttpResponse:
    for verb, decide in {"undo": audits.undo, "reject": audits.reject}.items():
        if (number := request.POST.get(verb, "")).isdecimal() and len(number) < 18:
            try:
                decide(user, get_object_or_404(AuditAction, pk=number))
            except (Invalid, Conflict) as error:
                messages.error(request, str(error))
            return redirect("audit-actions")
    listed = Paginator(AuditAction.objects.select_related("proposed_by", "decided_by"), 30).get_page(
        request.GET.get("page")
    )
    states = {"proposed": _("Proposed"), "applied": _("Applied"), "undone": _("Undone"), "rejected": _("Rejected")}
    shown = [
        {"action": one, "title": TITLES[one.kind], "state": states[one.state], "can_undo": audits.can_undo(one)}
        for one in listed
    ]
    return page(
        request, "audit/actions.html", _("Changes"), rows=listed, actions=shown, may_apply=has_role(user, Role.OPERATOR)
    )
