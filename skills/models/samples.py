"""The job that adds sample history."""

from uuid import UUID

from django.db import models

from skills.models.calls import Leased


class SampleJob(Leased):
    """There is at most one row, so its lease lets only one process add or remove sample history at a time."""

    ID = UUID(int=1)

    done = models.PositiveIntegerField(default=0, help_text="Conversations so far.")
    total = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True, help_text="Why the last attempt failed.")

    def __str__(self) -> str:
        return f"{self.done} of {self.total}"

    @property
    def running(self) -> bool:
        return self.due_at is not None
