from django.contrib.auth.models import User

from accounts.actions import invite
from accounts.management.people import PersonCommand


class Command(PersonCommand):
    help = "Print a one-time link at which a person sets their password."

    def secret_for(self, user: User) -> str:
        return invite(user)
