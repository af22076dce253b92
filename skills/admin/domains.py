"""Domains, and the assistant's own settings."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from unfold.admin import ModelAdmin
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget, UnfoldAdminTextInputWidget

from accounts.access import requester
from accounts.roles import Role
from skills import wording
from skills.actions import catalogue as actions
from skills.admin.forms import group_choices
from skills.definition import Invalid
from skills.editing import Edit, Loosens
from skills.models import Assistant, Domain


class DomainForm(forms.ModelForm[Domain]):
    author: User
    title_en = forms.CharField(label=_("Title in English"), required=False, widget=UnfoldAdminTextInputWidget)
    title_zh = forms.CharField(label=_("Title in Chinese"), required=False, widget=UnfoldAdminTextInputWidget)
    open_to = forms.MultipleChoiceField(
        label=_("Groups"),
        required=False,
        widget=UnfoldAdminCheckboxSelectMultipleWidget,
        help_text=_("None means everyone."),
    )

    class Meta:
        model = Domain
        fields = ["name", "description"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["title_en"], self.initial["title_zh"] = wording.titles(self.instance.title)
        self.initial["open_to"] = self.instance.groups
        self.fields["open_to"].choices = group_choices(self.instance.groups)  # type: ignore[attr-defined]

    def clean(self) -> None:
        if self.errors:
            return
        given = self.cleaned_data
        title = wording.with_titles(self.instance.title, given["title_en"], given["title_zh"])
        self.edit = Edit(
            domains={
                given.get("name", self.instance.name): {
                    "title": title,
                    "description": given["description"],
                    "groups": given["open_to"],
                }
            }
        )
        try:
            actions.propose(self.author, self.edit)
        except (Invalid, Loosens) as error:
            raise forms.ValidationError(str(error)) from None
        super().clean()


@admin.register(Domain)
class DomainAdmin(ModelAdmin):  # type: ignore[misc]
    form = DomainForm
    fields = ["name", "title_en", "title_zh", "description", "open_to"]
    list_display = ["name", "description", "group_names"]
    search_fields = ["name", "description"]

    @admin.display(description=_("Groups"))
    def group_names(self, domain: Domain) -> str:
        return ", ".join(domain.groups)

    def get_readonly_fields(self, request: HttpRequest, obj: Domain | None = None) -> list[str]:
        return ["name"] if obj else []

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form = super().get_form(request, *args, **kwargs)  # A new class for each request.
        form.author = requester(request)
        return form

    def save_model(self, request: HttpRequest, obj: Domain, form: DomainForm, change: bool) -> None:
        actions.save(form.author, form.edit)
        obj.pk = Domain.objects.get(name=obj.name).pk

    def has_delete_permission(self, request: HttpRequest, obj: Domain | None = None) -> bool:
        return False


@admin.register(Assistant)
class AssistantAdmin(ModelAdmin):  # type: ignore[misc]
    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        requester(request, Role.OPERATOR)
        return redirect("admin:skills_assistant_change", (Assistant.objects.first() or Assistant.objects.create()).pk)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Assistant | None = None) -> bool:
        return False
