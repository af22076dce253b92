"""What a skill's author imports. Everything else in this package is internal."""

from skills.context import Context
from skills.params import Lookup, Param
from skills.registry import skill
from skills.results import Pending, Result, SkillError

__all__ = ["Context", "Lookup", "Param", "Pending", "Result", "SkillError", "skill"]
