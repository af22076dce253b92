"""Gives a view the user who made the request, after checking their role."""

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from accounts.roles import Role, require_role


def requester(request: HttpRequest, role: Role = Role.USER) -> User:
    """The signed-in user. Raises PermissionDenied if there is none, or if they don't hold the role."""
    if not isinstance(request.user, User):
        raise PermissionDenied
    require_role(request.user, role)
    return request.user
