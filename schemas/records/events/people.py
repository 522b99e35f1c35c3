"""Who a patient is."""

from typing import Annotated, Literal

from msgspec import Meta

from schemas.records.events.fact import Fact

Sex = Literal["female", "male", "other", ""]


class Demographics(Fact, kw_only=True, tag="demographics"):
    assigner: Annotated[tuple[str, ...], Meta(description="The parts of CX-4, if it has a universal id.")] | None = None
    name: str | None = None
    birth_date: Annotated[str, Meta(pattern=r"^(\d{4}(-\d\d(-\d\d)?)?)?$")] | None = None
    sex: Sex | None = None
    race: str | None = None
    died: Annotated[bool | None, Meta(description="If true, `at` is the time of death.")] = None


class Merge(Fact, kw_only=True, tag="merge"):
    """`patient` is retired in favour of `into`."""

    into: str
    link: Annotated[bool, Meta(description="Both identifiers stay in use, and `into` is preferred.")] = False
    birth_date: Annotated[str, Meta(description="The date of birth in the message that made the link.")] = ""
    sent_with: Annotated[tuple[str, ...], Meta(description="That message's further identifiers.")] = ()
