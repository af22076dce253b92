"""Replays recorded conversations through a real server, and measures the requests that its model receives.

Usage: python -m benchmarks.conversations [--among SET_FOLDER] [--no-domains] FOLDER...

Each folder has `skills.json`, a catalogue file, and `conversations.jsonl`, with one scenario on each line. Each is
replayed on a new installation, which has learned nothing yet.
"""

import argparse
import json
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks import harness
from tests.support.model import JSONHandler, LocalServer, ScriptedModel, calls, says
from tests.support.processes import Installation, RemotePerson, frames_until

JSON = dict[str, Any]

BUILT_IN_TOOLS = {"hand_off", "search_skills"}
COLUMNS = ("Set", "Offered", "Cacheable", "In view", "Ended", "Mean skills", "Most skills", "Same tools")


@dataclass
class Figures:
    offered: list[bool] = field(default_factory=list)
    """For each recorded call, whether its skill was among the request's tools."""
    in_view: list[bool] = field(default_factory=list)
    """For each value that a call copies from earlier in the conversation, whether the request had it."""
    ended: list[bool] = field(default_factory=list)
    """For each turn with calls, whether it made all of them."""
    same_tools: list[bool] = field(default_factory=list)
    skills: list[int] = field(default_factory=list)
    repeated_bytes: int = 0
    total_bytes: int = 0

    def add_requests(self, requests: list[JSON]) -> None:
        """Add one conversation's requests."""
        self.skills += [len(_skill_names(request)) for request in requests]
        for before, after in pairwise(requests):
            self.repeated_bytes += _common_length(_as_bytes(before), _as_bytes(after))
            self.total_bytes += len(_as_bytes(after))
            self.same_tools.append(before.get("tools") == after.get("tools"))

    def cells(self) -> list[str]:
        shares = [_share(self.offered), f"{self.repeated_bytes / max(self.total_bytes, 1):.1%}", _share(self.in_view)]
        sizes = [f"{mean(self.skills):.1f}", str(max(self.skills))]
        return [*shares, _share(self.ended), *sizes, _share(self.same_tools)]


def _share(outcomes: list[bool]) -> str:
    return f"{mean(outcomes):.1%} ({sum(outcomes)}/{len(outcomes)})" if outcomes else "none"


def _skill_names(request: JSON) -> set[str]:
    return {tool["function"]["name"] for tool in request.get("tools", [])} - BUILT_IN_TOOLS


def _as_bytes(request: JSON) -> bytes:
    return json.dumps([request.get("tools"), request["messages"]], ensure_ascii=False).encode()


def _common_length(first: bytes, second: bytes) -> int:
    differences = (at for at, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differences, min(len(first), len(second)))


def _values(value: Any) -> Iterator[str]:
    """The strings and numbers in a JSON value that are long enough not to occur by chance."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _values(item)
    elif value is not None and not isinstance(value, bool) and len(str(value)) > 2:
        yield str(value)


class _RecordedResult(JSONHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        JSONHandler.answer(self, 200, self.server.result)  # type: ignore[attr-defined]


class Replay(LocalServer):
    """Plays the model's part in each turn, one call a round, and serves the recorded results to the skills."""

    def __init__(self, model: ScriptedModel) -> None:
        LocalServer.__init__(self, _RecordedResult)
        self.model, self.figures = model, Figures()
        self.result: Any = None
        self._calls_to_make: list[JSON] = []
        self._reply = self._said_so_far = ""
        model.default_script = self._respond

    def run_conversation(self, person: RemotePerson, turns: list[JSON]) -> None:
        person.new_conversation()
        self.model.requests.clear()
        self._said_so_far = ""
        with person.socket() as socket:
            for turn in turns:
                self._calls_to_make, self._reply = list(turn.get("calls", [])), turn["assistant"]
                self._said_so_far += f"\n{turn['user']}"
                person.send(turn["user"])
                ending = frames_until(socket, "turn.finished")[-1]
                assert ending["outcome"] == "done", ending
                self._said_so_far += f"\n{self._reply}"
                self.figures.offered += [False] * len(self._calls_to_make)
                self.figures.ended += [not self._calls_to_make] if turn.get("calls") else []
        self.figures.add_requests(self.model.requests)

    def _respond(self, request: JSON) -> Any:
        from skills.llm.tools import tool_name

        if not self._calls_to_make or "tools" not in request:
            return says(self._reply)
        call = self._calls_to_make.pop(0)
        in_request = "\n".join(_values(request["messages"]))
        copied = [value for value in _values(call["arguments"]) if value in self._said_so_far]
        self.figures.offered.append(tool_name(call["skill"]) in _skill_names(request))
        self.figures.in_view += [value in in_request for value in copied]
        self.result = call["result"]
        self._said_so_far += "\n".join(["", *_values([call["arguments"], call["result"]])])
        return calls((tool_name(call["skill"]), call["arguments"]))


def catalogue_entries(folder: Path, among: Path | None, url: str, with_domains: bool) -> list[JSON]:
    """The folder's skills, which fetch their results from `url`, and the other set's, which are never called."""
    own: list[JSON] = json.loads((folder / "skills.json").read_text())
    others: list[JSON] = json.loads((among / "skills.json").read_text()) if among else []
    entries = {entry["name"]: entry | {"text": "Done."} for entry in others if "name" in entry}
    handler = {"http": {"method": "POST", "url": url}, "effect": "read", "approval": False}
    entries |= {entry["name"]: entry | handler for entry in own if "name" in entry}
    return [{key: value for key, value in e.items() if with_domains or key != "domain"} for e in entries.values()]


def database_with_embeddings(catalogue_file: Path) -> Path:
    """An empty database that has the catalogue's embeddings. BENCHMARK_HOME keeps them from one run to the next."""
    from skills.actions import backups
    from skills.management.testing import read_catalogue
    from skills.routing.router import Router

    Router.prepared(read_catalogue(catalogue_file))
    backups.back_up(path := catalogue_file.with_name("embeddings.sqlite3"))
    return path


def measure(folder: Path, among: Path | None, with_domains: bool) -> Figures:
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model, Replay(model) as replay:
        catalogue_file = Path(scratch, "skills.json")
        catalogue_file.write_text(json.dumps(catalogue_entries(folder, among, replay.address, with_domains)))
        with Installation(Path(scratch, "home"), database_with_embeddings(catalogue_file)) as site:
            site.env |= {"SKILLDESK_OUTBOUND_ALLOW": "127.0.0.1", "SKILLDESK_MESSAGE_RATE": "1000/second"}
            imported = site.run("skills", "import", catalogue_file)
            assert imported.returncode == 0, imported.stderr
            serve = site.serve if os.environ.get("SKILLDESK_EMBEDDINGS") == "off" else site.serve_semantic
            person = serve(model=model).person("customer")
            for line in filter(str.strip, (folder / "conversations.jsonl").read_text().split("\n")):
                replay.run_conversation(person, json.loads(line)["turns"])
        assert not model.violations, model.violations
        figures: Figures = replay.figures
        return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--among", type=Path, metavar="SET_FOLDER", help="add this set's skills to the catalogue")
    parser.add_argument("--no-domains", action="store_true", help="take every skill out of its domain")
    options = parser.parse_args()
    harness.install()
    print("|", " | ".join(COLUMNS), "|")
    for folder in options.folders:
        figures = measure(folder, options.among, not options.no_domains)
        print("|", " | ".join([folder.name, *figures.cells()]), "|", flush=True)


if __name__ == "__main__":
    main()
