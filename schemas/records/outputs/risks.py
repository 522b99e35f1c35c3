"""The record of one stay's risk."""

from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from schemas.records.events import Time, UnreadKind
from schemas.records.outputs.output import PatientOutput, StaySetting
from schemas.records.outputs.plans import Plan

Band = Literal["low", "moderate", "high", "unknown", "none"]
"""The band is "none" at a facility that assesses its patients and does not score them."""
AssessmentPart = Literal["vision", "lying_standing_pressure", "medication_review", "delirium", "mobility", "continence"]
PostFallCheck = Literal["injury_check", "safe_lifting", "medical_assessment"]
StayStatus = Literal["admitted", "on_leave", "discharged", "cancelled", "merged"]
OPEN: tuple[StayStatus, ...] = ("admitted", "on_leave")


class CoxScore(Struct, frozen=True, gc=False):
    relative_hazard: float
    risk_24h: float
    calibrated: bool
    model: str
    extrapolated: bool


class BoostedScore(Struct, frozen=True, gc=False):
    risk_24h: float
    model: str
    factors: tuple[str, ...] = ()
    """What raises this risk most, unless the band is low."""


class SeverityScore(Struct, frozen=True, gc=False):
    index: float
    high: bool
    model: str


class Factor(Struct, frozen=True, gc=False):
    name: str
    detail: str
    action: str


class Unread(Struct, frozen=True, gc=False):
    kind: UnreadKind
    detail: str


class Multifactorial(Struct, frozen=True, gc=False):
    """Whether the patient needs a multifactorial falls assessment, and what is left to do."""

    needed: bool
    because: tuple[str, ...]
    done: tuple[AssessmentPart, ...]
    outstanding: tuple[AssessmentPart, ...]
    after_fall: tuple[PostFallCheck, ...]


class Spell(Struct, frozen=True, gc=False):
    """It lasts until the next, or the discharge. Leave and the emergency department are not counted."""

    at: Time
    ward: str
    facility: str
    counted: bool


class Risk(PatientOutput, kw_only=True, tag="risk"):
    patient: str
    stay: str
    status: StayStatus
    as_of: Time
    admitted_at: Time | None = None
    discharged_at: Time | None = None
    setting: StaySetting = "inpatient"
    facility: str | None = None
    ward: str | None = None
    bed: str | None = None
    spells: tuple[Spell, ...] = ()
    age: int | None = None
    sex: str | None = None
    falls: int = 0
    band: Band = "unknown"
    band_basis: str = "rules"
    band_model: Literal["cox", "boosted"] | None = None
    criteria: tuple[str, ...] = ()
    cox: CoxScore | None = None
    boosted: BoostedScore | None = None
    severity: SeverityScore | None = None
    scales: dict[str, float] = {}
    factors: tuple[Factor, ...] = ()
    drugs: tuple[str, ...] = ()
    as_needed: tuple[str, ...] = ()
    """These of `drugs` are ordered as needed and have not been given lately. They count for nothing."""
    scale_at: Time | None = None
    missing: tuple[str, ...] = ()
    stale: bool = False
    partial_history: bool = False
    simulated: bool = False
    mapping: str = ""
    merged_into: str | None = None
    merged_stay: str | UnsetType = UNSET
    """The number that a merged stay now has, if that has changed."""
    died: bool | UnsetType = UNSET
    unread: tuple[Unread, ...] = ()
    assigner: tuple[str, ...] = ()
    assessment: Multifactorial | None = None
    plan: Plan | None = None


def validated_risk(risk: dict[str, Any]) -> float | None:
    """The chance of a fall in 24 hours from the model that sets the band, or None while the rules do."""
    return risk[risk["band_model"]]["risk_24h"] if risk["band_model"] else None
