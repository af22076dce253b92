"""Each command's flags and JSON, and the settings."""

import json
import re

from .desk import ISBN, PASSWORD, Desk, Service, assert_has, frames_until

FLAGS = {
    "serve": "--host --port",
    "worker": "--queue",
    "ask": "--user --json",
    "invite": "--role",
    "token": "--role",
    "credential": "--hosts --scheme --field --variable",
    "audit": "--days --grace-days --save --since --fail-on --rebuild --json",
    "sample_history": "--remove",
    "skills list": "--json",
    "skills lint": "--json",
    "skills export": "--json --format --output -o",
    "skills retire": "--missing",
    "skills test": "--cases --catalog --model --repeat --json",
    "skills import": "--dry-run --only --groups --disabled --read --bind --domain --source --accept --base-url "
    "--credential --success --error",
}
CHECKED_SETTINGS = """
    MODEL_API MODEL_OPTIONS MODEL_TIMEOUT HISTORY_TOKENS RESULT_CHARS EMBEDDINGS_URL SHORTLIST MAX_STEPS MESSAGE_RATE
    MAX_QUEUED WAIT_SECONDS HANDOFF_SECONDS SHOW_MESSAGES RETENTION_DAYS GRACE_DAYS MIN_TURNS TIME_ZONE OUTBOUND_ALLOW
    JWT_SECRET EMBED_ORIGINS PORT URL LOG_FORMAT APPS
"""
GOOD_VALUES = {
    "SKILLDESK_MODEL_API": "responses",
    "SKILLDESK_MODEL_TIMEOUT": "120",
    "SKILLDESK_HISTORY_TOKENS": "6000",
    "SKILLDESK_RESULT_CHARS": "8000",
    "SKILLDESK_EMBEDDINGS": "api:small",
    "SKILLDESK_EMBEDDINGS_URL": "https://embeddings.example/v1",
    "SKILLDESK_EMBEDDINGS_KEY": "key",
    "SKILLDESK_SHORTLIST": "100",
    "SKILLDESK_MAX_STEPS": "6",
    "SKILLDESK_MAX_QUEUED": "500",
    "SKILLDESK_WAIT_SECONDS": "86400",
    "SKILLDESK_HANDOFF_SECONDS": "600",
    "SKILLDESK_SHOW_MESSAGES": "false",
    "SKILLDESK_RETENTION_DAYS": "0",
    "SKILLDESK_GRACE_DAYS": "0",
    "SKILLDESK_MIN_TURNS": "0",
    "SKILLDESK_OUTBOUND_ALLOW": "erp.example,erp.example:8443,10.0.0.0/8",
    "SKILLDESK_URL": "https://chat.example",
    "SKILLDESK_LOG_FORMAT": "text",
    "SKILLDESK_APPS": "",
    "DATABASE_URL": "postgres://desk@database.example/desk",
    "REDIS_URL": "redis://cache.example/0",
}


def test_each_command_has_its_flags(desk):
    for command, flags in FLAGS.items():
        offered = re.findall(r"(?<![\w-])--?[a-z-]+", desk.run(*command.split(), "--help"))
        assert set(flags.split()) <= set(offered), command
    refused = desk.attempt("worker", "--queue", "turns")
    assert (refused.returncode, "REDIS_URL" in refused.stderr) == (1, True)


def test_settings_take_their_values_and_a_bad_one_is_named(desk):
    assert desk.attempt(**GOOD_VALUES).returncode == 0
    names = [f"SKILLDESK_{name}" for name in CHECKED_SETTINGS.split()]
    for name in [*names, "OPENAI_BASE_URL", "DATABASE_URL", "REDIS_URL"]:
        assert name in desk.attempt(**{name: "not valid!"}).stderr


def test_people_are_invited_and_ask(desk):
    assert f"{desk.url}/accounts/welcome/" in desk.log
    link = desk.run("invite", "invited", "--role", "reviewer")
    browser = desk.submit(link, new_password1=PASSWORD, new_password2=PASSWORD)
    assert browser.get("/api/v1/usage/").status_code == 200
    assert "2 on the shelf." in desk.run("ask", f"Is {ISBN} on the shelf?")
    done = desk.run_alone("ask", f"Is {ISBN} on the shelf?", "--user", "asker", "--json")
    assert_has(json.loads(done.stdout)[-1], "seq", "turn", "at", type="turn.finished", outcome="done")


def test_a_catalogue_is_imported_listed_linted_exported_and_retired(desk, reader):
    def listed():
        return {row["name"]: row for row in desk.json("skills", "list")}

    entries = [{"name": name, "description": "Tell the fee.", "text": "One coin."} for name in ("get_fee", "get_fine")]
    path = desk.write("fees.json", entries)
    desk.run("skills", "import", path, "--dry-run")
    assert "get_fee" not in listed()
    desk.run("skills", "import", path, "--only", "*_fee")
    assert_has(listed()["get_fee"], "domain", "description", kind="text", level="atomic", state="enabled")
    assert_has(reader.invoke("get_fee"), result={"summary": "One coin."})
    desk.run("skills", "import", path, "--only", "*_fine", "--groups", "librarians", "--disabled")
    desk.run("skills", "import", desk.write("fees.csv", "name,cautions\nget_fee,Rough.\n"))
    exported = {entry.get("name"): entry for entry in desk.json("skills", "export")}
    assert_has(exported, get_fee={"cautions": "Rough."}, get_fine={"groups": ["librarians"], "enabled": False})
    assert_has(desk.json("skills", "lint", "get_fee")[0], "message", skill="get_fee")
    for kind in ("yaml", "json", "csv", "xlsx"):
        desk.run("skills", "export", "-o", f"all.{kind}")
        assert "0 added, 0 changed" in desk.run("skills", "import", f"all.{kind}")
    desk.run("skills", "retire", "get_fee", "get_fine", "--missing")
    assert not {"get_fee", "get_fine"} & set(listed())


def test_an_openapi_service_is_imported_with_a_credential(desk, reader, loans):
    stored = desk.run_alone("credential", "loans", "--hosts", "127.0.0.1", "--scheme", "bearer", stdin="loan-key")
    assert stored.returncode == 0, stored.stderr
    parameter = {"name": "borrower", "in": "query", "schema": {"type": "string"}}
    operation = {"operationId": "get_due_date", "summary": "Tell when a loan is due.", "parameters": [parameter]}
    paths = {"/due": {"post": operation | {"tags": ["loans"], "responses": {"200": {"description": "The date."}}}}}
    path = desk.write("loans.json", {"openapi": "3.0.0", "info": {"title": "Loans", "version": "1"}, "paths": paths})
    flags = "--credential loans --source loans --read get_* --domain loans=library --success ok --error message"
    desk.run("skills", "import", path, "--base-url", loans.url, *flags.split(), "--bind", "borrower=user.username")
    assert_has(reader.get("skills/get_due_date/"), domain="library")
    assert_has(reader.invoke("get_due_date"), result={"status": "success", "data": {"due": "Friday"}})
    (request,) = loans.requests
    assert (request.headers["Authorization"], "borrower=reader-" in request.path) == ("Bearer loan-key", True)
    desk.run("skills", "retire", "get_due_date")


def test_cases_are_run_on_a_catalogue_file(desk):
    drafts = desk.write(
        "drafts.yaml", "- {name: bake_bread, description: Bake bread.}\n- {name: fix, description: Fix.}"
    )
    cases = [{"message": "bake bread", "skills": [name], "history": ["hello"]} for name in ("bake_bread", "fix")]
    path = desk.write("cases.jsonl", "\n".join(map(json.dumps, cases)))
    report = desk.json("skills", "test", "--catalog", drafts, "--cases", path)
    miss = {"message": "bake bread", "expected": ["fix"], "got": "bake_bread"}
    assert_has(report, mode="lexical", on="router", cases=2, passed=1, top1=0.5, misses=[miss], unstable=[])
    assert_has(report, "recall_at_8", "false_calls", "argument_validity", "argument_accuracy", "wrong_arguments")


def test_an_audit_is_printed_saved_compared_and_can_fail(desk):
    saved = desk.json("audit", "--days", 7, "--grace-days", 0, "--save", "first", "--rebuild")
    assert_has(saved, "turns", "not_called_yet")
    assert_has(saved["findings"][0], "kind", "skills", "cause", "evidence", "suggestion")
    assert_has(desk.json("audit", "--since", "first"), "findings", "new", "resolved", "remaining", "not_judged_yet")
    assert desk.attempt("audit", "--grace-days", 0, "--fail-on", "unused").returncode == 1
    desk.run("sample_history", "--remove")


def scripted_model(request):
    """Calls a tool for each message, and then says one word. It refuses a message that mentions the hours."""
    last, tools = request.json["messages"][-1], [tool["function"]["name"] for tool in request.json.get("tools", [])]
    if "opening hours?" in str(last["content"]):
        return 503, "application/json", "{}"
    name, arguments = ("find_book", {"isbn": ISBN}) if "find_book" in tools else (tools[0], {"word": "ping"})
    call = {"index": 0, "id": "call_1", "function": {"name": name, "arguments": json.dumps(arguments)}}
    delta, finish = ({"content": "Two."}, "stop") if last["role"] == "tool" else ({"tool_calls": [call]}, "tool_calls")
    chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}
    return 200, "text/event-stream", f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"


def test_a_model_is_connected_by_the_settings(tmp_path):
    settings = {
        "SKILLDESK_MODEL": "scripted",
        "OPENAI_API_KEY": "model-key",
        "SKILLDESK_MODEL_OPTIONS": '{"seed": 7}',
        "SKILLDESK_MESSAGE_RATE": "2/hour",
        "SKILLDESK_APPS": "library",
        "SKILLDESK_PORT": 1,
    }
    with Service(scripted_model) as model, Desk(tmp_path, OPENAI_BASE_URL=model.url, **settings) as desk:
        reader = desk.serve("--host", "127.0.0.1", "--port", str(desk.port)).person("reader")
        reader.get("skills/query_inventory/", 404)
        with reader.socket() as socket:
            turn = reader.send(f"Is {ISBN} on the shelf?")
            assert_has(frames_until(socket, "text.delta")[-1], turn=turn, offset=0, text="Two.")
        assert_has(reader.event("turn.finished"), outcome="done")
        assert_has(reader.event("turn.started"), responder="agent")
        assert_has(model.requests[0].json, model="scripted", seed=7)
        assert model.requests[0].headers["Authorization"] == "Bearer model-key"

        reader.event("turn.finished", turn=reader.send("What are your opening hours?"))
        reader.event("turn.fallback")
        refused = reader.http.post(f"/api/v1/{reader.conversation}messages/", json={"text": "More"})
        assert (refused.status_code, "Retry-After" in refused.headers) == (429, True)

        cases = desk.write("cases.jsonl", {"message": f"Is {ISBN} on the shelf?", "skills": ["find_book"]})
        assert_has(desk.json("skills", "test", "--cases", cases, "--model", "--repeat", 2), on="model", passed=2)
        assert_has(desk.json("skills", "test"), on="router", cases=1, misses=[])
        assert "scripted" in desk.run("doctor")
