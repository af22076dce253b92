"""The dates, domain and traffic that an audit page is about."""

from datetime import date, timedelta

from django import forms
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from skills import catalogue
from skills.audit.counts import Period
from skills.audit.report import DEFAULT_DAYS

MAX_DAYS = 3660


class Filters(forms.Form):
    first = forms.DateField(label=_("From"), required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    last = forms.DateField(label=_("To"), required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    domain = forms.ChoiceField(label=_("Domain"), required=False)
    grace_days = forms.IntegerField(label=_("Grace period, days"), required=False, min_value=0, max_value=MAX_DAYS)
    without_staff = forms.BooleanField(label=_("Leave out staff"), required=False)

    def __init__(self, request: HttpRequest) -> None:
        usual = Period.of_days(DEFAULT_DAYS)
        super().__init__({"first": usual.first, "last": usual.last} | request.GET.dict(), label_suffix="")
        self.fields["domain"].choices = [("", _("All")), *((name, name) for name in catalogue.current().domains)]  # type: ignore[attr-defined]
        self.is_valid()
        given = self.cleaned_data
        last = min(max(given.get("last") or usual.last, date(2000, 1, 1)), usual.last)
        first = min(max(given.get("first") or usual.first, last - timedelta(days=MAX_DAYS)), last)
        self.period = Period(first, last, given.get("domain", ""), not given.get("without_staff"))
        self.grace: int | None = given.get("grace_days")
