"""Whole deployments of real processes, and skills whose runs can be counted and held up from outside."""

import json

import pytest

from tests.support.model import ScriptedModel, says, without_notes
from tests.support.servers import PostgreSQL, Redis

SKILLS = '''
import os
import time
from pathlib import Path
from skills import skill

def run(name):
    """Notes the run, then waits for as long as the file `hold` exists."""
    here = Path(__file__).parent
    with (here / f"{name}.runs").open("a") as runs:
        runs.write(f"{os.getpid()}\\n")
    while (here / "hold").exists():
        time.sleep(0.02)
    return name

@skill(timeout=300)
def held_read(name: str):
    """Read."""
    return run(name)

@skill(effect="write", approval=False, timeout=300)
def held_write(name: str):
    """Write."""
    return run(name)

@skill(effect="write")
def asked_write(name: str):
    """Write, once approved."""
    return run(name)

@skill(background=True)
def held_job(name: str):
    """Read in the background."""
    return run(name)
'''


class Deployment:
    def __init__(self, installation, model):
        self.site, self.model = installation, model
        self.folder = installation.home / "skills"
        (self.folder / "held.py").write_text(SKILLS)
        installation.env |= {"SKILLDESK_MODEL": "scripted", "OPENAI_BASE_URL": model.url}
        self.scripts = {}
        model.default_script = self._script

    def _script(self, request):
        """`scripts` has, for a message, the answer to each request that is made for it."""
        message = [entry["content"] for entry in request["messages"] if entry["role"] == "user"][-1]
        planned = self.scripts.get(without_notes(message))
        return planned.pop(0) if planned else says("OK.")

    @property
    def scaled(self):
        return "REDIS_URL" in self.site.env

    def start(self):
        """Returns the process that does the work."""
        if not self.site.server or self.site.server.poll() is not None:
            self.site.serve()
        return self.site.start_worker() if self.scaled else self.site.server

    def hold(self):
        (self.folder / "hold").touch()

    def release(self):
        (self.folder / "hold").unlink()

    def runs(self, name):
        """The process of each run."""
        path = self.folder / f"{name}.runs"
        return [json.loads(line) for line in path.read_text().split()] if path.exists() else []


@pytest.fixture
def redis():
    with Redis() as server:
        yield server


@pytest.fixture
def postgresql():
    with PostgreSQL() as server:
        yield server


@pytest.fixture
def embedded(installation):
    with ScriptedModel() as model:
        yield Deployment(installation, model)
    assert model.violations == []


@pytest.fixture
def scaled(postgresql, redis, embedded, template):
    embedded.site.env |= {"DATABASE_URL": postgresql.url, "REDIS_URL": redis.url}
    restored = embedded.site.run("restore", template)
    assert restored.returncode == 0, restored.stderr
    return embedded


@pytest.fixture(params=["embedded", "scaled"])
def deployment(request):
    return request.getfixturevalue(request.param)
