"""What a person does over REST, whichever client carries it."""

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
        found, more = [], True
        while more:
            page = self.get(f"conversations/{self.conversation}/events/?after={len(found)}").json()
            found, more = found + page["results"], page["next"]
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
