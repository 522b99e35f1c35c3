"""Takes one person's facts through the engine in the order that they became known, with snapshots on the way."""

from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from models.dataset.rows import BETWEEN, MIDNIGHT, NOON
from models.features.view import View
from models.patient.record import Record
from models.patient.stays import Stay
from models.training.tabulating import UNENDED_STAY, Snapshot
from schemas.codes.drugs import SEDATIVES
from schemas.meaning.meanings import Meanings
from schemas.records.events import (
    END_OF_TIME,
    AnyFact,
    Diagnosis,
    FallReport,
    Medication,
    Observation,
    SignalValue,
    Verdict,
)
from schemas.records.keys import is_patient, is_provisional
from schemas.settings.site import Site, hours
from streams.engine.folding import fold_everywhere, shrink_if_due
from streams.engine.state import Facts, PatientState
from streams.offline.training.common_facts import CommonFacts
from streams.offline.training.reviewed_falls import fall_times
from streams.offline.training.signal_log import PersonsSignals
from streams.offline.training.timeline import timeline


class Walk:
    """Snapshots are taken at admission, noon and midnight, at each fall, and when a major factor comes or goes."""

    def __init__(
        self, facts: list[AnyFact], site: Site, ends_at: datetime, meanings: Meanings, common: CommonFacts
    ) -> None:
        self.snapshots: list[Snapshot] = []
        self.signals = PersonsSignals()
        self._site, self._meanings, self._common = site, meanings, common
        self._states: dict[str, PatientState] = {}
        self._beds: dict[str, tuple[PatientState, View]] = {}
        self._cuts = set(fall_times(facts))
        self._next: tuple[datetime, int] = END_OF_TIME, BETWEEN
        self._has_signals = any(type(fact) is SignalValue for fact in facts)
        at = ends_at
        for at, known in timeline([*facts, *common.deletions_of(facts)]):
            self._run_until(min(at, ends_at))
            if known := self.signals.take(at, known) if self._has_signals else known:
                self._fold(at, known)
        self._run_until(min(at + UNENDED_STAY, ends_at))

    def records(self) -> list[Record]:
        return [state.record for state in self._named_states()]

    @property
    def keys(self) -> list[str]:
        return list(self._states)

    @property
    def unnamed(self) -> int:
        """Count the charts that never got a record number."""
        return sum(is_provisional(key) and is_patient(key) and not state.home for key, state in self._states.items())

    def _named_states(self) -> Iterator[PatientState]:
        return (state for state in self._states.values() if not state.home and not is_provisional(state.key))

    def _run_until(self, until: datetime) -> None:
        while self._next[0] < until:
            self._look(*self._next)

    def _fold(self, at: datetime, known: dict[str, list[AnyFact]]) -> None:
        for state in self._named_states() if not self._beds else ():
            shrink_if_due(state, at, self._site)
        for key, facts in known.items():
            entry = Facts(key, at, facts, self._meanings.version)
            fold_everywhere(self._states, entry, self._meanings, self._common.state_of)
        before, self._beds = self._beds, {}
        for state in self._named_states():
            if (stay := state.record.stay) and _is_at_risk(stay):
                held = before.get(stay.id)
                self._beds[stay.id] = state, held[1] if held and held[0] is state else View(self._site)
        if before.keys() != self._beds.keys():
            self.snapshots += [Snapshot(at, name, None, BETWEEN) for name in before if name not in self._beds]
            self._next = (at, _clock_at(at, self._site.zone)) if self._beds else (END_OF_TIME, BETWEEN)
        elif self._beds and at < self._next[0] and any(self._is_news(f) for facts in known.values() for f in facts):
            self._next = at, BETWEEN

    def _look(self, at: datetime, clock: int) -> None:
        for name, (state, view) in self._beds.items():
            assert state.record.stay
            view.update(state.record, state.record.stay, at, state.unpublished)
            state.unpublished = set()
            if self._has_signals:
                self.signals.note_keys(name, {state.key, *state.absorbed}, at)
            self.snapshots.append(Snapshot(at, name, view.inputs, clock, view.factors))
            for drug in view.inputs.drugs.values():
                if drug.new_sedative:
                    self._cuts.add(drug.new_at + hours(self._site.band.new_sedative_hours))
        self._next = _next_on_clock(at, self._site.zone)
        for cut in self._cuts:
            if at < cut < self._next[0]:
                self._next = cut, BETWEEN

    def _is_news(self, fact: AnyFact) -> bool:
        """Say whether the hazard may have jumped, so that waiting for noon or midnight would blur the effect."""
        if type(fact) is Observation:
            shown = self._site.triggers.by_measure.get(fact.measure, ())
            return any(self._site.factor_table[name].pages and limits.holds(fact.value) for name, limits in shown)
        if type(fact) is Medication:
            return fact.status != "stopped" and not SEDATIVES.isdisjoint(fact.classes)
        return type(fact) in (FallReport, Verdict) or (type(fact) is Diagnosis and bool(fact.groups))


def _is_at_risk(stay: Stay) -> bool:
    return stay.status == "admitted" and not stay.is_assumed and stay.setting == "inpatient"


def _clock_at(at: datetime, zone: ZoneInfo) -> int:
    following, clock = _next_on_clock(at - timedelta.resolution, zone)
    return clock if following == at else BETWEEN


@lru_cache(4096)
def _next_on_clock(after: datetime, zone: ZoneInfo) -> tuple[datetime, int]:
    local = after.astimezone(zone)
    if local.hour < 12:
        return datetime.combine(local.date(), time(12), zone).astimezone(UTC), NOON
    midnight = datetime.combine(local.date() + timedelta(days=1), time(), zone).astimezone(UTC)
    # Where clocks go back across midnight, the second 23:30 comes after the first midnight.
    return (midnight, MIDNIGHT) if midnight > after else _next_on_clock(after + timedelta(hours=2), zone)
