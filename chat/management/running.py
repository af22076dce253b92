"""What `serve` and `worker` both start."""

import gc
import logging
import threading
from collections.abc import Collection

from django.core.management.base import OutputWrapper

from chat import doorbell, heartbeat
from skills import catalogue, leases, workers
from skills.llm import client, transport
from skills.management.console import narrate
from skills.routing import embeddings


def start(stream: OutputWrapper, queues: Collection[str]) -> None:
    """Build this process's state (see `skills.process`), and take work from these queues."""
    for app in ("skills", "chat"):
        logging.getLogger(app).setLevel(logging.INFO)
    doorbell.broadcaster.get()
    heartbeat.heartbeat.get()
    if queues:
        leases.keeper.get()
        workers.start(queues)
    model = narrate(embeddings.current(), stream, quiet=())
    model.prepare_in_background(list(catalogue.current().entries.values()))
    if "turns" in queues and client.is_configured():
        threading.Thread(target=transport.warm_up, daemon=True).start()
    gc.freeze()  # What is loaded by now stays, so collections needn't walk through it.
