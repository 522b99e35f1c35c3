"""The facts of a history that are about no one patient, in a scratch file that every process can look them up in."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from schemas.records.events import UNDATED, AnyFact, FallReport, Note, origin_of
from schemas.records.events.incidents import INCIDENT, incident_name
from schemas.records.keys import EVERYONE, SHARED
from streams.engine.state import PatientState, new_state

_decode = msgspec.msgpack.Decoder(AnyFact).decode


def _withdraws(fact: AnyFact) -> bool:
    """Such a fact counts only from its own time, whereas a shared resource is known all along."""
    return fact.patient == EVERYONE or fact.patient.startswith(SHARED + INCIDENT)


class CommonFacts:
    def __init__(self, folder: Path) -> None:
        self._file = sqlite3.connect(folder / "common")
        self._file.executescript(
            "CREATE TABLE IF NOT EXISTS facts (name, packed); CREATE INDEX IF NOT EXISTS by_name ON facts (name)"
        )
        self._has_deletions = any(self._file.execute("SELECT 1 FROM facts WHERE name LIKE '~ %' LIMIT 1"))
        self.has_shared = any(self._file.execute("SELECT 1 FROM facts LIMIT 1"))

    def add(self, facts: Iterable[AnyFact]) -> None:
        rows = ((f"~ {f.id}" if _withdraws(f) else f.patient, msgspec.msgpack.encode(f)) for f in facts)
        with self._file:
            self._file.executemany("INSERT INTO facts VALUES (?, ?)", rows)

    def close(self) -> None:
        self._file.close()

    def state_of(self, key: str) -> PatientState:
        """Return a new patient's state, or a shared resource's with all that the history says of it."""
        state = new_state(key)
        if key.startswith(SHARED):
            state.record.fold(self.named(key))
        return state

    def deletions_of(self, facts: list[AnyFact]) -> list[AnyFact]:
        """Return the deletions of these facts' resources and their incidents' later versions, each for its patient."""
        if not self._has_deletions:
            return []
        latest = {origin_of(fact): fact for fact in facts}
        deletions = [
            replace(deletion, patient=fact.patient, known_at=deletion.at if deletion.at > UNDATED else fact.known_at)
            for name, fact in latest.items()
            for deletion in self.named(f"~ {name}")
        ]
        reports = [fact for fact in facts if type(fact) is FallReport and fact.register]
        own = {(incident_name(report), report.version) for report in reports}
        return deletions + [
            replace(later, patient=report.patient, known_at=max(later.known_at, report.known_at))
            for report in reports
            for later in self.named(f"~ {incident_name(report)}")
            if later.version > report.version and (later.id, later.version) not in own
        ]

    def with_texts(self, facts: list[AnyFact]) -> list[AnyFact]:
        """Return the facts, with each note that links to a Binary given that Binary's text."""
        return [
            replace(fact, text=self._text(fact.link)) if type(fact) is Note and fact.link else fact for fact in facts
        ]

    def _text(self, link: str) -> str:
        return next((fact.text for fact in reversed(self.named(SHARED + link)) if type(fact) is Note), "")

    def named(self, name: str) -> list[AnyFact]:
        rows = self._file.execute("SELECT packed FROM facts WHERE name = ? ORDER BY rowid", (name,))
        return [_decode(packed) for (packed,) in rows]
