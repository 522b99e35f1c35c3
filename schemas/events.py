"""The typed events that the readers make of HL7 v2 and FHIR, and that a site may publish as JSON.

Each is a fact about one patient, with an identity (`id`), an order among its versions and a tombstone (`withdrawn`),
so that repeats and reordering change nothing. Where a field may be null, null keeps the earlier value and "" clears it.
"""

from datetime import UTC, datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

Time = Annotated[datetime, Meta(tz=True)]
Harm = Literal["none", "minor", "moderate", "major", "death"]
Setting = Literal["inpatient", "outpatient"]
Sex = Literal["female", "male", "other", ""]
Service = Literal[
    "general_medicine",
    "geriatrics",
    "neurosurgery",
    "orthopaedics",
    "palliative",
    "psychiatry",
    "psychogeriatrics",
    "rehabilitation",
    "spinal",
    "surgery",
    "other",
]
Source = Literal[
    "emergency", "transfer", "outpatient", "practitioner", "care_home", "community", "readmission", "other"
]

UNDATED = datetime(1900, 1, 1, tzinfo=UTC)
"""The time of a fact whose source gives none, and the earliest time that is read."""
END_OF_TIME = datetime(2200, 1, 1, tzinfo=UTC)
LAST_VERSION = 2**62
"""The version of a tombstone that nothing may revive."""


class Fact(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, tag_field="type", gc=False):
    patient: Annotated[str, Meta(description="The assigning authority or identifier system, '|', and the identifier.")]
    id: Annotated[str, Meta(description="The same in every version of this fact.")]
    at: Annotated[Time, Meta(description="When it happened.")]
    known_at: Annotated[Time, Meta(description="When the source recorded this version.")]
    stay: str = ""
    version: Annotated[int, Meta(ge=0, le=LAST_VERSION)] = 0
    amended: bool = False
    withdrawn: bool = False
    message: Annotated[str, Meta(description="The same in a message and in its resends.")] = ""
    simulated: bool = False


class Demographics(Fact, kw_only=True, tag="demographics"):
    name: str | None = None
    birth_date: Annotated[str, Meta(pattern=r"^(\d{4}(-\d\d(-\d\d)?)?)?$")] | None = None
    sex: Sex | None = None
    race: str | None = None
    died: Annotated[bool | None, Meta(description="If true, `at` is the time of death.")] = None


class Merge(Fact, kw_only=True, tag="merge"):
    """`patient` is retired in favour of `into`."""

    into: str
    link: Annotated[bool, Meta(description="Both identifiers stay in use, and `into` is preferred.")] = False


class Place(Struct, frozen=True, gc=False):
    at: Time
    ward: str
    bed: str


class Movement(Fact, kw_only=True):
    """Something that happened to a stay, with the stay's details as they then stood."""

    recorded_at: Time | None = None
    setting: Setting | None = None
    facility: str | None = None
    ward: str | None = None
    bed: str | None = None
    service: Service | Literal[""] | None = None
    source: Source | Literal[""] | None = None
    admitted_at: Time | None = None
    discharged_at: Time | None = None
    dates_only: Annotated[
        tuple[Literal["admitted_at", "discharged_at"], ...],
        Meta(description="Which are the start and end of a day, and so replace no exact time within that day."),
    ] = ()
    alias: Annotated[str, Meta(description="Another name of the stay: its account or its FHIR Encounter.")] = ""


class Admission(Movement, kw_only=True, tag="admission"):
    places: Annotated[tuple[Place, ...], Meta(description="The beds so far, where the source lists them all.")] = ()


class Transfer(Movement, kw_only=True, tag="transfer"):
    pass


class Discharge(Movement, kw_only=True, tag="discharge"):
    pass


class Leave(Movement, kw_only=True, tag="leave"):
    pass


class Return(Movement, kw_only=True, tag="return"):
    pass


class StayUpdate(Movement, kw_only=True, tag="stay_update"):
    pass


class Cancellation(Movement, kw_only=True, tag="cancellation"):
    cancels: Literal["admission", "transfer", "discharge", "leave", "return"]


class Renumbering(Movement, kw_only=True, tag="renumbering"):
    """The stay `replaces` is now known as `stay`."""

    replaces: str


class Reassignment(Fact, kw_only=True, tag="reassignment"):
    """The stay that `id` names, by its number or its alias, belongs to the patient `to`."""

    to: str


class Diagnosis(Fact, kw_only=True, tag="diagnosis"):
    code: str
    system: str = "icd10"
    groups: tuple[str, ...] = ()
    resolved: bool = False
    listed: Annotated[bool, Meta(description="It counts only while it is in the stay's latest list.")] = False


class Procedure(Fact, kw_only=True, tag="procedure"):
    code: str
    system: str = ""


class Medication(Fact, kw_only=True, tag="medication"):
    """An order, a dose, or the stop of the order that `order` names."""

    status: Literal["ordered", "given", "stopped"] = "ordered"
    drug: str = ""
    classes: tuple[str, ...] = ()
    order: str = ""
    ends_at: Time | None = None


class Observation(Fact, kw_only=True, tag="observation"):
    measure: str
    value: float = 0.0
    region: Annotated[str, Meta(description="Of a bone scan: hip, forearm or spine.")] = ""
    note: Annotated[str, Meta(description="The report it was read from. It counts while `digest` is current.")] = ""
    digest: str = ""


class FallReport(Fact, kw_only=True, tag="fall_report"):
    until: Annotated[Time | None, Meta(description="Where only the day is known, its end.")] = None
    harm: Harm | None = None
    harm_score: Annotated[int, Meta(ge=1, le=9)] | None = None
    assisted: bool | None = None
    ward: str = ""


class Note(Fact, kw_only=True, tag="note"):
    """Its text goes only to the note model. Patient state keeps the rest, with the text's digest."""

    text: str = ""
    digest: str = ""
    part_of: Annotated[str, Meta(description="A note whose withdrawal withdraws this one.")] = ""
    utc_offset_minutes: (
        Annotated[int, Meta(gt=-1440, lt=1440, description="Of the clock times in the text.")] | None
    ) = None
    setting: Setting | None = None
    ward: str = ""


class Mention(Struct, frozen=True, omit_defaults=True, gc=False):
    """A passage that describes a fall, with the span of time that it puts the fall in, if it does."""

    evidence: str
    probability: float
    sure: bool
    span: tuple[Time, Time] | None = None
    repeat: bool = False
    refers_back: bool = False


class Finding(Fact, kw_only=True, tag="finding"):
    """What the note model read in one text of a note. It counts while that text is the note's current one."""

    note: str
    digest: str
    model: str
    mentions: tuple[Mention, ...]


class Verdict(Fact, kw_only=True, tag="verdict"):
    """A reviewer's decision on the fall that `id` names in the register."""

    confirmed: bool
    reviewer: str = ""


class Concern(Fact, kw_only=True, tag="concern"):
    """A nurse holds the patient to be at high risk for the rest of `stay`, or until this is withdrawn."""

    reason: str = ""
    by: str = ""


class Acknowledgement(Fact, kw_only=True, tag="acknowledgement"):
    """Staff have seen the alert that `id` names, and have a plan in place."""

    plan: str = ""
    by: str = ""


class ReportsComplete(Struct, tag="reports_complete", tag_field="type", forbid_unknown_fields=True):
    """Every fall report entered before `until` has been published."""

    until: Time


AnyMovement = Admission | Transfer | Discharge | Leave | Return | StayUpdate | Cancellation | Renumbering
SiteFact = (
    AnyMovement
    | Demographics
    | Merge
    | Reassignment
    | Diagnosis
    | Procedure
    | Medication
    | Observation
    | FallReport
    | Note
    | Verdict
    | Concern
    | Acknowledgement
)
AnyFact = SiteFact | Finding
SiteEvent = SiteFact | ReportsComplete
BY_STAFF = (Verdict, Concern, Acknowledgement)


def other_key(fact: Fact) -> str:
    """The patient whom a merge or a moved stay leads to. For any other fact, its own."""
    return fact.into if isinstance(fact, Merge) else fact.to if isinstance(fact, Reassignment) else fact.patient


def is_by_staff(fact: Fact) -> bool:
    """What staff enter on the board says nothing of whether the hospital's feed is alive."""
    return type(fact) in BY_STAFF
