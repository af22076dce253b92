"""Shows an edit's preview in a form, and reads back what its author accepted. See `templates/staff/preview.html`."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest
from django.utils.translation import gettext as _

from skills.actions.catalogue import Consent
from skills.catalogue.versions import revision_that_saved
from skills.evaluation.preview_result import Preview
from skills.staff.pages import as_text, field_diffs, proposal_diffs


def consent_from(request: HttpRequest) -> Consent:
    posted = request.POST
    keep_saved, use_edited = (
        [name.removeprefix("clash:") for name in posted if name.startswith("clash:") and posted[name] == choice]
        for choice in ("saved", "edited")
    )
    return Consent(posted.get("do") == "force", posted.get("seen", "").split(), keep_saved, use_edited)


def wants_to_save(request: HttpRequest) -> bool:
    return request.POST.get("do") in ("save", "force")


def preview_context(request: HttpRequest, preview: Preview) -> dict[str, Any]:
    proposal, consent = preview.proposal, consent_from(request)
    return {
        "preview": preview,
        "changes": proposal_diffs(proposal),
        "not_saved": wants_to_save(request),
        "clashes": [
            {
                "clash": clash,
                "saved": as_text(clash.saved),
                "edited": as_text(clash.edited),
                "revision": revision_that_saved(clash),
                "keep_saved": clash.key in consent.keep_saved,
                "use_edited": clash.key in consent.use_edited,
            }
            for clash in proposal.clashes
        ],
        "saved_since": [(name, field_diffs(*sides)) for name, sides in proposal.saved_since.items()],
    }


def report_saved(request: HttpRequest, preview: Preview) -> None:
    if not preview.proposal:
        messages.success(request, _("The catalogue already says this, so nothing changes."))
    elif preview.proposal.saved_since:
        messages.success(request, _("Saved, together with the changes that were made while you were editing."))
    else:
        messages.success(request, _("Saved. The next message uses it."))
