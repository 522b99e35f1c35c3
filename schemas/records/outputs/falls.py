"""The record of one fall in the register."""

from typing import Literal

from msgspec import Struct

from schemas.records.events import Account, CheckName, CheckState, Coded, Harm, Question, Time
from schemas.records.outputs.output import PatientOutput, StaySetting
from schemas.records.outputs.plans import Plan, Written
from schemas.records.outputs.risks import Band, Multifactorial

FallStatus = Literal["doubtful", "suspected", "confirmed", "reported", "dismissed"]
HappeningKind = Literal["move", "result", "drug", "factor"]
InDoubt = Literal["band", "scale", "factors", "drugs", "plan", "assessment"]


class Review(Struct, frozen=True, gc=False):
    """The verdict on a fall, with the notes that still say what its reviewer saw."""

    confirmed: bool
    by: str
    at: Time
    notes: tuple[str, ...] = ()


class Corrected(Struct, frozen=True, gc=False):
    """Who last linked, split or corrected a fall, with the time and the harm if a reviewer's stand."""

    by: str
    at: Time
    fell_at: Time | None = None
    harm: Harm | None = None


class Happening(Struct, frozen=True, omit_defaults=True, gc=False):
    """Something that was charted in the day before a fall, at the time that it happened."""

    at: Time
    kind: HappeningKind
    detail: str
    in_doubt: bool = False
    """It may have come after the fall."""
    charted_at: Time | None = None
    """When it was charted, if that was after the fall."""


class Before(Struct, frozen=True, kw_only=True, gc=False):
    """What was true just before a fall, going by when things happened and not by when they were charted."""

    at: Time
    """The earliest that the fall may have happened, which is the moment that the other fields describe."""
    until: Time
    """The latest that it may have happened."""
    band: Band
    bands: tuple[Band, ...] = ()
    """If the band is in doubt, these are all that it may have been."""
    scales: dict[str, float] = {}
    scale_at: Time | None = None
    factors: tuple[str, ...] = ()
    drugs: tuple[str, ...] = ()
    plan: Plan | None = None
    assessment: Multifactorial | None = None
    bed: str | None = None
    doubt: tuple[InDoubt, ...] = ()
    """These may have been otherwise when the patient fell."""
    may_also: tuple[str, ...] = ()
    """These factors may also have applied."""
    incomplete: bool = False
    """The fall became known so late that some of what was charted before it was no longer held."""
    happenings: tuple[Happening, ...] = ()
    simulated: bool = False


class Check(Struct, frozen=True, omit_defaults=True, gc=False):
    """Where one of the checks after a fall stands. `id` is that of the entry, or of the result in the chart."""

    id: str
    check: CheckName
    state: CheckState
    source: Literal["board", "chart"]
    at: Time
    """When this was entered or charted."""
    done_at: Time | None = None
    by: str = ""
    note: str = ""
    differs: tuple["Check", ...] = ()
    """These earlier entries say otherwise, and this one's author had not seen them."""


class Answer(Struct, frozen=True, gc=False):
    """A question has more than one text only if their authors had not seen each other's."""

    question: Question
    texts: tuple[Written, ...]


class Fall(PatientOutput, kw_only=True, tag="fall"):
    fall: str
    patient: str
    stay: str | None
    ward: str | None
    at: Time
    status: FallStatus
    facility: str | None = None
    setting: StaySetting | None = "inpatient"
    harm: Harm | None = None
    harm_score: int | None = None
    assisted: bool | None = None
    evidence: tuple[str, ...] = ()
    probability: float | None = None
    model: str | None = None
    reports: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    head_strike: bool = False
    injury: bool = False
    accounts: tuple[Account, ...] = ()
    coded: tuple[Coded, ...] = ()
    between: tuple[Time, Time] | None = None
    """Where only the stay is known, it happened between these times, and `at` merely repeats the second."""
    may_be: str | None = None
    same_as: str | None = None
    review: Review | None = None
    corrected: Corrected | None = None
    before: Before | None = None
    checks: tuple[Check, ...] = ()
    huddle: tuple[Answer, ...] = ()
    as_of: Time | None = None

    @property
    def is_only_coded(self) -> bool:
        return bool(self.between) or (bool(self.accounts) and all(account.coded for account in self.accounts))
