"""What staff enter about a patient's care plan, and after a fall.

An entry is never overwritten. A later one names those that its author saw and means to replace, so when two people
write at once, both entries stand until someone has seen both.
"""

from typing import Annotated, Literal

from msgspec import Meta

from schemas.records.events.fact import Fact
from schemas.records.sent import Time

CareState = Literal["to_do", "in_place", "declined", "not_needed"]
CheckName = Literal["injury_check", "safe_lifting", "medical_assessment", "pain_relief"]
"""These are the National Audit of Inpatient Falls' checks. It asks for pain relief only after a fracture."""
CheckState = Literal["to_do", "done", "not_done", "not_needed"]
Question = Literal["activity", "cause", "changes", "present"]
Text = Annotated[str, Meta(max_length=1000)]


class CareEntry(Fact, kw_only=True):
    by: str = ""
    replaces: Annotated[tuple[str, ...], Meta(description="The ids of the entries that its author saw.")] = ()


class PlanTick(CareEntry, kw_only=True, tag="plan_tick"):
    """A nurse says where one intervention of the care plan stands."""

    item: str
    state: CareState
    covers: Annotated[tuple[str, ...], Meta(description="The plan's `reasons` that the nurse saw.")] = ()


class PlanNote(CareEntry, kw_only=True, tag="plan_note"):
    """The part of the care plan that is in staff's own words. Empty text clears what it replaces."""

    text: Text


class FallEntry(CareEntry, kw_only=True):
    fall: str
    accounts: Annotated[tuple[str, ...], Meta(description="The ids of the fall's accounts and reports.")] = ()


class FallCheck(FallEntry, kw_only=True, tag="fall_check"):
    """Staff say whether one of the checks after a fall was done, and when."""

    check: CheckName
    state: CheckState
    done_at: Time | None = None
    note: Text = ""


class HuddleAnswer(FallEntry, kw_only=True, tag="huddle_answer"):
    """The huddle's answer to one question. Empty text clears what it replaces."""

    question: Question
    text: Text
