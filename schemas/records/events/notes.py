"""Notes, and what the note model finds in them."""

from typing import Annotated

from msgspec import Meta, Struct

from schemas.records.events.fact import Fact
from schemas.records.events.stays import Setting
from schemas.records.sent import Time


class Note(Fact, kw_only=True, tag="note"):
    """Its text goes only to the note model. Patient state keeps the rest, with the text's digest."""

    text: str = ""
    digest: str = ""
    kind: Annotated[str, Meta(description="The codes and names of its type, as they were sent.")] = ""
    part_of: Annotated[str, Meta(description="A note whose withdrawal withdraws this one.")] = ""
    adds_to: Annotated[str, Meta(description="Of an addendum: the note that it is added to.")] = ""
    replaced_by: Annotated[str, Meta(description="Of a withdrawn note: the note that takes its place.")] = ""
    utc_offset_minutes: (
        Annotated[int, Meta(gt=-1440, lt=1440, description="Of the clock times in the text.")] | None
    ) = None
    setting: Setting | None = None
    ward: str = ""
    link: Annotated[str, Meta(description="The Binary that holds its text.")] = ""
    unread: Annotated[str, Meta(description="Why its text could not be read.")] = ""


class Mention(Struct, frozen=True, omit_defaults=True, gc=False):
    """A passage that describes a fall, with the span of time that it puts the fall in, if it does."""

    evidence: str
    probability: float
    sure: bool
    span: tuple[Time, Time] | None = None
    repeat: bool = False
    refers_back: bool = False
    head_strike: bool = False
    injury: bool = False
    day: Annotated[tuple[Time, Time] | None, Meta(description="The latest day that it gives for a fall.")] = None
    needs_date: Annotated[bool, Meta(description="It counts only if its span is within the stay.")] = False
    in_hospital: Annotated[bool, Meta(description="Its wording puts the fall in a hospital.")] = False
    of_baby: Annotated[bool, Meta(description="It was a baby who fell.")] = False
    in_babys_note: Annotated[bool, Meta(description="The text shows that this baby is the patient.")] = False


class Finding(Fact, kw_only=True, tag="finding"):
    """What the note model read in one text of a note. It counts while that text is the note's current one."""

    note: str
    digest: str
    model: str
    mentions: tuple[Mention, ...]
    takes_back: Annotated[str, Meta(description="Of an addendum: the note that its text retracts.")] = ""
