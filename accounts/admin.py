"""People, groups and tokens, for administrators."""

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.http import HttpRequest
from unfold import forms
from unfold.admin import ModelAdmin, StackedInline

from accounts.models import ExternalIdentity, Token

admin.site.unregister([User, Group])


class IdentityInline(StackedInline):  # type: ignore[misc]
    model = ExternalIdentity


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin[User], ModelAdmin):  # type: ignore[misc]
    form = forms.UserChangeForm
    add_form = forms.UserCreationForm
    change_password_form = forms.AdminPasswordChangeForm
    inlines = [IdentityInline]


@admin.register(Group)
class GroupAdmin(auth_admin.GroupAdmin, ModelAdmin):  # type: ignore[misc]
    pass


@admin.register(Token)
class TokenAdmin(ModelAdmin):  # type: ignore[misc]
    """Deleting a token revokes it."""

    list_display = fields = readonly_fields = ["hint", "user", "created_at"]
    search_fields = ["user__username", "hint"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False
