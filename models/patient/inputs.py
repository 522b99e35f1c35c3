"""What is known of a patient at one moment of a stay: all that the band and the models may use."""

from datetime import datetime, timedelta

from msgspec import Struct

from models.patient.drugs import Drug
from models.patient.falls import PatientFall
from models.patient.record import Record
from models.patient.stays import LEAD_IN, Stay
from schemas.records.events import END_OF_TIME, UNDATED, Concern, Diagnosis, Observation, Procedure, UnreadKind

EARLIER_STAYS_SEEN = 8


class Scope(Struct, frozen=True, gc=False):
    """What decides which of a chart's facts bear on a stay."""

    admitted_at: datetime
    last_left: datetime
    """When the stay before this one ended."""
    age: int | None
    sex: str

    @property
    def opens(self) -> datetime:
        return max(self.admitted_at - LEAD_IN, self.last_left)


def scope_of(record: Record, stay: Stay, age: int | None) -> Scope:
    earlier = (
        one for one in reversed(record.stays) if one.admitted_at <= stay.admitted_at and not stay.is_named(one.id)
    )
    ends = (other.discharged_at for _, other in zip(range(EARLIER_STAYS_SEEN), earlier, strict=False))
    last_left = max((end for end in ends if end and end <= stay.began_at), default=UNDATED)
    return Scope(stay.began_at, last_left, age, record.person.sex)


class Inputs(Struct, gc=False):
    """Each group of fields is filled in by one of the parts in `parts`. Nothing that it holds is changed in place."""

    now: datetime
    stay: Stay
    age: int | None = None
    sex: str = ""
    race: str = ""

    falls: list[PatientFall] = []
    """These are this stay's falls, in any status."""
    earlier_falls: list[PatientFall] = []
    """These falls were reported or confirmed in the past year, outside this stay."""
    fell_recently: bool = False
    """This says whether one of those is within the lifetime of the factor `recent_fall`."""
    concerns: list[Concern] = []

    measures: dict[str, Observation] = {}
    """This holds the latest value of each measure."""
    scale_at: datetime | None = None
    """When the patient was last scored on one of the site's scales."""
    scale_is_fresh: bool = False
    childrens_scale_is_fresh: bool = False
    results_change_at: datetime = END_OF_TIME

    signals: dict[str, float] = {}
    """These are the features of the signals that a model has asked for."""
    signals_change_at: datetime = END_OF_TIME

    checks: dict[str, datetime] = {}
    """When each part of an assessment, and each post-fall check, was last done. It is empty where there is a score."""

    diagnoses: list[Diagnosis] = []
    procedures: list[Procedure] = []
    drugs: dict[str, Drug] = {}
    as_needed: tuple[str, ...] = ()
    """These drugs are only shown, since no dose has been given."""
    unread_drugs: dict[str, str] = {}
    drugs_change_at: datetime = END_OF_TIME
    unread_messages: dict[UnreadKind, list[str]] = {}

    features: dict[str, float] = {}

    @property
    def hours_in(self) -> float:
        return max(self.now - self.stay.admitted_at, timedelta()).total_seconds() / 3600

    @property
    def changes_at(self) -> datetime:
        """When a result or a drug next lapses, which is worth a new score. Slower changes wait for the routine one."""
        return min(self.results_change_at, self.signals_change_at, self.drugs_change_at)

    @property
    def fall_count(self) -> int:
        return sum(fall.counts for fall in self.falls) if self.falls else 0

    def value(self, measure: str) -> float | None:
        return self.measures[measure].value if measure in self.measures else None
