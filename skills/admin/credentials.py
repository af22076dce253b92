"""Credentials, for administrators. A secret goes in, and never comes out."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from unfold.admin import ModelAdmin
from unfold.widgets import UnfoldAdminPasswordWidget

from accounts.roles import Role, has_role
from skills.definition import Invalid
from skills.models import Credential


class CredentialForm(forms.ModelForm[Credential]):
    secret = forms.CharField(
        label=_("Secret"),
        required=False,
        widget=UnfoldAdminPasswordWidget({"autocomplete": "new-password"}),
        help_text=_("It is never shown again. Any change needs it again, so that nobody can send it somewhere new."),
    )

    class Meta:
        model = Credential
        fields = ["name", "hosts", "scheme", "field", "variable"]

    def clean(self) -> None:
        from skills.outbound import credentials

        if self.errors:
            return
        typed = Credential(**{name: self.cleaned_data[name] for name in self.Meta.fields})
        try:
            credentials.prepare(typed, self.cleaned_data["secret"])
        except Invalid as error:
            raise forms.ValidationError(error.fields) from None
        self.instance.sealed = typed.sealed
        super().clean()


@admin.register(Credential)
class CredentialAdmin(ModelAdmin):  # type: ignore[misc]
    form = CredentialForm
    list_display = ["name", "hosts", "scheme", "variable"]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return has_role(request.user, Role.ADMIN)

    has_add_permission = has_change_permission = has_delete_permission = has_view_permission
