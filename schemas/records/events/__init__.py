"""The typed events that the readers make of HL7 v2 and FHIR, and that a site may publish as JSON.

Each is a fact about one patient, with an identity (`id`), an order among its versions and a tombstone (`withdrawn`),
so that repeats and reordering change nothing. Where a field may be null, null keeps the earlier value and "" clears it.
"""

from schemas.records.events.care import (
    CareEntry,
    CareState,
    CheckName,
    CheckState,
    FallCheck,
    HuddleAnswer,
    PlanNote,
    PlanTick,
    Question,
)
from schemas.records.events.clinical import Diagnosis, Doubt, Medication, Observation, Procedure, SignalValue
from schemas.records.events.coding import FinalCoding, Flagged, OnAdmission
from schemas.records.events.fact import END_OF_TIME, LAST_VERSION, RESOURCE_NAME, UNDATED, Fact, UnreadKind, origin_of
from schemas.records.events.falls import Account, Coded, FallCorrection, FallReport, Harm, ReportsComplete, Verdict
from schemas.records.events.notes import Finding, Mention, Note
from schemas.records.events.people import Demographics, Merge, Sex
from schemas.records.events.shared import Deletion, Resource
from schemas.records.events.staff import Acknowledgement, Concern
from schemas.records.events.stays import (
    Admission,
    Cancellation,
    Discharge,
    Leave,
    Movement,
    Place,
    Reassignment,
    Renumbering,
    Return,
    Service,
    Setting,
    Source,
    StayUpdate,
    Transfer,
)
from schemas.records.sent import Time

__all__ = [
    "BY_STAFF",
    "END_OF_TIME",
    "LAST_VERSION",
    "RESOURCE_NAME",
    "UNDATED",
    "Account",
    "Acknowledgement",
    "Admission",
    "AnyFact",
    "AnyMovement",
    "Cancellation",
    "CareEntry",
    "CareState",
    "CheckName",
    "CheckState",
    "Coded",
    "Concern",
    "Deletion",
    "Demographics",
    "Diagnosis",
    "Discharge",
    "Doubt",
    "Fact",
    "FallCheck",
    "FallCorrection",
    "FallReport",
    "FinalCoding",
    "Finding",
    "Flagged",
    "Harm",
    "HuddleAnswer",
    "Leave",
    "Medication",
    "Mention",
    "Merge",
    "Movement",
    "Note",
    "Observation",
    "OnAdmission",
    "Place",
    "PlanNote",
    "PlanTick",
    "Procedure",
    "Question",
    "Reassignment",
    "Renumbering",
    "ReportsComplete",
    "Resource",
    "Return",
    "Service",
    "Setting",
    "Sex",
    "SignalValue",
    "SiteEvent",
    "SiteFact",
    "Source",
    "StayUpdate",
    "Time",
    "Transfer",
    "UnreadKind",
    "Verdict",
    "is_by_staff",
    "origin_of",
    "other_key",
]


AnyMovement = Admission | Transfer | Discharge | Leave | Return | StayUpdate | Cancellation | Renumbering
SiteFact = (
    AnyMovement
    | Demographics
    | Merge
    | Reassignment
    | Diagnosis
    | FinalCoding
    | Procedure
    | Medication
    | Observation
    | FallReport
    | Note
    | Verdict
    | FallCorrection
    | Concern
    | Acknowledgement
    | PlanTick
    | PlanNote
    | FallCheck
    | HuddleAnswer
)
AnyFact = SiteFact | Finding | Doubt | Resource | Deletion | SignalValue
SiteEvent = SiteFact | ReportsComplete
BY_STAFF = (Verdict, FallCorrection, Concern, Acknowledgement, PlanTick, PlanNote, FallCheck, HuddleAnswer)


def other_key(fact: Fact) -> str:
    """The patient whom a merge or a moved stay leads to. For any other fact, its own."""
    return fact.into if isinstance(fact, Merge) else fact.to if isinstance(fact, Reassignment) else fact.patient


def is_by_staff(fact: Fact) -> bool:
    """What staff enter on the board says nothing of whether the hospital's feed is alive."""
    return type(fact) in BY_STAFF
