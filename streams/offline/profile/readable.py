"""How much of a feed's doses, orders, diagnoses and notes can be read, once its references have been followed."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from schemas.meaning.meanings import Meanings
from schemas.records.events import AnyFact, Diagnosis, Medication, Note, Resource
from schemas.records.keys import SHARED
from schemas.records.sent import Description, Sent
from streams.offline.profile.counts import Counts

KINDS = ("doses", "orders", "diagnoses", "notes")
HELD = 200_000
"""This many orders, shared resources and waiting drugs are held. Past that, the oldest half is let go."""

_Waiting = tuple[bool, Sent, str, str]
"""This holds whether it is a dose, what was sent, the patient and the order."""


class Share(Struct):
    read: int
    of: int


class Readable:
    def __init__(self, meanings: Meanings, unmapped: Counts) -> None:
        self.unread_notes: Counter[str] = Counter()
        """Unread notes are counted by the reason."""
        self.as_needed = 0
        """This counts the as-needed orders of drugs that may bear on falls."""
        self._meanings, self._unmapped = meanings, unmapped
        self._shares = {kind: Share(0, 0) for kind in KINDS}
        self._resources: dict[str, Description | None] = {}
        self._orders: dict[tuple[str, str], Medication] = {}
        self._waiting: Counter[_Waiting] = Counter()
        self._binaries: dict[str, str] = {}
        self._links: Counter[tuple[str, str]] = Counter()

    def add(self, facts: Iterable[AnyFact]) -> None:
        for fact in facts:
            if fact.withdrawn or fact.arrived < 0:  # the second is an earlier version that an export implies
                continue
            if isinstance(fact, Medication) and fact.status != "stopped":
                self._drug(fact)
            elif isinstance(fact, Diagnosis):
                self._count("diagnoses", not fact.unread)
            elif isinstance(fact, Resource):
                self._resources[fact.id] = fact.description
            elif isinstance(fact, Note) and fact.patient.startswith(SHARED):
                self._binaries[fact.id] = fact.unread
            elif isinstance(fact, Note) and fact.link:
                self._links[fact.link, fact.unread] += 1
            elif isinstance(fact, Note):
                self.add_note(fact.unread)
        if (
            max(len(self._waiting), len(self._orders), len(self._resources), len(self._binaries), len(self._links))
            > HELD
        ):
            self.shares()
            self._orders = dict(list(self._orders.items())[-HELD // 2 :])
            self._resources = dict(list(self._resources.items())[-HELD // 2 :])
            self._binaries = dict(list(self._binaries.items())[-HELD // 2 :])

    def add_note(self, unread: str, count: int = 1) -> None:
        self._count("notes", not unread, count)
        if unread:
            self.unread_notes[unread] += count

    def shares(self) -> dict[str, Share]:
        """What still waits for another resource is counted as it stands."""
        for (is_dose, sent, patient, order), count in self._waiting.items():
            ordered = self._orders.get((patient, order))
            drug = self._meanings.drug(sent, self._resources.get, ordered if is_dose else None)
            self._count("doses" if is_dose else "orders", not drug.unread, count)
            if drug.unread:
                code, label, _ = sent.codes[0] if sent.codes else ("", "", "")
                label = drug.name if drug.unread == "unknown_name" else label
                self._unmapped.add("drugs", code, label, count=count)
        for (link, unread), count in self._links.items():
            self.add_note(self._binaries.get(link, unread), count)
        self._waiting.clear()
        self._links.clear()
        return self._shares

    def _drug(self, fact: Medication) -> None:
        is_dose = fact.status == "given"
        if not is_dose:
            is_new = (fact.patient, fact.order) not in self._orders
            self.as_needed += is_new and fact.as_needed and bool(fact.classes or fact.unread)
            self._orders[fact.patient, fact.order] = fact
        if fact.unread and fact.sent:
            self._waiting[is_dose, fact.sent, fact.patient if is_dose else "", fact.order if is_dose else ""] += 1
        else:
            self._count("doses" if is_dose else "orders", True)

    def _count(self, kind: str, is_read: bool, count: int = 1) -> None:
        self._shares[kind].of += count
        self._shares[kind].read += count if is_read else 0
