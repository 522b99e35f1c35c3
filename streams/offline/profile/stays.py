"""Folds a feed to find who is in a bed at its end, and which inputs its stays have."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from models.patient.record import Record
from models.patient.stays import Stay, stay_of
from schemas.meaning.meanings import Meanings
from schemas.records.events import (
    UNDATED,
    AnyFact,
    Diagnosis,
    Fact,
    FallReport,
    Medication,
    Note,
    Observation,
    Procedure,
)
from schemas.records.keys import SHARED, is_patient, is_provisional
from schemas.settings.site import Site
from streams.engine.folding import fold_everywhere
from streams.engine.intake import entries_of
from streams.engine.state import PatientState
from streams.feeds.clock import Received

PATIENTS_HELD = 20_000
CHECK_EVERY = 1000
# Each input, and what needs it.
INPUTS = {
    "age": "the Cox score and the band",
    "sex": "the Cox score",
    "service": "the Cox score",
    "source": "the Cox score",
    "ward": "the board and alerts",
    "scale": "the band, which is never low without one",
    "delirium_screen": "the band",
    "mobility_test": "the band and trained models",
    "bone_density": "injury severity",
    "diagnoses": "the band and trained models",
    "procedures": "trained models",
    "drugs": "the band and post-fall alerts",
    "notes": "finding undocumented falls",
    "fall_reports": "the register and training",
}
BY_KIND = {Diagnosis: "diagnoses", Procedure: "procedures", Note: "notes", FallReport: "fall_reports"}


class Stays:
    def __init__(self, site: Site, meanings: Meanings) -> None:
        self.total = 0
        self.having: Counter[str] = Counter()
        self.census: Counter[str] = Counter()
        self.wards: Counter[str] = Counter()
        self.dead_letters: Counter[tuple[str, str]] = Counter()
        """These are the engine's own, by code and reason."""
        self.shared_numbers = 0
        self.unlinked = 0
        self.unmatched_reports = 0
        self.counted_early = 0
        self._measures, self._meanings = site.measure_table, meanings
        self._states: dict[str, PatientState] = {}
        # A chart keeps only its latest values, so one sighting a day is kept of each input.
        self._sightings: defaultdict[str, dict[tuple[str, str, object], Fact]] = defaultdict(dict)

    def count(self, messages: Iterable[Received]) -> None:
        for n, message in enumerate(messages, 1):
            for entry in entries_of(message.parsed, message.at)[0]:
                for letter in fold_everywhere(self._states, entry, self._meanings):
                    self.dead_letters[letter.code, letter.reason] += 1
            self._sight(message.parsed.facts)
            if n % CHECK_EVERY == 0 and len(held := self._charts()) > PATIENTS_HELD:
                held.sort(key=lambda state: (any(stay.is_open for stay in state.record.stays), state.heard_at))
                quiet = held[: -PATIENTS_HELD * 3 // 4]
                self.counted_early += len(quiet)
                self._retire(quiet)
        self._retire(self._charts())

    def _charts(self) -> list[PatientState]:
        return [state for state in self._states.values() if not state.home and is_patient(state.key)]

    def _sight(self, facts: list[AnyFact]) -> None:
        for fact in facts:
            if not fact.withdrawn and is_patient(fact.patient) and (name := self._input(fact)):
                at = fact.until or fact.at if isinstance(fact, FallReport) else fact.at
                sighting = Fact(patient="", id="", at=at, known_at=at, stay=fact.stay)
                self._sightings[fact.patient].setdefault((name, fact.stay, fact.stay or at.date()), sighting)

    def _input(self, fact: AnyFact) -> str | None:
        if isinstance(fact, Observation):
            kind = self._measures[fact.measure].kind.removesuffix("_item") if fact.measure in self._measures else ""
            return kind if kind in INPUTS else None
        if isinstance(fact, Medication):
            return "drugs" if fact.classes else None
        if isinstance(fact, Note) and fact.link:
            binary = self._states.get(SHARED + fact.link)
            return "notes" if binary and any(not note.unread for note in binary.record.chart.notes.values()) else None
        if isinstance(fact, Note | Diagnosis) and fact.unread:
            return None
        return BY_KIND.get(type(fact))

    def _retire(self, states: list[PatientState]) -> None:
        for state in states:
            keys = (state.key, *state.absorbed)
            sightings = [(name, fact) for key in keys for (name, *_), fact in self._sightings.pop(key, {}).items()]
            self.shared_numbers += state.shared_reported_at is not None
            if is_provisional(state.key):
                self.unlinked += 1
            else:
                self._add(state.record, sightings)
            for key in keys:
                self._states.pop(key, None)

    def _add(self, record: Record, sightings: list[tuple[str, Fact]]) -> None:
        placed = [(name, fact, stay_of(record.stays, fact)) for name, fact in sightings if name != "fall_reports"]
        for stay in record.stays:
            if stay.status != "cancelled" and not stay.awaits_whole:
                self.total += 1
                self.wards.update({place.ward for place in stay.places} - {""})
                seen = {name for name, fact, within in placed if within is stay or fact.at == UNDATED}
                self.having.update(seen | _details(record, stay))
        self.unmatched_reports += sum(not any(stay.id == fall.stay for stay in record.stays) for fall in record.falls)
        if (last := record.stay) and last.is_open:
            self.census[last.places[-1].ward if last.places else ""] += 1


def _details(record: Record, stay: Stay) -> set[str]:
    details = {
        "age": record.person.birth_date,
        "sex": record.person.sex,
        "service": stay.service,
        "source": stay.source,
        "ward": any(place.ward for place in stay.places),
        "fall_reports": any(fall.stay == stay.id for fall in record.falls),
    }
    return {name for name, present in details.items() if present}
