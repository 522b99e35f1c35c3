"""A patient's chart with what follows from it. The live engine and training both fold facts through this."""

from collections.abc import Iterable

from msgspec import Struct

from models.patient.chart import SHELVES, Chart
from models.patient.falls import PatientFall, falls_of
from models.patient.person import Person, person_of, surviving_key
from models.patient.retention import trim
from models.patient.stays import Stay, stays_of
from schemas.events import AnyFact, Note

OF_PERSON = frozenset({"demographics", "merges"})
OF_STAYS = OF_PERSON | {"movements"}
OF_FALLS = OF_STAYS | {"reports", "notes", "findings", "verdicts"}


class Record(Struct, omit_defaults=True):
    patient: str
    """The identifier that results are published under: after a merge, the survivor's."""
    chart: Chart
    person: Person
    stays: list[Stay] = []
    falls: list[PatientFall] = []
    simulated: bool = False

    def fold(self, facts: Iterable[AnyFact]) -> set[str]:
        """Add the facts, and return the names of the chart's shelves that changed in a way that may matter."""
        chart, changed = self.chart, set()
        for fact in facts:
            shelf = SHELVES[type(fact)]
            # A new note's header changes nothing until the note model has found something.
            is_bare_header = type(fact) is Note and not (fact.withdrawn or fact.id in chart.notes or chart.findings)
            if chart.add(fact):
                trim(chart, shelf)
                self.simulated |= fact.simulated
                if not is_bare_header:
                    changed.add(shelf)
        self.derive(changed)
        return changed

    def derive(self, changed: set[str]) -> None:
        chart = self.chart
        if "merges" in changed:
            self.patient = surviving_key(chart, self.patient)
        if not OF_PERSON.isdisjoint(changed):
            self.person = person_of(chart, self.patient)
        if not OF_STAYS.isdisjoint(changed):
            self.stays = stays_of(chart, self.person.died_at)
        if (self.falls or chart.reports or chart.findings) and not OF_FALLS.isdisjoint(changed):
            self.falls = falls_of(chart, self.stays, self.falls)


def new_record(patient: str) -> Record:
    return Record(patient, Chart(), Person())
