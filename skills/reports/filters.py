"""The dates, domain and traffic that an audit page is about."""

from datetime import date, timedelta

from django import forms
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from skills.audit.counts import Period
from skills.audit.report import DEFAULT_DAYS
from skills.catalogue.snapshot import current_catalogue

MAX_DAYS = 3660
EARLIEST, LATEST = date(2000, 1, 1), date(2999, 12, 31)


class AuditFilterForm(forms.Form):
    first = forms.DateField(label=_("From"), required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    last = forms.DateField(label=_("To"), required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    domain = forms.ChoiceField(label=_("Domain"), required=False)
    grace_days = forms.IntegerField(label=_("Grace period, days"), required=False, min_value=0, max_value=MAX_DAYS)
    without_staff = forms.BooleanField(label=_("Leave out staff"), required=False)

    def __init__(self, request: HttpRequest, *, dates_only: bool = False) -> None:
        super().__init__(request.GET.dict(), label_suffix="")
        self.fields["domain"].choices = [("", _("All")), *((name, name) for name in current_catalogue().domains)]  # type: ignore[attr-defined]
        if dates_only:
            del self.fields["domain"], self.fields["grace_days"]
        self.is_valid()
        given = self.cleaned_data
        first, last = self._dates(given.get("first"), given.get("last"))
        self.data = {**self.data, "first": first, "last": last}  # The form shows the dates that are used.
        self.period = Period(first, last, given.get("domain", ""), not given.get("without_staff"))
        self.grace: int | None = given.get("grace_days")

    def _dates(self, first: date | None, last: date | None) -> tuple[date, date]:
        """The period's first and last day. A date that can't be used as given is corrected, with a message."""
        if any(day and not EARLIEST <= day <= LATEST for day in (first, last)):
            self.add_error(None, _("Choose dates in the years 2000 to 2999."))
            first = last = None
        last = last or max(Period.of_days(1).last, first or EARLIEST)
        first = first or last - timedelta(days=DEFAULT_DAYS - 1)
        if first > last:
            self.add_error(None, _("From was after To, so the two dates have been swapped."))
            first, last = last, first
        if (last - first).days > MAX_DAYS:
            self.add_error(None, _("A period can be ten years long at most, so From has been moved."))
            first = last - timedelta(days=MAX_DAYS)
        return first, last
