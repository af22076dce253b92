"""The catalogue in Django's admin. Every change goes through `skills.actions`."""

from skills.admin import credentials, domains, skill_list

__all__ = ["credentials", "domains", "skill_list"]
