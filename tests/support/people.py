"""A person who uses the REST API."""

import io
import json

from django.core.management import call_command
from django.test import Client

from accounts.actions import ensure_user, issue_token
from accounts.roles import Role
from tests.support.waiting import until


def command(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), stdout=output, stderr=io.StringIO())
    return output.getvalue()


class Events(list):
    def of(self, kind):
        return [event for event in self if event["type"] == kind]

    @property
    def reply(self):
        return [event["text"] for event in self.of("message.created") if event["role"] == "assistant"][-1]

    @property
    def calls(self):
        return [(event["skill"], event["arguments"]) for event in self.of("call.started") if not event["parent"]]

    @property
    def results(self):
        return [event["result"] for event in self.of("call.finished")]

    @property
    def codes(self):
        return [result["code"] for result in self.results]

    @property
    def waiting(self):
        return self.of("call.waiting")[-1]

    @property
    def outcome(self):
        (finished,) = self.of("turn.finished")
        return finished["outcome"]


class Chatting:
    """Needs `get(path)` and `post(path, **body)`."""

    _conversation = None

    @property
    def conversation(self):
        self._conversation = self._conversation or self.post("conversations/").json()["id"]
        return self._conversation

    def start_afresh(self):
        self._conversation = None

    def events(self, turn=None):
        found = []
        while page := self.get(f"conversations/{self.conversation}/events/?after={len(found)}").json()["results"]:
            found += page
        return Events(event for event in found if turn in (None, event["turn"]))

    def send(self, text, **more):
        response = self.post(f"conversations/{self.conversation}/messages/", text=text, **more)
        assert response.status_code == 202, response.json()
        return response.json()["turn"]

    def settled(self, turn):
        def at_rest():
            events = self.events(turn)
            last = [event["type"] for event in events if event["type"].startswith("turn.")][-1]
            return (last == "turn.paused" or events.of("turn.finished")) and events

        return until(at_rest, 60)

    def say(self, text, **more):
        return self.settled(self.send(text, **more))

    def answer(self, events, verb, **body):
        """Acts on the last call that waited, and returns its turn's events."""
        response = self.post(f"calls/{events.waiting['call']}/{verb}/", **body)
        assert response.status_code == 200, response.json()
        return self.settled(events.waiting["turn"])

    def call(self, skill, /, **arguments):
        return self.post(f"skills/{skill}/invoke/", arguments=arguments).json()

    def invoke(self, skill, /, **arguments):
        return self.call(skill, **arguments)["result"]

    def result_of(self, call):
        return until(lambda: self.get(f"calls/{call['id']}/").json()["result"])


class Person(Chatting):
    def __init__(self, name, role="user"):
        self.user = ensure_user(name, Role(role))
        self.client = Client(headers={"Authorization": f"Bearer {issue_token(self.user)}"})

    @property
    def browser(self):
        """Signed in with a session, for pages."""
        client = Client()
        client.force_login(self.user)
        return client

    def join(self, group):
        self.user.groups.create(name=group)

    def request(self, method, path, body=None):
        data = "" if body is None else json.dumps(body)
        return self.client.generic(method, f"/api/v1/{path}", data, "application/json")

    def get(self, path):
        return self.request("GET", path)

    def post(self, path, /, **body):
        return self.request("POST", path, body)

    def patch(self, path, /, **body):
        return self.request("PATCH", path, body)

    def edit(self, skill, /, **fields):
        response = self.patch(f"skills/{skill}/", force=True, **fields)
        assert response.status_code == 200, response.json()
        return response.json()

    def route(self, message, **more):
        return self.post("route/", message=message, **more).json()


def add_skills(*entries):
    from skills.actions import catalogue
    from skills.editing import Edit
    from skills.importers.catalogue_file import read_entries

    found = read_entries(list(entries))
    catalogue.save(None, Edit(found.skills, found.domains))
