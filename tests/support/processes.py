"""Real `skilldesk` processes on a data folder of their own."""

import json
import os
import re
import shutil
import ssl
import subprocess
import sys
import tempfile
from functools import cached_property
from pathlib import Path

import httpx2
from websockets.sync.client import connect

from tests.support.chatting import ChatClientMixin
from tests.support.forking import ForkedCommand
from tests.support.waiting import free_port, is_listening, until

# These servers speak plain HTTP. Without a context, each client would load every root certificate.
EMPTY_TLS_CONTEXT = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Installation:
    """A data folder and its processes.

    With `forked` they start quickly (see `forking`), and otherwise as a user's do.
    """

    def __init__(self, home, template=None, executable=None, forked=False):
        self.home, self.port, self.forked = home, free_port(), forked
        self.url = f"http://127.0.0.1:{self.port}"
        self.executable = executable or Path(sys.executable).with_name("skilldesk")
        self.env = {**os.environ, "SKILLDESK_HOME": str(home), "SKILLDESK_PORT": str(self.port)}
        # With no bytecode, each process would compile the project again.
        for name in ("DJANGO_SETTINGS_MODULE", "DATABASE_URL", "REDIS_URL", "PYTHONDONTWRITEBYTECODE"):
            self.env.pop(name, None)
        self.server, self.processes = None, []
        (home / "skills").mkdir(parents=True)
        if template:
            shutil.copy(template, home / "skilldesk.sqlite3")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in self.processes:
            process.kill()
            process.wait()

    def _spawn(self, arguments, env, stdout, stderr):
        command = [str(self.executable), *map(str, arguments)]
        if self.forked:
            return ForkedCommand(command, self.env | env, self.home.parent, stdout, stderr)
        with stdout.open("a") as out, stderr.open("a") as err:
            return subprocess.Popen(command, env=self.env | env, cwd=self.home.parent, stdout=out, stderr=err)

    def run(self, *arguments, **env):
        with tempfile.TemporaryDirectory() as folder:
            stdout, stderr = Path(folder, "stdout"), Path(folder, "stderr")
            process = self._spawn(arguments, env, stdout, stderr)
            try:
                return subprocess.CompletedProcess(arguments, process.wait(), stdout.read_text(), stderr.read_text())
            finally:
                process.kill()

    @property
    def log(self):
        return (self.home / "log").read_text()

    def start(self, *arguments, **env):
        (log := self.home / "log").touch()
        self.processes.append(self._spawn(arguments, env, log, log))
        return self.processes[-1]

    def serve(self, model=None, **env):
        env |= {"SKILLDESK_MODEL": "scripted", "OPENAI_BASE_URL": model.url} if model else {}
        self.server = self.start("serve", **env)
        until(lambda: self._is_healthy(self.url), 90)
        return self

    def serve_semantic(self, **env):
        """Start a server with the default embedding model, and wait until that is in use."""
        self.env.pop("SKILLDESK_EMBEDDINGS", None)
        operator = self.serve(**env).person("operator", "operator")
        until(lambda: operator.post("route/", message="hi").json()["mode"] != "lexical", 600)
        return self

    def serve_another(self):
        """Start another server, and return its URL."""
        url = f"http://127.0.0.1:{(port := free_port())}"
        self.start("serve", "--port", str(port))
        until(lambda: self._is_healthy(url), 90)
        return url

    def start_worker(self, *options):
        worker, before = self.start("worker", *options), self.log.count("This worker takes")
        until(lambda: self.log.count("This worker takes") > before, 90)
        return worker

    def _is_healthy(self, url):
        assert self.server.poll() is None, self.log
        if not is_listening(httpx2.URL(url).port):
            return False
        try:
            return httpx2.get(f"{url}/healthz", timeout=30, verify=EMPTY_TLS_CONTEXT).status_code == 200
        except httpx2.TransportError:
            return False

    def kill(self):
        self.server.kill()
        self.server.wait()

    @property
    def first_link(self):
        return re.findall(r"https?://\S+/welcome/\S+", self.log)[-1]

    def person(self, name, role="user"):
        return RemotePerson(self.url, self.run("token", name, "--role", role).stdout.strip())

    def people(self, *roles):
        """Create one user in each of these roles."""
        script = (
            "from accounts.actions import *; "
            f"print(*(issue_token(ensure_user(f'person{{n}}', Role(role))) for n, role in enumerate({roles})))"
        )
        return [RemotePerson(self.url, token) for token in self.run("shell", "-v0", "-c", script).stdout.split()]


class RemotePerson(ChatClientMixin):
    def __init__(self, url, token):
        self.url, self.headers = url, {"Authorization": f"Bearer {token}"}

    @cached_property
    def http(self):
        limits = httpx2.Limits(max_keepalive_connections=0)
        return httpx2.Client(headers=self.headers, limits=limits, timeout=60, verify=EMPTY_TLS_CONTEXT)

    def get(self, path):
        return self.http.get(f"{self.url}/api/v1/{path}")

    def post(self, path, /, **body):
        return self.http.post(f"{self.url}/api/v1/{path}", json=body)

    def socket(self, after=0, conversation=None, **options):
        address = (
            f"{self.url.replace('http', 'ws')}/ws/conversations/{conversation or self.conversation}/?after={after}"
        )
        return connect(address, additional_headers=self.headers, proxy=None, **options)


def frames_until(connection, kind):
    frames = []
    while not frames or frames[-1]["type"] != kind:
        frames.append(json.loads(connection.recv(30)))
    return frames
