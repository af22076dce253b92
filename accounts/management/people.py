"""What the commands that name a person share."""

from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser

from accounts.actions import ensure_user
from accounts.roles import Role


def named_user(name: str, role: Role = Role.USER) -> User:
    try:
        user = ensure_user(name, role)
    except ValidationError as error:
        raise CommandError(f"{name!r} can't be a user's name. {' '.join(error.messages)}") from None
    if not user.is_active:
        raise CommandError(f"{name} is deactivated. Activate them in the admin first.")
    return user


class PersonCommand(BaseCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--role", choices=[role.value for role in Role], default="user", help="a role to add")

    def handle(self, *args: Any, **options: Any) -> str:
        return self.secret_for(named_user(options["name"], Role(options["role"])))

    def secret_for(self, user: User) -> str:
        raise NotImplementedError
