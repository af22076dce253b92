"""How release 0.1.0 made `backup.xz`, and `answers.json`, which holds what it answered just before the backup.

Usage, in a checkout of that release: python -m tests.compatibility.make_backup
"""

import json
import lzma
import tempfile
from pathlib import Path

from .desk import HERE, ISBN, PASSWORD, Desk

with tempfile.TemporaryDirectory() as folder, Desk(Path(folder)) as desk:
    reader, operator = desk.serve().person("reader"), desk.person("operator", "operator")
    desk.submit(desk.run("invite", "reader"), new_password1=PASSWORD, new_password2=PASSWORD)
    desk.run_alone("credential", "loans", "--hosts", "127.0.0.1", stdin="loan-key").check_returncode()
    desk.run("skills", "import", desk.write("fees.json", [{"name": "get_fee", "description": "费用", "text": "一元"}]))
    operator.request("PATCH", "skills/find_book/", 200, {"cautions": "Edited by an operator."})
    for text, skill in [("JACKET-001 有货吗", ""), ("Describe the context", "describe_context")]:
        reader.event("turn.finished", turn=reader.send(text, skill=skill))
    reader.invoke("add_todo", text="Return the atlas")
    reader.send("Reserve a book", skill="reserve_book")
    call = reader.event("call.waiting", reason="input")["call"]
    reader.post(f"calls/{call}/answer/", arguments={"isbn": ISBN})
    reader.event("turn.paused", seq=reader.event("call.waiting", reason="approval")["seq"] + 1)
    desk.run("audit", "--save", "first")
    paths = {
        reader.token: ["conversations/", f"{reader.conversation}events/", "calls/?waiting=approval"],
        operator.token: ["skills/find_book/", "skills/get_fee/", "skills/find_or_reserve_book/"],
    }
    people = {reader.token: reader, operator.token: operator}
    answers = {
        "reader": reader.token,
        "operator": operator.token,
        "conversation": reader.conversation,
        "answers": {token: {path: people[token].get(path) for path in paths[token]} for token in paths},
        "usage": [row for row in operator.all("usage/") if row["chosen"]],
        "skills": [row["name"] for row in desk.json("skills", "list")],
    }
    desk.run("backup", "backup")
    (HERE / "backup.xz").write_bytes(lzma.compress((desk.home / "backup").read_bytes()))
    (HERE / "answers.json").write_text(json.dumps(answers, ensure_ascii=False, indent=2) + "\n", encoding="utf-8")
