"""The assistant's name, instructions and texts."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.access import requester
from accounts.roles import Role, has_role
from skills.admin.merging_form import MergingAdmin
from skills.models import Assistant


@admin.register(Assistant)
class AssistantAdmin(MergingAdmin):
    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        requester(request, Role.OPERATOR)
        return redirect("admin:skills_assistant_change", (Assistant.objects.first() or Assistant.objects.create()).pk)

    def get_readonly_fields(self, request: HttpRequest, obj: Assistant | None = None) -> list[str]:
        """Only an administrator decides which personal details go to the model's provider."""
        return [] if has_role(request.user, Role.ADMIN) else ["shares_email", "shares_groups", "shares_external_id"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Assistant | None = None) -> bool:
        return False
