"""The catalogue in Django's admin. Every change goes through `skills.actions`."""

from skills.admin import domains, skill_list

__all__ = ["domains", "skill_list"]
