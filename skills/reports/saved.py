"""The page on which audits are saved and compared."""

from typing import Any

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from accounts.roles import Role
from skills.audit import comparison, report
from skills.audit.counts import Period
from skills.definitions.definition import Invalid
from skills.lib.storable import storable_text
from skills.models import SavedAudit
from skills.reports import titles
from skills.staff.pages import render_staff_page, role_required

MAX_FINDINGS_SHOWN = 300


@role_required(Role.REVIEWER)
def saved_audits(request: HttpRequest, user: User) -> HttpResponse:
    context: dict[str, Any] = {"audits": SavedAudit.objects.only("label", "created_at")[:200]}
    try:
        if request.method == "POST":
            found = report.run_audit(user, Period.of_days(report.DEFAULT_DAYS))
            label = comparison.save_audit(storable_text(request.POST.get("label", "")), found).label
            messages.success(request, _("The audit is saved as %(label)s.") % {"label": label})
            return redirect("audit-saved")
        if request.GET.get("earlier"):
            context |= _comparison_context(user, [request.GET["earlier"], request.GET.get("later", "")])
    except Invalid as error:
        messages.error(request, error.fields["label"])
    return render_staff_page(request, "audit/saved.html", _("Saved audits"), **context)


def _comparison_context(user: User, labels: list[str]) -> dict[str, Any]:
    """Compare the older audit with the newer one, in whichever order they were chosen, or a single one with today."""
    chosen = (comparison.get_saved_audit(storable_text(label)) for label in labels if label)
    earlier, *rest = sorted(chosen, key=lambda audit: audit.created_at)
    later = rest[0] if rest else None
    between, states = comparison.compare(user, earlier, later)
    sections = [
        {
            "state": state,
            "title": titles.FINDING_STATE_TITLES[state],
            "count": len(findings),
            "rows": [(titles.KIND_TITLES[finding["kind"]], finding) for finding in findings[:MAX_FINDINGS_SHOWN]],
        }
        for state, findings in states.items()
    ]
    return {"earlier": earlier, "later": later, "turns": between.turns, "sections": sections}
