"""A model form that merges with what was saved since it was opened, for the settings beside the catalogue."""

import json
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _
from unfold.admin import ModelAdmin

from skills.catalogue.merge_values import MergedValue, merge_value


class MergingForm(forms.ModelForm[Any]):
    """A form in which a clash is a field error that shows the saved value. Saving again replaces that value."""

    opened = forms.JSONField(widget=forms.HiddenInput, required=False, label="")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        columns = {field.name for field in self.instance._meta.fields}
        self.saved = {name: _normalised(getattr(self.instance, name)) for name in self.fields if name in columns}
        self.initial["opened"] = self.saved

    def merge(self, name: str, opened: str, saved: str, typed: str) -> MergedValue:
        return merge_value(name, opened, saved, typed)

    def clean(self) -> None:
        opened = self.cleaned_data.get("opened")
        if not self.instance.pk or not isinstance(opened, dict):
            return
        for name in self.saved.keys() & self.cleaned_data.keys() & opened.keys():
            typed = _normalised(self.cleaned_data[name])
            self.cleaned_data[name], clashed = self.merge(name, opened[name], self.saved[name], typed)
            if clashed:
                message = _("Someone else has changed this to “%(value)s”. Save again to replace that with yours.")
                self.add_error(name, message % {"value": self.saved[name]})
                opened[name] = self.saved[name]
                self.data = {**dict(self.data.items()), "opened": json.dumps(opened)}


def _normalised(value: Any) -> Any:
    return value.replace("\r\n", "\n").strip() if isinstance(value, str) else value


class MergingAdmin(ModelAdmin):  # type: ignore[misc]
    form = MergingForm

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        """Lock the row while its form is saved, so that nothing comes between the merge and the write."""
        rows: QuerySet[Any] = super().get_queryset(request)
        return rows.select_for_update() if "opened" in request.POST else rows
