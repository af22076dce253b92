"""What `serve` and `worker` both start."""

import gc
import logging
import threading
from collections.abc import Collection

from django.core.management.base import OutputWrapper

from chat.streaming import broadcast, heartbeat
from skills.catalogue import snapshot
from skills.jobs import leases, workers
from skills.llm import client, transport
from skills.management.console import narrate
from skills.routing.embeddings import provider


def start(stream: OutputWrapper, queues: Collection[str]) -> None:
    """Build this process's state (see `skills.lib.process`), and take work from these queues."""
    for app in ("skills", "chat"):
        logging.getLogger(app).setLevel(logging.INFO)
    broadcast.broadcaster.get()
    heartbeat.heartbeat.get()
    if queues:
        leases.keeper.get()
        workers.start(queues)
    model = narrate(provider.current(), stream, quiet=())
    model.prepare_in_background(list(snapshot.current().entries.values()))
    if "turns" in queues and client.is_configured():
        threading.Thread(target=transport.warm_up, daemon=True).start()
    gc.freeze()  # What is loaded by now stays, so collections needn't walk through it.
