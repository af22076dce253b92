"""How other apps hear of calls. Each is sent inside the transaction that stores the fact, with the `call`."""

from django.dispatch import Signal

call_started = Signal()
call_waiting = Signal()
call_progressed = Signal()  # also with `text`
call_finished = Signal()
call_woken = Signal()  # Its wait is over, so its turn should look at it again.
