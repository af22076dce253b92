"""An installation, driven from outside: by the `skilldesk` command, HTTP and WebSockets."""

import json
import os
import socket
import ssl
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2
from websockets.sync.client import connect

HERE = Path(__file__).parent
SKILLDESK = Path(sys.executable).with_name("skilldesk")
NO_ROOTS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Saves loading certificates that plain HTTP has no use for.
ISBN = "9780141439518"
PASSWORD = "a long walk uphill"


def until(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.03)
    return value


def shaped_like(value, promised):
    """The value without the fields that aren't promised, since objects may gain fields."""
    if isinstance(value, dict) and isinstance(promised, dict):
        return {name: shaped_like(value[name], promised[name]) for name in promised if name in value}
    if isinstance(value, list) and isinstance(promised, list) and len(value) == len(promised):
        return list(map(shaped_like, value, promised))
    return value


def assert_has(value, /, *names, **promised):
    assert set(names) <= set(value), f"{set(names) - set(value)} missing from {value}"
    assert shaped_like(value, promised) == promised, f"{value} lacks {promised}"


class Desk(ExitStack):
    def __init__(self, home, **settings):
        super().__init__()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.home, self.port = home, probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        ours = ("SKILLDESK_", "OPENAI_", "DATABASE_URL", "REDIS_URL", "DJANGO_", "PYTHONDONTWRITEBYTECODE")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        self.env["SKILLDESK_HOME"] = str(home)
        self.env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(HERE / "apps"), os.environ.get("PYTHONPATH")]))
        settings = {
            "SKILLDESK_APPS": "skills.demo,library",
            "SKILLDESK_EMBEDDINGS": "off",
            "SKILLDESK_OUTBOUND_ALLOW": "127.0.0.1",
            "SKILLDESK_PORT": self.port,
            "SKILLDESK_SECRET_KEY": "the key of the compatibility tests",
        } | settings
        (home / "skills").mkdir(parents=True)
        (home / ".env").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))

    def start(self, *arguments, **options):
        process = self.enter_context(subprocess.Popen([SKILLDESK, *arguments], env=self.env, cwd=self.home, **options))
        self.callback(process.kill)
        return process

    def run_alone(self, *arguments, stdin=""):
        """A command in a process of its own."""
        command = [SKILLDESK, *map(str, arguments)]
        return subprocess.run(command, input=stdin, env=self.env, cwd=self.home, capture_output=True, text=True)

    @cached_property
    def _runner(self):
        script = f"import runpy; runpy.run_path({str(HERE / 'runner.py')!r})"
        return self.start("shell", "-v0", "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def attempt(self, *arguments, **env):
        """A command's exit code and output. With variables and no command, the outcome of reading the settings."""
        print(json.dumps({"arguments": list(map(str, arguments)), "env": env}), file=self._runner.stdin, flush=True)
        return subprocess.CompletedProcess(arguments, *json.loads(self._runner.stdout.readline()))

    def run(self, *arguments):
        done = self.attempt(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json"))

    def write(self, name, content):
        (self.home / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        return self.home / name

    @property
    def log(self):
        return (self.home / "log").read_text()

    def serve(self, *flags):
        with (self.home / "log").open("w") as log:
            server = self.start("serve", *flags, stdout=log, stderr=log)

        def answers():
            assert server.poll() is None, self.log
            with suppress(httpx2.TransportError):
                return visitor.get("/healthz").status_code == 200

        visitor = self.visitor()
        until(answers)
        return self

    def visitor(self, **headers):
        options = {"timeout": 120, "verify": NO_ROOTS, "trust_env": False}
        limits = httpx2.Limits(max_keepalive_connections=0)
        return self.enter_context(httpx2.Client(base_url=self.url, headers=headers, limits=limits, **options))

    def person(self, name, role="user"):
        return Person(self, self.run("token", name, "--role", role))

    def submit(self, address, **fields):
        """Fills in a page's form as a new visitor, and returns that visitor."""
        visitor = self.visitor()
        visitor.get(address)
        sent = visitor.post(address, data={"csrfmiddlewaretoken": visitor.cookies["csrftoken"], **fields})
        assert sent.status_code == 302, sent.text
        return visitor


class Person:
    def __init__(self, desk, token):
        self.desk, self.token = desk, token
        self.http = desk.visitor(Authorization=f"Bearer {token}")

    def request(self, method, path, status, body=None):
        response = self.http.request(method, f"/api/v1/{path}", json=body)
        assert response.status_code == status, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    def get(self, path, status=200):
        return self.request("GET", path, status)

    def post(self, path, status=200, /, **body):
        return self.request("POST", path, status, body)

    def all(self, path):
        page = self.get(path)
        return page["results"] + (self.all(page["next"].partition("/api/v1/")[2]) if page["next"] else [])

    def invoke(self, name, status=200, /, **arguments):
        return self.post(f"skills/{name}/invoke/", status, arguments=arguments)

    def result_of(self, call):
        return until(lambda: self.get(f"calls/{call}/")["result"])

    @cached_property
    def conversation(self):
        return f"conversations/{self.post('conversations/', 201)['id']}/"

    def send(self, text, **more):
        return self.post(f"{self.conversation}messages/", 202, text=text, **more)["turn"]

    def event(self, kind, **fields):
        """Waits for an event of this type with these fields, and returns the latest."""

        def found():
            wanted = ({"type": kind} | fields).items()
            return [event for event in self.all(f"{self.conversation}events/?after=0") if wanted <= event.items()]

        return until(found)[-1]

    def socket(self, after=0):
        address = f"ws://127.0.0.1:{self.desk.port}/ws/{self.conversation}?after={after}"
        return connect(address, additional_headers={"Authorization": f"Bearer {self.token}"}, proxy=None)


def frames_until(connection, kind):
    frames = [json.loads(connection.recv(120))]
    while frames[-1]["type"] != kind:
        frames.append(json.loads(connection.recv(120)))
    return frames


class Service(ThreadingHTTPServer):
    """Something outside. `answer(request)` gives a status, a content type and a body."""

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Request)
        self.answer, self.requests, self.url = answer, [], f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Request(BaseHTTPRequestHandler):
    def do_POST(self):
        self.json = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        self.server.requests.append(self)
        status, kind, body = self.server.answer(self)
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    do_GET = do_POST

    def log_message(self, *arguments):
        pass
