"""A board whose entries go back through the engine and the note model, with a list in the place of Kafka."""

import re

from tests.messages import Patient, Scored, latest


class Reviewed:
    def __init__(self, board, monkeypatch):
        self.board, self.log, self.is_scoring = board, [], True
        monkeypatch.setattr("streams.kafka.client.publish", self._publish)

    def _publish(self, _, messages):
        self.log += [raw for raw, _ in messages]
        if self.is_scoring:
            self.score()

    def feed(self, *messages, until):
        self.board.now = Patient().time(until)
        self.log += messages
        self.score()

    def score(self):
        self.scored = Scored(*self.log, until=self.board.now, site=self.board.site)
        self.board.show(self.scored)

    @property
    def falls(self):
        """Dismissed findings too, oldest first."""
        held = latest(self.scored.of("fall"), "fall").values()
        return sorted((fall for fall in held if fall["accounts"]), key=lambda fall: fall["at"])

    @property
    def statuses(self):
        return [fall["status"] for fall in self.falls]

    @property
    def pages(self):
        return [kind for kind, _, priority in self.scored.alerts if priority == "notify"]

    def form(self, fall):
        """The hidden fields that the fall's page now has."""
        page = self.board.fetch(f"/falls/{fall['fall']}").body
        return {name: sorted(set(re.findall(f'name="{name}" value="(\\w+)"', page))) for name in ("saw", "standing")}

    def post(self, fall, action, form=None, headers=None, **fields):
        return self.board.fetch(f"/falls/{fall['fall']}/{action}", (form or self.form(fall)) | fields, headers=headers)
