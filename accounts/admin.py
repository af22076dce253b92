"""People, groups and tokens, for administrators."""

from collections.abc import Callable, Collection
from typing import Any

from django.contrib import admin, messages
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from unfold.admin import ModelAdmin, StackedInline

from accounts import actions, forms
from accounts.access import requester
from accounts.groups import check_group_name_unused
from accounts.models import ExternalIdentity, Token
from accounts.roles import GROUPS_WITH_ROLE, Role, has_role

admin.site.unregister([User, Group])


class AdministratorsOnlyAdmin(ModelAdmin):  # type: ignore[misc]
    """Pages that need the admin role. A permission isn't enough, since it would let its holder take that role."""

    compressed_fields = False  # The two-sided pickers don't fit beside their labels.

    def has_module_permission(self, request: HttpRequest) -> bool:
        return has_role(request.user, Role.ADMIN)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return has_role(request.user, Role.ADMIN)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return has_role(request.user, Role.ADMIN)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return has_role(request.user, Role.ADMIN)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return has_role(request.user, Role.ADMIN)

    def delete_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return self._show_refusal(super().delete_view, request, *args, **kwargs)

    def response_action(self, request: HttpRequest, queryset: QuerySet[Any]) -> Any:
        return self._show_refusal(super().response_action, request, queryset=queryset)

    def _show_refusal(
        self, view: Callable[..., HttpResponse], request: HttpRequest, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        """Run a view that has no form to show errors in. If it is refused, undo it, and say why above the list."""
        try:
            with transaction.atomic():
                return view(request, *args, **kwargs)
        except ValidationError as error:
            messages.error(request, " ".join(error.messages))
            return redirect(f"admin:{self.opts.app_label}_{self.opts.model_name}_changelist")


def _describe_user(user: User) -> str:
    """The user name, with the person's own name and external id, since a host's customer has a random user name."""
    details = [user.get_full_name(), user.identity.external_id if hasattr(user, "identity") else ""]
    return f"{user} ({', '.join(filter(None, details))})" if any(details) else str(user)


class IdentityInline(StackedInline):  # type: ignore[misc]
    model = ExternalIdentity


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin[User], AdministratorsOnlyAdmin):
    form = forms.ChangeUserForm
    add_form = forms.AddUserForm
    change_password_form = forms.SetUserPasswordForm
    inlines = [IdentityInline]
    fieldsets = (
        (None, {"fields": ("username", "password", "opened_values")}),
        (_("Personal info"), {"fields": ("first_name", "last_name", "email")}),
        (_("Permissions"), {"fields": ("is_active", "groups", "is_staff", "user_permissions")}),
        (_("Important dates"), {"fields": ("last_login", "date_joined")}),
    )
    readonly_fields = ["last_login", "date_joined"]
    list_display = ["username", "email", "first_name", "last_name", "roles", "is_active"]
    list_filter = ["is_active", "groups"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).prefetch_related("groups")

    @admin.display(description=_("roles"))
    def roles(self, user: User) -> str:
        return ", ".join(sorted(group.name for group in user.groups.all() if group.name in GROUPS_WITH_ROLE))

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        if change:
            chosen = form.cleaned_data
            actions.change_user(requester(request), obj, chosen["groups"], chosen["user_permissions"])
        else:
            super().save_model(request, obj, form, change)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> tuple[Any, ...]:
        """List only the accounts. Django would also list their conversations, which administrators may not read."""
        actions.check_administrator_remains(objs)
        line = _("%(name)s, with all their conversations, calls and tokens")
        lines = [line % {"name": _describe_user(user)} for user in objs]
        return lines, {self.opts.verbose_name_plural: len(lines)}, set(), []

    def delete_model(self, request: HttpRequest, obj: User) -> None:
        actions.delete_users(requester(request), [obj])

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[User]) -> None:
        actions.delete_users(requester(request), list(queryset))


@admin.register(Group)
class GroupAdmin(auth_admin.GroupAdmin, AdministratorsOnlyAdmin):
    form = forms.GroupForm

    def get_readonly_fields(self, request: HttpRequest, obj: Group | None = None) -> list[str]:
        return ["name"] if obj and obj.name in GROUPS_WITH_ROLE else []

    def get_fields(self, request: HttpRequest, obj: Group | None = None) -> list[Any]:
        return ["name", "permissions", "opened_values"]

    def get_deleted_objects(self, objs: Collection[Group], request: HttpRequest) -> Any:
        for group in objs:
            check_group_name_unused(group.name)
        return super().get_deleted_objects(list(objs), request)


@admin.register(Token)
class TokenAdmin(AdministratorsOnlyAdmin):
    """Deleting a token revokes it."""

    list_display = fields = readonly_fields = ["hint", "user", "created_at"]
    search_fields = ["user__username", "hint"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
