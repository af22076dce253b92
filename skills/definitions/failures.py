"""Tells a skill that is broken from one that works and turns a request down, by the result's status and code."""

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

_FAULT = regex.compile(
    r"http_(?!400|404|409|410|412|422)\d+|(?:state_)?too_large"
    r"|(?!.*not_found$).*(?:upstream|backend|server|database|connection|network|internal|timeout|gateway|outage).*"
)
_NAMES_A_REASON = regex.compile(
    r"http_(?:404|409|410|412|422)|(?:.*_)?(?:not?|invalid|unknown|already|out|too|expired|insufficient)(?:_.*)?"
)


def is_refusal(status: str, code: str) -> bool:
    """Whether the skill ran and said no, as to an order number that doesn't exist."""
    return status == Status.FATAL and code not in list(Code) and not _FAULT.fullmatch(code)


def names_a_reason(code: str) -> bool:
    """Whether a refusal's code says what was wrong with the request. `failed` and `tool_error` don't."""
    return bool(_NAMES_A_REASON.fullmatch(code))
