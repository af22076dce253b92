import os

import pytest

from tests.support.model import ScriptedModel, says


@pytest.mark.parametrize(
    ("no_proxy", "reply"), [("", "Proxied."), ("127.0.0.1", "OK."), ("a.example, 127.0.0.0/8", "OK."), ("*", "OK.")]
)
def test_the_model_is_reached_through_the_environments_proxy_unless_exempt(user, model, monkeypatch, no_proxy, reply):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with ScriptedModel() as proxy:
        proxy.default_script = says("Proxied.")
        monkeypatch.setenv("HTTP_PROXY", proxy.address)
        monkeypatch.setenv("NO_PROXY", no_proxy)
        assert user.say("Hello").reply == reply
