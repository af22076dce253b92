"""The page on which audits are saved and compared."""

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from accounts.roles import Role
from skills.audit import report
from skills.audit.counts import Period
from skills.definition import Invalid
from skills.models import SavedAudit
from skills.staff_pages import needs, page
from skills.storable import clean_text


@needs(Role.REVIEWER)
def saved(request: HttpRequest, user: User) -> HttpResponse:
    def now() -> report.Report:
        return report.audit(user, Period.of_days(report.DEFAULT_DAYS))

    if request.method == "POST":
        try:
            report.save(clean_text(request.POST.get("label", "")), now())
        except Invalid as error:
            messages.error(request, str(error))
        return redirect("audit-saved")
    earlier, later = (
        SavedAudit.objects.filter(label=clean_text(request.GET.get(side, ""))).first() for side in ("earlier", "later")
    )
    compared = report.compare(earlier, later or now()) if earlier else {}
    titles = {
        "new": _("New"),
        "resolved": _("Resolved"),
        "remaining": _("Remaining"),
        "not_judged_yet": _("Too little traffic to tell"),
    }
    sections = [(titles[state], findings) for state, findings in compared.items()]
    return page(
        request,
        "audit/saved.html",
        _("Saved audits"),
        audits=SavedAudit.objects.only("label", "created_at")[:200],
        sections=sections,
    )
