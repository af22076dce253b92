import json
import uuid

import pytest

from .desk import Desk, Service

HOME_SKILL = '''
from skills import skill

@skill
def ring_bell():
    """Ring the bell at the front desk."""
    return "Rung."
'''


@pytest.fixture(scope="package")
def desk(tmp_path_factory):
    """A server in direct mode, started on an empty data folder. Each test brings its own user."""
    settings = {
        "SKILLDESK_JWT_SECRET": "s" * 32,
        "SKILLDESK_EMBED_ORIGINS": "https://library.example",
        "SKILLDESK_TIME_ZONE": "Asia/Shanghai",
    }
    with Desk(tmp_path_factory.mktemp("desk"), **settings) as made:
        made.write("skills/bell.py", HOME_SKILL)
        yield made.serve()


@pytest.fixture
def reader(desk):
    return desk.person(f"reader-{uuid.uuid4().hex}")


@pytest.fixture
def loans():
    with Service(lambda request: (200, "application/json", json.dumps({"ok": True, "due": "Friday"}))) as service:
        yield service
