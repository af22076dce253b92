"""Refusals that actions raise, and that each entrance words in its own way."""

from typing import Any


class Conflict(Exception):
    """The thing isn't in a state that allows this."""

    def __init__(self, message: str, **details: Any) -> None:
        super().__init__(message)
        self.details = details


class RateLimited(Exception):
    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(message)
        self.seconds = seconds
