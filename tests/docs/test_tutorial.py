"""Follows docs/tutorial.md as its reader would. The commands, files and expected output come from the page."""

import re
import shlex
import subprocess
from pathlib import Path

import httpx2
import pytest

from tests.support.model import ScriptedModel, calls, says
from tests.support.processes import EMPTY_TLS_CONTEXT, Installation
from tests.support.waiting import until

PAGE = Path(__file__).parents[2] / "docs" / "tutorial.md"
CODE_BLOCK = re.compile(r"(?P<prose>.*?)^```(?P<language>\w+)\n(?P<code>.*?)^```$", re.DOTALL | re.MULTILINE)
FILE_INSTRUCTION = re.compile(r"(Save\s+this\s+as|Add\s+this\s+to)\s+`([^`]+)`")
SKILLDESK_COMMAND = re.compile(r"((?:\w+=\S* )*)skilldesk (.+)")


def scripted_answer(request):
    """Stands in for a model: it calls a tool for each book id in the message, and then reports the results."""
    last = request["messages"][-1]
    if last["role"] == "tool":
        return says("Here is what I found.")
    if "echo tool" in last["content"]:
        return calls(("echo", {"word": "ping"}))
    tool = "reserve_book" if last["content"].startswith("Keep") else "find_book"
    wanted = [(tool, {"book_id": book_id}) for book_id in re.findall(r"B-\d{3}", last["content"])]
    return calls(*wanted) if wanted else says("I can't help with that.")


def shows(expected, output):
    """Whether the output is what the page shows, where "…" stands for any text and durations may differ."""
    expected, output = (re.sub(r"\(\d+ ms\)", "(ms)", text).strip() for text in (expected, output))
    pattern = ".*".join(re.escape(part.strip("\n")) for part in expected.split("…"))
    return re.fullmatch(pattern, output, re.DOTALL) is not None


class Reader:
    """Has one terminal. The shell runs its commands, except `skilldesk`, which is forked to save time."""

    def __init__(self, desk, model, home):
        self.desk, self.model, self.folder = desk, model, home
        self.output, self.failed = "", False
        self.home = home
        del desk.env["SKILLDESK_HOME"]

    def write_file(self, prose, code):
        verb, name = FILE_INSTRUCTION.findall(prose)[-1]
        if "SKILLDESK_MODEL" in code:
            code, replaced = re.subn(r"(?m)^OPENAI_BASE_URL=.*", f"OPENAI_BASE_URL={self.model.url}", code)
            assert replaced == 1, "the test may only reach the scripted model"
        with (self.folder / name).open("w" if verb.startswith("Save") else "a") as file:
            file.write(f"\n{code}")

    def run_commands(self, code):
        assert not self.failed, f"The page doesn't show this failure:\n{self.output}"
        self.output = ""
        for line in code.splitlines():
            assert not self.failed, self.output
            if line == "skilldesk serve":
                self.approve_on_the_server()
            elif command := SKILLDESK_COMMAND.fullmatch(line):
                self.run_skilldesk(shlex.split(command[2]), dict(pair.split("=") for pair in command[1].split()))
            else:
                self.run_in_shell(line)

    def run_in_shell(self, line):
        script = f'{line} && printf "%s\\n" "$PWD" "$SKILLDESK_HOME"'
        env = self.desk.env | {"HOME": str(self.home)}  # Skilldesk keeps the real one, which has its downloads.
        printed = subprocess.check_output(["sh", "-c", script], cwd=self.folder, env=env, text=True)
        folder, self.desk.env["SKILLDESK_HOME"] = printed.splitlines()[-2:]
        self.folder = Path(folder)

    def run_skilldesk(self, arguments, variables):
        assert (self.folder, self.desk.env["SKILLDESK_HOME"]) == (self.desk.home.parent, str(self.desk.home))
        done = self.desk.run(*arguments, **variables)
        self.failed = done.returncode != 0
        self.output += done.stdout + (done.stderr if self.failed else "")

    def approve_on_the_server(self):
        """Does over HTTP what the page asks of a browser: sets the password at the link, and approves the call."""
        self.desk.serve()
        link = re.search(r"http://127\.0\.0\.1:\d+/\S+", self.output)[0]
        assert link.startswith(self.desk.url)
        with httpx2.Client(
            base_url=self.desk.url, follow_redirects=True, timeout=60, verify=EMPTY_TLS_CONTEXT
        ) as browser:
            browser.get(link).raise_for_status()
            form = dict.fromkeys(["new_password1", "new_password2"], "a long tutorial password")
            browser.post(link, data=form | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}).raise_for_status()
            assert browser.get("/waiting/").url.path == "/waiting/"
            (call,) = browser.get("/api/v1/calls/?waiting=approval").json()["results"]
            headers = {"X-CSRFToken": browser.cookies["csrftoken"]}
            browser.post(f"/api/v1/calls/{call['id']}/approve/", headers=headers).raise_for_status()
            until(lambda: browser.get(f"/api/v1/calls/{call['id']}/").json()["result"])
        self.desk.server.terminate()
        self.desk.server.wait(60)

    def check_output(self, expected):
        assert shows(expected, self.output), f"The page shows:\n{expected}\nThe commands printed:\n{self.output}"
        assert self.failed == ("CommandError" in expected), self.output
        self.failed = False


@pytest.mark.processes
@pytest.mark.slow
@pytest.mark.parametrize("embeddings", ["default", "off"])
def test_the_tutorial_does_what_it_shows(tmp_path, embeddings):
    _installing, steps = PAGE.read_text().split("\n## 1. ")
    blocks = list(CODE_BLOCK.finditer(steps))
    assert len(blocks) * 2 == steps.count("```")
    with ScriptedModel() as model, Installation(tmp_path / "library" / "data", forked=True) as desk:
        model.default_script = scripted_answer
        if embeddings == "default":
            del desk.env["SKILLDESK_EMBEDDINGS"]
        reader = Reader(desk, model, tmp_path)
        for block in blocks:
            match block["language"]:
                case "sh":
                    reader.run_commands(block["code"])
                case "text":
                    reader.check_output(block["code"])
                case _:
                    reader.write_file(block["prose"], block["code"])
    assert not reader.failed, reader.output
    assert model.requests
    assert model.violations == []
