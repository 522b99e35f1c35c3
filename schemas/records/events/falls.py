"""Reports of falls, and reviewers' decisions on them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from schemas.records.events.fact import Fact
from schemas.records.events.notes import Mention
from schemas.records.sent import Sent, Time

Harm = Literal["none", "minor", "moderate", "major", "death"]
"""The levels run from the least to the worst."""

REGISTER = (
    "Names a series of ids that no two patients share. A greater `version` of an id in it withdraws the report from "
    "any other patient, and a withdrawal may then leave `patient` empty."
)


class FallReport(Fact, kw_only=True, tag="fall_report"):
    until: Annotated[Time | None, Meta(description="Where only the day is known, its end.")] = None
    harm: Harm | None = None
    harm_score: Annotated[int, Meta(ge=1, le=9)] | None = None
    assisted: bool | None = None
    ward: str = ""
    sent: Sent | None = None
    register: Annotated[str, Meta(description=REGISTER)] = ""


class Coded(Struct, frozen=True, omit_defaults=True, gc=False):
    """The code of a fall or of an injury, which final coding marks as not present on admission."""

    code: str
    label: str = ""
    is_injury: bool = False

    def __str__(self) -> str:
        return self.code if self.label in ("", self.code) else f"{self.code} {self.label}"


class Account(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """One telling of a fall: a report, a passage of a note, or a code."""

    id: Annotated[str, Meta(description="The id that a fall gets if this is its first account.")]
    source: Annotated[str, Meta(description="The id of the report, the note or the coding.")]
    at: Annotated[Time, Meta(description="A report's time for the fall, or when the passage or code was written.")]
    passage: Annotated[Mention | None, Meta(description="A report has none.")] = None
    coded: Coded | None = None
    ward: str = ""
    harm: Harm | None = None
    day_only: Annotated[bool, Meta(description="The report gives a date and no time.")] = False
    outdated: Annotated[bool, Meta(description="Its source no longer says this, or has been taken back.")] = False


class Verdict(Fact, kw_only=True, tag="verdict"):
    """A reviewer's decision on the fall that `id` names in the register."""

    confirmed: bool
    reviewer: str = ""
    accounts: Annotated[
        tuple[Account, ...], Meta(description="What the reviewer saw. By default, what the fall had by `known_at`.")
    ] = ()


class FallCorrection(Fact, kw_only=True, tag="fall_correction"):
    """A reviewer says that these accounts are one fall, and may give its time and its harm."""

    fall: str
    accounts: tuple[Account, ...]
    fell_at: Time | None = None
    harm: Harm | None = None
    reviewer: str = ""


class ReportsComplete(Struct, tag="reports_complete", tag_field="type", forbid_unknown_fields=True):
    """Every fall report entered before `until` has been published."""

    until: Time
