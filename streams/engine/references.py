"""Resolves references to the resources that patients share: Medication, Location, Binary and incident.

Each has a key and a state of its own, as a patient has. A chart that lacks one asks that key, which answers at once and
again whenever the resource changes. So the two may arrive in either order, on any partitions.
"""

from collections.abc import Iterable
from datetime import datetime
from functools import partial

from msgspec.structs import replace

from models.patient.chart import SECTIONS
from models.patient.order_numbers import is_same_order, order_of
from schemas.meaning.meanings import Meanings
from schemas.records.events import (
    UNDATED,
    Admission,
    AnyFact,
    FallReport,
    Finding,
    Medication,
    Note,
    Observation,
    Resource,
)
from schemas.records.events.incidents import INCIDENT, incident_name, incident_of
from schemas.records.keys import SHARED
from schemas.records.sent import Description
from streams.engine.intake import placed
from streams.engine.state import Addressed, Ask, Facts, PatientState

ASKERS_KEPT = {False: 20_000, True: 2000}
"""The limit depends on whether the resource has arrived."""
ASKED_KEPT = 3000
INTERPRETED = ("movements", "diagnoses", "medications", "observations", "reports")


def share(state: PatientState, entry: Addressed) -> list[Addressed]:
    """Take an entry that is addressed to a shared resource, and return the answers."""
    before = _resource(state)
    if isinstance(entry, Facts):
        state.record.fold(entry.facts)
        resource = _resource(state)
        askers = state.askers if resource != before else []
    elif isinstance(entry, Ask):
        resource, askers = before, [entry.asker]
        if entry.asker not in state.askers:
            state.askers.append(entry.asker)
    else:
        return []
    answers: list[Addressed] = [Facts(key, entry.received_at, [replace(resource, patient=key)]) for key in askers]
    del state.askers[: -ASKERS_KEPT[not resource.withdrawn]]
    return answers


def _resource(state: PatientState) -> Resource:
    name, chart = state.key.removeprefix(SHARED), state.record.chart
    resource = Resource(patient=state.key, id=name, at=UNDATED, known_at=UNDATED)
    if described := chart.resources.get(name):
        resource.description = described.description
        resource.version = described.version if name.startswith(INCIDENT) else 0
    elif header := chart.notes.get(name):
        found: list[Finding | Observation] = [*chart.findings.values(), *chart.observations.values()]
        resource.document = (header, *(fact for fact in found if fact.digest == header.digest))
    else:
        resource.withdrawn = True
    return resource


class Resolver:
    """Interprets facts against one patient's chart, and notes which resources that chart lacks."""

    def __init__(self, state: PatientState, meanings: Meanings) -> None:
        self._state, self._meanings, self._chart = state, meanings, state.record.chart
        self._lacking: list[str] = []

    def fold(self, entry: Facts) -> set[str]:
        """Add the entry's facts to the chart, with whatever they now give a meaning to."""
        is_read_as_now = entry.mapping == self._meanings.version
        facts = []
        for fact in entry.facts:
            if type(fact) is not Resource:
                facts.append(fact)
                if not is_read_as_now or type(fact) in (Medication, Admission):
                    self._interpret(fact)
        changed = self._state.record.fold(facts)
        for fact in entry.facts:
            if type(fact) is Resource:
                changed |= self._take(fact)
            elif type(fact) is Medication and fact.status == "ordered":
                doses = [one for one in self._chart.medications.values() if one.status == "given" and one.order]
                if doses := [dose for dose in doses if is_same_order(dose, fact)]:
                    changed |= self._again(doses)
            elif type(fact) is Note and fact.link:
                changed |= self._read_linked(fact.link)
            elif type(fact) is FallReport and fact.register:
                self._lacking.append(incident_name(fact))
        return changed

    def reinterpret(self) -> set[str]:
        """Give every fact the meaning that the tables give it now."""
        changed = self._again(fact for section in INTERPRETED for fact in getattr(self._chart, section).values())
        changed |= self._again(self._older_orders())
        for link in dict.fromkeys(note.link for note in self._chart.notes.values() if note.link):
            changed |= self._read_linked(link)
        return changed

    def asks(self, at: datetime) -> list[Addressed]:
        """An incident's key hears of a version only from the chart that has it, so its answer cannot overtake one."""
        if not self._lacking:
            return []
        held = (incident_of(report) for report in self._chart.reports.values() if report.register)
        told = [Facts(incident.patient, at, [incident]) for incident in held if incident.id in self._lacking]
        asked = self._state.asked
        new = [name for name in dict.fromkeys(self._lacking) if name not in asked]
        asked |= dict.fromkeys(new, False)
        for name in list(asked)[:-ASKED_KEPT] if new else ():
            del asked[name]
        return [*told, *(Ask(SHARED + name, at, self._state.key) for name in new)]

    def _take(self, resource: Resource) -> set[str]:
        """An answer always counts as a change, since results may have been held back until it came."""
        if resource.withdrawn:
            if resource.id in self._state.asked:
                self._state.asked[resource.id] = True
            return {"resources"}
        self._state.asked.pop(resource.id, None)
        if resource.id.startswith(INCIDENT):
            return {"resources"} | self._withdraw_outdated(resource)
        is_update = resource.id in self._chart.resources
        self._state.record.fold([resource])
        if resource.document:
            return {"resources"} | self._read_linked(resource.id)
        if "Location/" in resource.id:
            return {"resources"} | self._again(self._chart.movements.values())
        drugs = (*self._chart.medications.values(), *self._older_orders())
        return {"resources"} | self._again(one for one in drugs if one.awaits or is_update)

    def _older_orders(self) -> list[Medication]:
        held = self._chart.superseded.values()
        return [one for versions in held for one in versions if type(one) is Medication and one.status == "ordered"]

    def _withdraw_outdated(self, incident: Resource) -> set[str]:
        """The tombstone outranks every version but the latest, which may yet come here with a stay that is moved."""
        return self._state.record.fold(
            [
                replace(report, withdrawn=True, amended=True, version=incident.version - 1)
                for report in self._chart.reports.values()
                if incident_name(report) == incident.id and report.version < incident.version
            ]
        )

    def _find(self, name: str) -> Description | None:
        if resource := self._chart.resources.get(name):
            return resource.description
        if not name.startswith("#"):
            self._lacking.append(name)
        return None

    def _interpret(self, fact: AnyFact) -> None:
        lacking = len(self._lacking)
        self._meanings.interpret(fact, self._find, partial(order_of, self._chart))
        if type(fact) is Medication:
            fact.awaits = len(self._lacking) > lacking

    def _again(self, facts: Iterable[AnyFact]) -> set[str]:
        changed = set()
        for fact in facts:
            before = replace(fact)
            self._interpret(fact)
            if fact != before:
                changed.add(SECTIONS[type(fact)])
        self._state.record.derive(changed)
        return changed

    def _read_linked(self, link: str) -> set[str]:
        """Make what was found in a Binary's text the findings of each note that links to it."""
        if not (resource := self._chart.resources.get(link)):
            self._lacking.append(link)
            return set()
        header, *found = resource.document
        assert isinstance(header, Note)
        facts: list[AnyFact] = []
        for note in [note for note in self._chart.notes.values() if note.link == link and not note.withdrawn]:
            note.digest, note.unread = header.digest, header.unread
            own = {"patient": note.patient, "at": note.at, "known_at": note.known_at, "stay": note.stay}
            for fact in found:
                fact = replace(fact, **own, id=note.id + fact.id.removeprefix(link), note=note.id, by_arrival=True)
                facts.append(placed(fact, note, self._meanings.site.zone) if isinstance(fact, Finding) else fact)
        changed = self._state.record.fold(facts) | {"notes"}
        self._state.record.derive(changed)
        return changed
