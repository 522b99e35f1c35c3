"""What final coding says of whether diagnoses were present on admission."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from schemas.records.events.fact import Fact

OnAdmission = Literal["yes", "no", "unknown"]


class Flagged(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """One diagnosis with its flag. It has a code, or names a diagnosis in the chart, or both."""

    on_admission: OnAdmission
    code: str = ""
    system: str = "icd10"
    label: str = ""
    groups: tuple[str, ...] = ()
    diagnosis: Annotated[str, Meta(description="The id of a diagnosis, whose corrections this follows.")] = ""
    stay: Annotated[str, Meta(description="By default, the stay of the coding that this is in.")] = ""


class FinalCoding(Fact, kw_only=True, tag="final_coding"):
    """The flags of one DG1, Condition, Encounter or Claim. A later version replaces them all."""

    flagged: tuple[Flagged, ...] = ()
    replaces: Annotated[tuple[str, ...], Meta(description="The ids of earlier codings that no longer count.")] = ()
    part_of: Annotated[str, Meta(description="The id of the Condition or Encounter that carries the flags.")] = ""
