from django.contrib.auth.models import User

from accounts.actions import issue_token
from accounts.management.users import UserSecretCommand


class Command(UserSecretCommand):
    help = "Print a new API token for a user, who is created if needed."

    def create_secret(self, user: User) -> str:
        return issue_token(user)
