"""Distinguishes a broken skill from one that works and refuses a request, by the result's status and code."""

import regex

from skills.definitions.results import Code, Status

NOT_FAILURES = (Code.DECLINED, Code.STOPPED)
NOT_THE_SKILLS_FAULT = (
    *NOT_FAILURES,
    Code.INVALID_ARGUMENTS,
    Code.REPEATED_CALL,
    Code.FORBIDDEN,
    Code.RATE_LIMITED,
    Code.UNKNOWN_SKILL,
)

_BROKEN_SKILL_CODE = regex.compile(
    r"http_(?!400|404|409|410|412|422)\d+|(?:state_)?too_large"
    r"|(?!.*not_found$).*(?:upstream|backend|server|database|connection|network|internal|timeout|gateway|outage).*"
)
_SPECIFIC_REFUSAL_CODE = regex.compile(
    r"http_(?:404|409|410|412|422)|(?:.*_)?(?:not?|invalid|unknown|already|out|too|expired|insufficient)(?:_.*)?"
)


def is_refusal(status: str, code: str) -> bool:
    """Whether the skill ran and refused the request, for example because the order number doesn't exist."""
    return status == Status.FATAL and code not in list(Code) and not _BROKEN_SKILL_CODE.fullmatch(code)


def names_a_reason(code: str) -> bool:
    """Whether a refusal's code says what was wrong with the request. `failed` and `tool_error` don't."""
    return bool(_SPECIFIC_REFUSAL_CODE.fullmatch(code))
