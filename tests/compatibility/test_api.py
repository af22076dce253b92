"""The authors' imports, REST, WebSocket events, MCP, the host's sign-in and the probes."""

import json
import time
import uuid

import jwt

from .desk import ISBN, Person, assert_has, frames_until

CALL = ("id", "skill", "arguments", "waiting", "waiting_on", "result")


def host_token(**claims):
    return jwt.encode({"exp": time.time() + 120, "jti": uuid.uuid4().hex, **claims}, "s" * 32, "HS256")


def test_skills_from_an_app_the_data_folder_and_the_shop_run(reader):
    found = reader.invoke("find_book", isbn=ISBN)
    assert_has(found, *CALL, result={"status": "success", "code": None, "summary": "2 on the shelf."})
    assert reader.get(f"calls/{found['id']}/")["result"]["data"] == {"copies": 2}
    assert_has(reader.invoke("find_book", isbn="1" * 13), result={"status": "fatal_error", "code": "not_found"})
    assert_has(reader.invoke("find_book", isbn="1"), result={"status": "fatal_error", "code": "invalid_arguments"})
    assert_has(reader.invoke("double", n="3"), result={"summary": "6", "data": None})
    assert_has(reader.invoke("double", n=3), result={"status": "retriable_error", "code": "rate_limited"})
    assert_has(reader.invoke("ring_bell"), result={"summary": "Rung."})
    assert_has(reader.invoke("query_inventory", sku_id="JACKET-001"), result={"status": "success"})
    steps = reader.invoke("find_or_reserve_book", isbn=ISBN)["result"]["data"]
    assert_has(steps, "books", shelf={"data": {"copies": 2}}, order=None)
    for hidden in ("count_shelves", "list_borrowers", "no_such_skill"):
        assert_has(reader.invoke(hidden, 404), "detail")


def test_the_catalogue_is_listed(reader):
    assert {"find_book", "query_inventory"} <= {skill["name"] for skill in reader.all("skills/")}
    assert reader.all("skills/?offset=1") == reader.all("skills/")[1:]
    assert "find_book" in [skill["name"] for skill in reader.all("skills/?q=shelf")]
    assert "library" in [domain["name"] for domain in reader.all("domains/")]
    isbn = {"x-titles": {"zh": "书号"}, "x-lookup": {"skill": "list_books", "items": "books", "value": "isbn"}}
    parameters = {"required": ["isbn"], "properties": {"isbn": isbn}}
    assert_has(reader.get("skills/find_book/"), "title", "description", domain="library", parameters=parameters)
    assert "/api/v1/skills/{name}/invoke/" in reader.get("schema/")["paths"]


def test_conversations_are_made_changed_searched_and_deleted(desk, reader):
    path, changes = reader.conversation, {"title": "Overdue", "pinned": True, "domain": "library"}
    assert_has(reader.request("PATCH", path, 200, changes), **changes)
    assert_has(reader.get(path), "id", **changes)
    assert [len(reader.all(f"conversations/?q={word}")) for word in ("overdue", "zebra")] == [1, 0]
    assert "text" in reader.post(f"{path}messages/", 400)["fields"]
    assert_has(desk.person("stranger").get(path, 404), "detail")
    assert desk.visitor().get("/api/v1/conversations/").status_code == 401
    reader.request("DELETE", path, 204)
    assert reader.all("conversations/") == []


def test_a_turn_has_its_events_over_rest_and_the_socket(reader):
    with reader.socket() as socket:
        turn = reader.send(f"Is {ISBN} on the shelf?", client_id="one")
        frames = [frame for frame in frames_until(socket, "turn.finished") if "seq" in frame]
        assert [frame["seq"] for frame in frames] == list(range(1, len(frames) + 1))
        assert reader.all(f"{reader.conversation}events/?after=0")[: len(frames)] == frames
        assert reader.get(f"{reader.conversation}events/?before=3")["results"] == frames[:2]
        assert frames_until(socket, "heartbeat")[-1]["latest"] >= len(frames)
    with reader.socket(after=2) as socket:
        assert frames_until(socket, frames[2]["type"])[-1] == frames[2]
    assert reader.send(f"Is {ISBN} on the shelf?", client_id="one") == turn
    assert_has(frames[0], "at", type="message.created", turn=turn, role="user", text=f"Is {ISBN} on the shelf?")
    assert_has(reader.event("turn.started"), responder="direct")
    assert_has(reader.event("call.started"), "call", skill="find_book", arguments={"isbn": ISBN}, parent=None)
    assert_has(reader.event("call.finished"), "call", "duration_ms", skill="find_book", result={"data": {"copies": 2}})
    assert "2 on the shelf." in reader.event("message.created", role="assistant")["text"]
    assert_has(frames[-1], turn=turn, outcome="done")

    reader.post(f"turns/{turn}/rating/", rating=1)
    reader.event("turn.rated", turn=turn)
    again = reader.post(f"turns/{turn}/redo/", 202)["turn"]
    reader.event("turn.superseded", turn=turn)
    reader.event("turn.finished", turn=again)


def test_a_call_waits_for_input_and_then_for_approval(reader):
    turn = reader.send("Reserve a book", skill="reserve_book")
    asked = reader.event("call.waiting", reason="input")
    assert_has(asked, "arguments", skill="reserve_book", schema={"required": ["isbn"]})
    reader.event("turn.paused")
    call = f"calls/{asked['call']}/"
    assert "isbn" in reader.post(f"{call}answer/", 400, arguments={"isbn": "1"})["fields"]
    reader.post(f"{call}answer/", arguments={"isbn": ISBN})
    assert_has(reader.event("call.waiting", reason="approval"), arguments={"isbn": ISBN})
    (waiting,) = reader.all("calls/?waiting=approval")
    assert_has(waiting, *CALL, waiting="approval", result=None, question={"confirm": f"Reserve {ISBN}?"})
    reader.post(f"{call}approve/")
    reader.post(f"{call}approve/", 409)
    assert_has(reader.event("turn.finished", turn=turn), outcome="done")
    assert_has(reader.event("call.finished"), result={"summary": f"Reserved {ISBN}."})
    reader.event("call.resumed", call=asked["call"])
    reader.event("turn.resumed")


def test_a_wait_is_declined_cancelled_or_stopped(reader):
    for verb, name, arguments, code in [
        ("decline", "reserve_book", {"isbn": ISBN}, "declined"),
        ("cancel", "request_transfer", {}, "stopped"),
    ]:
        call = reader.invoke(name, 202, **arguments)["id"]
        reader.post(f"calls/{call}/{verb}/")
        assert reader.result_of(call)["code"] == code
        reader.post(f"calls/{call}/{verb}/", 409)
    turn = reader.send("Reserve a book", skill="reserve_book")
    reader.event("turn.paused")
    reader.post(f"turns/{turn}/stop/")
    assert_has(reader.event("turn.finished"), outcome="stopped")


def test_a_background_call_is_finished_by_its_callback_in_a_new_turn(desk, reader):
    turn = reader.send("Ask another branch for a transfer", skill="request_transfer")
    call = reader.event("call.waiting", reason="background")["call"]
    reader.event("turn.finished", turn=turn)
    address = reader.event("call.progress", call=call)["text"]
    assert desk.visitor().post(address, json={"summary": "Shipped.", "data": {"days": 2}}).status_code == 204
    finished = reader.event("call.finished", call=call)
    assert_has(finished, result={"status": "success", "summary": "Shipped.", "data": {"days": 2}})
    assert finished["turn"] != turn


def test_a_vague_message_is_offered_a_choice(reader):
    reader.send("book")
    assert set(reader.event("choice.offered")["skills"]) & {"find_book", "reserve_book", "list_books"}


def test_support_takes_a_conversation_over_and_hands_it_back(desk, reader):
    support, path = desk.person("support", "support"), reader.conversation
    reader.get("handoffs/", 403)
    assert_has(reader.post(f"{path}hand-off/"), handed_off=True)
    assert path in [f"conversations/{waiting['id']}/" for waiting in support.all("handoffs/")]
    support.post(f"{path}replies/", 204, text="Hello.")
    support.post(f"{path}hand-back/")
    reader.event("handoff.started")
    reader.event("message.created", role="staff", text="Hello.")
    reader.event("handoff.ended")


def test_an_operator_routes_previews_and_edits(desk, reader):
    operator, path = desk.person("operator", "operator"), "skills/get_opening_hours/"
    reader.post("route/", 403, message="hello")
    route = operator.post("route/", message=f"Is {ISBN} on the shelf?", limit=1)
    assert_has(route, mode="lexical", decision="run", arguments={"isbn": ISBN}, skills=[{"name": "find_book"}])
    assert_has(route["skills"][0], "domain", "score")
    greedy = {"description": "Where has my package got to? Track a package.", "examples": ["Where is my package?"]}
    preview = operator.post(f"{path}preview/", **greedy)
    assert_has(preview, "fixed", "moved")
    assert_has(preview["broken"][0], "message", "before", after="get_opening_hours")
    assert_has(operator.request("PATCH", path, 409, greedy), "detail", "broken")
    assert_has(operator.request("PATCH", path, 200, greedy | {"force": True}), **greedy)
    operator.request("PATCH", path, 200, {"description": "Tell the opening hours.", "examples": [], "force": True})


def test_a_reviewer_reads_usage_findings_and_metrics(desk, reader):
    reviewer = desk.person("reviewer", "reviewer")
    reader.invoke("list_books")
    reader.get("usage/", 403)
    usage = {row["skill"]: row for row in reviewer.all("usage/?days=7")}["list_books"]
    assert_has(usage, "offered", "chosen", failed=0)
    assert usage["succeeded"] >= 1
    finding = reviewer.get("audit/?days=7&grace_days=0")["findings"][0]
    assert_has(finding, "kind", "skills", "cause", "evidence", "suggestion")
    metrics = reviewer.http.get("/metrics").text
    counters = ["turns_total", "turns_served_total", "turn_seconds_total", "model_tokens_total", "calls_total"]
    for name in [*counters, "calls_waiting", "work", "queue_delay_seconds", "skills"]:
        assert f"# TYPE skilldesk_{name} " in metrics
    statuses = [desk.visitor().get(path).status_code for path in ("/healthz", "/readyz", "/metrics")]
    assert statuses == [200, 200, 401]


def test_the_hosts_customer_signs_in_and_a_skill_gets_its_context(desk, reader):
    ticket = host_token(sub="C-1042", name="Customer", groups=["librarians"])
    customer = Person(desk, reader.post("panel-tokens/", 201, token=ticket)["token"])
    assert desk.visitor().post("/api/v1/panel-tokens/", json={"token": ticket}).status_code == 403
    assert_has(customer.invoke("list_borrowers"), result={"status": "success"})
    for visits in (1, 2):
        customer.event("turn.finished", turn=customer.send("Describe the context", skill="describe_context"))
        context = customer.event("call.finished", skill="describe_context")["result"]["data"]
        assert_has(context, "user", external_id="C-1042", language="en", zone="Asia/Shanghai", has_key=True)
        assert_has(context, visits=visits, step={"shelves": 7})
    assert_has(customer.event("call.progress"), text="Looking.")

    for method, place in (("GET", "params"), ("POST", "data")):
        browser = desk.visitor()
        assert browser.request(method, "/accounts/host/", **{place: {"token": host_token(sub="C-1042")}}).is_redirect
        assert len(browser.get("/api/v1/conversations/").json()["results"]) == 1
    assert "The library is closed on Sundays." in browser.get("/").text
    assert "javascript" in browser.get("/static/embed.js").headers["Content-Type"]


def test_mcp_lists_searches_and_calls(desk, reader):
    def ask(query, method, **params):
        headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-06-18"}
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        text = reader.http.post(f"/mcp{query}", json=message, headers=headers).text
        return json.loads(text if text.startswith("{") else text.partition("data:")[2])["result"]

    def call(query, tool, /, **arguments):
        return ask(query, "tools/call", name=tool, arguments=arguments)["structuredContent"]

    client = {"name": "test", "version": "1"}
    assert (
        "tools"
        in ask("", "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)["capabilities"]
    )
    everything, few = ({tool["name"] for tool in ask(query, "tools/list")["tools"]} for query in ("", "?tools=search"))
    assert everything & {"find_book", "search_skills", "list_borrowers"} == {"find_book", "search_skills"}
    assert few == {"search_skills", "run_skill"}
    assert_has(call("", "find_book", isbn=ISBN), status="success", data={"copies": 2})
    assert_has(call("?tools=search", "run_skill", name="find_book", arguments={"isbn": ISBN}), data={"copies": 2})
    assert call("", "search_skills", query="ring the bell")["data"]["skills"][0]["name"] == "ring_bell"
    assert call("", "reserve_book", isbn=ISBN)["data"]["url"].startswith(desk.url)
    assert desk.visitor().post("/mcp").status_code == 401
