"""HTTP skills, their credentials and the guarded transport, against servers on loopback and a stubbed resolver."""

import gzip
import io
from urllib.parse import unquote

import pytest
from django.core.management import CommandError
from hypothesis import given
from hypothesis import strategies as st

from skills.definitions.remote import Http
from skills.definitions.results import SkillError
from skills.models import Call, Credential
from skills.outbound import guarded_http, requests
from skills.outbound.addresses import may_reach
from tests.support.people import add_skills, run_command
from tests.support.service import ScriptedService

SECRET = "s3cret/+token"


def add(url, name="loan", fields=(), **http):
    properties = {"id": {"type": "string"}, "note": {"type": "string"}, "tags": {"type": "array"}}
    entry = {"name": name, "description": "A loan.", "parameters": {"properties": properties}, "approval": False}
    add_skills(entry | {"http": {"url": url, **http}} | dict(fields))


@pytest.fixture
def credential(monkeypatch):
    def store(hosts, *options):
        monkeypatch.setattr("sys.stdin", io.StringIO(f"{SECRET}\n"))
        run_command("credential", "key", "--hosts", hosts, *options)

    return store


def test_arguments_go_to_their_places_and_the_answer_is_shaped(user, service):
    places = {"note": {"in": "header", "name": "X-Note"}}
    add(service.address + "/loans/{id}", arguments=places, data="loan.{due: due}", summary="Due on {due}.")
    service.will((200, {"loan": {"due": "Friday", "internal": 1}}))
    result = user.invoke("loan", id="a/b?c", note="hi", tags=["x", "y z"])
    (sent,) = service.requests
    assert (sent.path, sent.headers["X-Note"]) == ("/loans/a%2Fb%3Fc?tags=x&tags=y%20z", "hi")
    assert (result["summary"], result["data"]) == ("Due on Friday.", {"due": "Friday"})


def test_a_post_asks_first_and_sends_its_idempotency_key(user, service):
    add(service.address + "/loans/{id}", method="post", fields={"approval": None})
    call = user.call("loan", id="7", note="续借")
    assert (call["waiting"], service.requests) == ("approval", [])
    user.post(f"calls/{call['id']}/approve/")
    assert user.result_of(call)["status"] == "success"
    (sent,) = service.requests
    assert (sent.json, sent.headers["Idempotency-Key"]) == ({"note": "续借"}, call["id"])


@pytest.mark.parametrize(
    ("method", "answer", "status", "code", "sent"),
    [
        ("GET", (503, {}), "retriable_error", "http_503", 3),
        ("GET", (429, {}), "retriable_error", "http_429", 3),
        ("GET", (404, {}), "fatal_error", "http_404", 1),
        ("GET", lambda handler: None, "retriable_error", "unavailable", 3),
        ("POST", (422, {}), "fatal_error", "http_422", 1),
        ("POST", (502, {}), "fatal_error", "outcome_unknown", 1),
        ("POST", lambda handler: None, "fatal_error", "outcome_unknown", 1),
    ],
)
def test_only_reads_are_tried_again(user, service, method, answer, status, code, sent):
    add(service.address, method=method)
    service.default_script = answer
    result = user.invoke("loan")
    assert (result["status"], result["code"], len(service.requests)) == (status, code, sent)


def test_a_failure_inside_a_200_is_a_failure(user, service):
    add(service.address, success="code == `0`", error="msg")
    service.will((200, {"code": 7, "msg": "库存不足"}), (200, {"code": 0}))
    assert (user.invoke("loan")["summary"], user.invoke("loan")["status"]) == ("库存不足", "success")


def test_an_answer_is_capped_after_decompression_and_has_a_total_deadline(user, service, gate):
    def bomb(handler):
        handler.send_response(200)
        handler.send_header("Content-Encoding", "gzip")
        handler.end_headers()
        handler.wfile.write(gzip.compress(b"0" * (guarded_http.MAX_RESPONSE_BYTES + 1)))

    def drip(handler):
        handler.send_response(200)
        handler.end_headers()
        while not gate.wait(0.05):
            handler.wfile.write(b" ")

    add(service.address)
    add(service.address, "impatient", {"timeout": 0.5})
    service.will(bomb, drip)
    assert (user.invoke("loan")["code"], user.invoke("impatient")["code"]) == ("too_large", "timeout")


def test_loopback_is_refused_by_address_by_name_and_after_a_redirect(user, service, env, monkeypatch):
    monkeypatch.setattr(guarded_http, "resolve", lambda host, port: ["127.0.0.1"])
    with ScriptedService() as inner:
        env(SKILLDESK_OUTBOUND_ALLOW=[f"listed.example:{service.server_port}"])
        add(inner.address, "by_address")
        add(f"http://looks-public.example:{inner.server_port}", "by_name")
        add(f"http://listed.example:{service.server_port}", "redirected")
        service.default_script = (302, {}, {"Location": inner.address})
        assert {user.invoke(name)["code"] for name in ("by_address", "by_name", "redirected")} == {"forbidden"}
    assert (inner.requests, service.requests[0].headers["Host"]) == ([], f"listed.example:{service.server_port}")


@pytest.mark.parametrize(
    "address", ["10.1.2.3", "172.16.0.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "::1", "fe80::1", "::ffff:10.0.0.1"]
)
def test_the_rule_on_addresses_admits_a_private_one_only_when_it_is_listed(address):
    assert not may_reach("host.example", 80, address, ["192.168.0.0/16", "other.example"])
    assert may_reach("host.example", 80, address, ["host.example"])


@given(st.text(st.sampled_from("./\\?#@%:;&= \r\na2eE文"), max_size=8))
def test_an_argument_stays_one_segment_and_one_header_or_is_refused(value):
    http = Http(url="https://api.example/a/{id}/b", arguments={"note": "header"})
    for arguments in ({"id": value, "note": "-"}, {"id": "-", "note": value}):
        try:
            request = requests.build_request(http, arguments)
        except SkillError:
            continue
        segments = [unquote(part) for part in request.url.raw_path.decode().split("/")]
        assert (request.url.host, segments) == ("api.example", ["", "a", arguments["id"], "b"])
        assert request.headers["note"].isprintable()


@pytest.mark.parametrize("options", [[], ["--scheme", "query", "--field", "key"], ["--scheme", "basic"]])
def test_a_credential_is_sent_and_shows_up_nowhere(user, admin, service, credential, caplog, options):
    credential("127.0.0.1", *options)
    add(service.address, credential="key")
    service.will(lambda handler: handler.answer(401, {"message": f"{handler.path} {handler.headers['Authorization']}"}))
    assert "[secret]" in user.invoke("loan")["summary"]
    stored = Credential.objects.get()
    page = admin.browser.get(f"/admin/skills/credential/{stored.pk}/change/").text
    assert "s3cret" not in str(
        [page, vars(stored), list(Call.objects.values()), run_command("skills", "export"), caplog.text]
    )


def test_a_credential_goes_only_to_its_hosts(user, service, credential):
    credential(f"127.0.0.1:{service.server_port}")
    with ScriptedService() as other:
        add(other.address, "elsewhere", credential="key")
        add(service.address, credential="key")
        service.will((302, {}, {"Location": other.address}))
        assert (user.invoke("elsewhere")["code"], user.invoke("loan")["code"]) == ("forbidden", None)
    assert [sent.headers["Authorization"] for sent in service.requests + other.requests] == [f"Bearer {SECRET}", None]
    with pytest.raises(CommandError, match="own settings"):
        credential("127.0.0.1", "--variable", "OPENAI_API_KEY")


@pytest.mark.parametrize(("answer", "data"), [((204, b""), None), ((200, b'\xef\xbb\xbf{"code": 0}'), {"code": 0})])
def test_an_empty_answer_and_one_with_a_bom_succeed(user, service, answer, data):
    add(service.address, success="code == `0`")
    service.will(answer)
    result = user.invoke("loan")
    assert (result["status"], result["data"]) == ("success", data)
