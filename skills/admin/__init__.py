"""The catalogue in Django's admin. Every change goes through `skills.actions`."""

from skills.admin import assistant, credentials, domains, skill_list

__all__ = ["assistant", "credentials", "domains", "skill_list"]
