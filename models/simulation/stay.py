"""What the simulator makes: a stay, the entries in its chart, and the truth behind them.

Times are epoch seconds on whole minutes. `at` is when a thing happened and `known` is when its message is sent.
"""

from dataclasses import dataclass, field
from datetime import date
from typing import Literal, NamedTuple

from models.simulation import local_codes
from models.simulation.codes import Code
from models.simulation.sites import Hospital, Service, Source

Harm = Literal["none", "minor", "moderate", "major", "death"]


@dataclass(frozen=True, slots=True)
class Patient:
    """`conditions` are chronic ICD-10-CM codes. `t_score` is None for a patient who has had no scan."""

    hospital: Hospital
    number: int
    born: date
    sex: Literal["female", "male"]
    race: Code
    conditions: tuple[str, ...]
    t_score: float | None
    earlier_stays: int = 0

    @property
    def mrn(self) -> str:
        return str(700100 + self.number)

    @property
    def name(self) -> tuple[str, str]:
        return "Testpatient", f"{self.hospital.name.title()}{self.number}"


class Placement(NamedTuple):
    """`emergency` is the patient's class. A boarder is an inpatient who is still in an emergency bed."""

    start: int
    end: int
    ward: str
    room: str
    bed: str
    emergency: bool = False


@dataclass(frozen=True, slots=True)
class Booking:
    """A stay as planned, before anything clinical is drawn. `age` is in completed years at admission."""

    patient: Patient
    visit: str
    age: int
    service: Service
    source: Source
    placements: tuple[Placement, ...]
    realistic: bool = field(default=False, kw_only=True)

    @property
    def admit(self) -> int:
        """Return when the visit began, which may be in the emergency department."""
        return self.placements[0].start

    @property
    def inpatient_at(self) -> int | None:
        return next((placement.start for placement in self.placements if not placement.emergency), None)

    @property
    def discharge(self) -> int:
        return self.placements[-1].end


class Diagnosis(NamedTuple):
    """`kind` is admitting, working or final (HL7 table 0052). Final coding is undated."""

    code: Code
    kind: Literal["A", "W", "F"]
    at: int | None


class Result(NamedTuple):
    code: Code
    value: float | str
    unit: str = ""


class Frequency(NamedTuple):
    """`pattern` is from HL7 table 0335, and `hours` are those of the drug rounds at which it may be given."""

    pattern: str
    hours: tuple[int, ...]


class Route(NamedTuple):
    hl7: str
    text: str
    snomed: str


class Dosage(NamedTuple):
    """`product` is the drug as the hospital codes it."""

    product: Code
    amount: float
    unit: str
    route: Route
    frequency: Frequency
    as_needed: bool


@dataclass(slots=True)
class Entry:
    """One thing in the chart, and so one HL7 message."""

    at: int
    known: int


@dataclass(slots=True)
class Admission(Entry):
    diagnoses: list[Diagnosis]


@dataclass(slots=True)
class Transfer(Entry):
    pass


@dataclass(slots=True)
class Discharge(Entry):
    pass


@dataclass(slots=True)
class NewDiagnoses(Entry):
    diagnoses: list[Diagnosis]
    from_billing: bool = False


@dataclass(slots=True)
class Procedure(Entry):
    code: Code


@dataclass(slots=True)
class Order(Entry):
    """`drug` is its ATC code. The tidy hospital gives no dosage, and orders a drug once, so it needs no number."""

    drug: Code
    dosage: Dosage | None = None
    number: int | None = None

    @property
    def product(self) -> Code:
        return self.dosage.product if self.dosage else self.drug


@dataclass(slots=True)
class HomeMedicine(Entry):
    """It has been taken since `at`, and `order` continues it."""

    order: Order


@dataclass(slots=True)
class Stop(Entry):
    order: Order


@dataclass(slots=True)
class Dose(Entry):
    order: Order
    given: bool = True


@dataclass(slots=True)
class Results(Entry):
    results: list[Result]
    panel: Code | None = None
    corrects: "Results | None" = None


@dataclass(slots=True)
class BoneReport(Entry):
    lines: list[str]


@dataclass(slots=True)
class Note(Entry):
    text: str


@dataclass(slots=True)
class FallReport(Entry):
    harm: Harm
    assisted: bool


@dataclass(slots=True)
class Identified(Entry):
    """Until now the patient was registered as `unknown`, which is merged into their own record."""

    unknown: Patient


class Fall(NamedTuple):
    """A fall that truly happened. `harm_probability` is the chance that it had of moderate harm or worse."""

    at: int
    harm: Harm
    harm_probability: float
    injury: str | None
    assisted: bool
    reported_at: int | None
    noted_at: int | None

    @property
    def reported(self) -> bool:
        return self.reported_at is not None

    @property
    def noted(self) -> bool:
        return self.noted_at is not None


class HazardStep(NamedTuple):
    """The true hazard from `start` until the next step or the discharge."""

    start: int
    falls_per_day: float


@dataclass(frozen=True, slots=True)
class Stay(Booking):
    """A stay as it went. `entries` are in the order in which they are sent."""

    entries: list[Entry]
    falls: list[Fall]
    hazard: list[HazardStep]

    @property
    def died(self) -> bool:
        return any(fall.harm == "death" for fall in self.falls)

    def order_id(self, order: Order) -> str:
        return f"{self.visit}-{order.drug.code}" if order.number is None else f"{self.visit}-RX{order.number}"

    def first_registered_as(self) -> Patient:
        return next((entry.unknown for entry in self.entries if isinstance(entry, Identified)), self.patient)

    def service_code(self, placement: Placement) -> str:
        if placement.emergency:
            return local_codes.EMERGENCY_SERVICE
        is_local = self.realistic and self.patient.hospital.local_rows_and_services
        return local_codes.SERVICES.get(self.service.name, self.service.name) if is_local else self.service.name
