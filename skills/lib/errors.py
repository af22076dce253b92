"""Exceptions that actions raise to refuse a request. The API, the admin and the commands each report them."""

from typing import Any


class Conflict(Exception):
    """The object's current state doesn't allow the action."""

    def __init__(self, message: str, **details: Any) -> None:
        super().__init__(message)
        self.details = details


class RateLimited(Exception):
    """The caller is over a rate limit, and may try again after `seconds`."""

    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(message)
        self.seconds = seconds
