"""Shared by the commands that take a user's name."""

from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import transaction

from accounts.actions import ensure_user
from accounts.roles import Role


@transaction.atomic
def ensure_active_user(name: str, role: Role = Role.USER) -> User:
    """Find or create the user. One who is deactivated is refused, and gains no role."""
    try:
        user = ensure_user(name, role)
    except ValidationError as error:
        raise CommandError(f"{name!r} can't be a user's name. {' '.join(error.messages)}") from None
    if not user.is_active:
        raise CommandError(f"{user.username} is deactivated. Activate them in the admin first.")
    return user


class UserSecretCommand(BaseCommand):
    """A command that prints a new secret for a user, who is created if needed."""

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--role", choices=[role.value for role in Role], default="user", help="a role to add")

    def handle(self, *args: Any, **options: Any) -> str:
        user = ensure_active_user(options["name"], Role(options["role"]))
        if user.username != options["name"]:
            self.stderr.write(f"This is for the account named {user.username}.")
        return self.create_secret(user)

    def create_secret(self, user: User) -> str:
        raise NotImplementedError
