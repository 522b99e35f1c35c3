"""A patient's chart with what follows from it. The live engine and training both fold facts through this."""

from collections.abc import Iterable
from functools import cached_property

from msgspec import Struct

from models.patient.chart import SECTIONS, Chart
from models.patient.drug_retention import bring_back
from models.patient.drugs import Courses
from models.patient.encounters import Encounters
from models.patient.fall_stays import bears_on_falls
from models.patient.falls import PatientFall, falls_of
from models.patient.person import Person, person_of, surviving_key
from models.patient.retention import trim
from models.patient.stays import Stay, current_stay
from schemas.records.events import AnyFact, Deletion, Medication, Movement, Note

OF_PERSON = frozenset({"demographics", "merges"})
OF_RECORD = OF_PERSON | {"movements"}
OF_STAYS = frozenset({"person", "merges", "movements"})
"""Among the names of sections that have changed, "person" says that who the patient is has changed with them."""
OF_FALLS = frozenset({"person", "merges", "falls", "reports", "notes", "findings", "verdicts", "after_falls"})
"""The name "falls" says that a change to the stays bears on the falls, as few movements do."""


class Record(Struct, omit_defaults=True, dict=True):
    patient: str
    """The identifier that results are published under: after a merge, the survivor's."""
    chart: Chart
    person: Person
    stays: list[Stay] = []
    falls: list[PatientFall] = []
    simulated: bool = False

    @cached_property
    def encounters(self) -> Encounters:
        return Encounters(self.chart)

    @cached_property
    def courses(self) -> Courses:
        return Courses()

    @cached_property
    def stay(self) -> Stay | None:
        """Return the current stay."""
        return current_stay(self.stays)

    def fold(self, facts: Iterable[AnyFact]) -> set[str]:
        """Add the facts, and return the names of the chart's sections that changed in a way that may matter."""
        changed = set()
        for fact in facts:
            for one in self.chart.deleted_by(fact) if type(fact) is Deletion else (fact,):
                is_idle = _is_idle(one, self.chart)
                if self._add(one) and not is_idle:
                    changed.add(SECTIONS[type(one)])
        stays = self.stays
        if not OF_RECORD.isdisjoint(changed):
            self._derive_stays(changed)
        if self._may_have_falls:
            if "movements" in changed and bears_on_falls(self.chart, self.falls, stays, self.stays):
                changed.add("falls")
            self._derive_falls(changed)
        return changed

    def derive(self, changed: set[str]) -> None:
        """Work out again what follows from these sections, after they have been changed other than by `fold`."""
        if "movements" in changed:
            self.__dict__.pop("encounters", None)
            changed.add("falls")
        if "medications" in changed:
            self.__dict__.pop("courses", None)
        self._derive_stays(changed)
        if self._may_have_falls:
            self._derive_falls(changed)

    @property
    def _may_have_falls(self) -> bool:
        return bool(self.falls or self.chart.reports or self.chart.findings or self.chart.verdicts)

    def _add(self, fact: AnyFact) -> bool:
        chart = self.chart
        if isinstance(fact, Movement):
            encounters, before = self.encounters, chart.movements.get(fact.id)
            if is_added := chart.add(fact):
                encounters.add(chart.movements[fact.id], before)
        else:
            if type(fact) is Medication:
                if chart.ended_orders:
                    bring_back(chart, fact)
                if fact.id in chart.medications:  # an order's older versions count too
                    self.__dict__.pop("courses", None)
            if is_added := chart.add(fact):
                trim(chart, fact)
        self.simulated |= is_added and fact.simulated
        return is_added

    def _derive_falls(self, changed: set[str]) -> None:
        if not OF_FALLS.isdisjoint(changed):
            self.falls = falls_of(self.chart, self.stays, self.falls)

    def _derive_stays(self, changed: set[str]) -> None:
        chart, person = self.chart, self.person
        if "merges" in changed:
            self.patient = surviving_key(chart, self.patient)
        if not OF_PERSON.isdisjoint(changed):
            self.person = person_of(chart, self.patient)
            if self.person != person:
                changed.add("person")
        if "movements" in changed or self.person.died_at != person.died_at:
            self.stays = self.encounters.stays(self.person.died_at)
            self.__dict__.pop("stay", None)


def _is_idle(fact: AnyFact, chart: Chart) -> bool:
    """A new note changes nothing until the note model has found something, and nor does a new drug in no class."""
    if type(fact) is Note:
        is_found = any(finding.note == fact.id for finding in chart.findings.values())
        return not (fact.withdrawn or fact.unread or fact.id in chart.notes or is_found)
    if type(fact) is Medication:
        return not (fact.classes or fact.unread or fact.status == "stopped" or fact.id in chart.medications)
    return False


def new_record(patient: str) -> Record:
    return Record(patient, Chart(), Person())
