"""What a user does over REST, for both Django's test client and a real HTTP client."""

from tests.support.waiting import until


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


class ChatClientMixin:
    """Chat actions for a class that has `get(path)` and `post(path, **body)`."""

    _conversation = None

    @property
    def conversation(self):
        self._conversation = self._conversation or self.post("conversations/").json()["id"]
        return self._conversation

    def new_conversation(self):
        self._conversation = None

    def events(self, turn=None):
        found, more = [], True
        while more:
            page = self.get(f"conversations/{self.conversation}/events/?after={len(found)}").json()
            found, more = found + page["results"], page["next"]
        return Events(event for event in found if turn in (None, event["turn"]))

    def send(self, text, **more):
        response = self.post(f"conversations/{self.conversation}/messages/", text=text, **more)
        assert response.status_code == 202, response.json()
        return response.json()["turn"]

    def wait_for_turn(self, turn):
        """Wait until a turn has finished or paused, and return its events."""

        def events_once_stopped():
            events = self.events(turn)
            last = [event["type"] for event in events if event["type"].startswith("turn.")][-1]
            return (last == "turn.paused" or events.of("turn.finished")) and events

        return until(events_once_stopped, 60)

    def say(self, text, **more):
        return self.wait_for_turn(self.send(text, **more))

    def answer(self, events, verb, **body):
        """Approve, decline or answer the last call that waited, and return its turn's events."""
        response = self.post(f"calls/{events.waiting['call']}/{verb}/", **body)
        assert response.status_code == 200, response.json()
        return self.wait_for_turn(events.waiting["turn"])

    def call(self, skill, /, **arguments):
        return self.post(f"skills/{skill}/invoke/", arguments=arguments).json()

    def invoke(self, skill, /, **arguments):
        return self.call(skill, **arguments)["result"]

    def result_of(self, call):
        return until(lambda: self.get(f"calls/{call['id']}/").json()["result"])
