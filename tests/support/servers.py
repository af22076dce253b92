"""Real PostgreSQL and Redis servers on loopback, each in a folder of its own."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support.waiting import free_port, is_listening, until


class Server:
    stop_signal = signal.SIGKILL
    user = None

    def __init__(self):
        self.port, self.folder = free_port(), Path(tempfile.mkdtemp())

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)

    def spawn(self, *command):
        return subprocess.Popen(
            list(map(str, command)),
            user=self.user,
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
        )

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()


class Redis(Server):
    """A Redis server that saves nothing, so it is empty after a restart."""

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        self.process = self.spawn("redis-server", "--bind", "127.0.0.1", "--port", self.port, "--save", "")
        until(lambda: is_listening(self.port))


class PostgreSQL(Server):
    stop_signal = signal.SIGINT
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.

    def __init__(self):
        super().__init__()
        self.programs = Path(shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))).parent
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        if self.user:
            shutil.chown(self.folder, self.user)
        options = ["--username=postgres", "--auth=trust", "--no-sync", "--encoding=UTF8", "--locale=C.UTF-8"]
        assert self.spawn(self.programs / "initdb", "data", *options).wait() == 0

    def start(self):
        options = ["-h", "127.0.0.1", "-p", self.port, "-k", self.folder, "-F"]
        self.process = self.spawn(self.programs / "postgres", "-D", "data", *options)
        until(self._accepts_connections)

    def _accepts_connections(self):
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True
