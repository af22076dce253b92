"""Waits for conditions and for ports."""

import socket
import time


def until(condition, seconds=30):
    """Poll a condition and return its first true value. The longer that takes, the less often it polls."""
    start = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - start
        assert waited < seconds, "the condition never held"
        time.sleep(min(0.005 + waited / 10, 0.1))
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
