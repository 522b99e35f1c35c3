"""How each hospital names its patients and codes what it sends."""

from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, Field, field_validator

from schemas.codes.drugs import DrugClass
from schemas.records.events import Service, Setting, Source
from schemas.settings.measures import Scale
from schemas.settings.section import Section


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError("not a time zone: use an IANA name such as America/New_York") from None
    return name


ZoneName = Annotated[str, AfterValidator(_known_zone)]
UnitTypes = dict[str, Annotated[str, Field(min_length=1, max_length=80)]]
Mode = Literal["score", "assessment"]


class Identity(Section):
    authorities: list[str] = []
    secondary: list[str] = []
    types: list[str] = ["MR", "MRN", "PI", "PT"]
    aliases: dict[str, str] = {}
    default_authority: str = ""
    placeholders: list[str] = []
    strip_leading_zeros: bool = False
    stay: Literal["PV1-19", "PID-18"] = "PV1-19"
    fhir_base_url: str = ""


class Codes(Section):
    patient_class: dict[str, Setting] = {}
    patient_type: dict[str, Setting] = {}
    ward: dict[str, str] = {}
    service: dict[str, Service] = {}
    source: dict[str, Source] = {}
    observations: dict[str, str] = {}
    drugs: dict[str, list[DrugClass]] = {}
    diagnoses: dict[str, list[str]] = {}
    falls: list[str] = []
    note_types: dict[str, Literal["read", "skip"]] = {}

    @field_validator("drugs", "diagnoses", mode="before")
    @classmethod
    def _one_or_many(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        return {code: [value] if isinstance(value, str) else value for code, value in table.items()}


class Facility(Codes):
    """A hospital's own codes and settings. Whatever it leaves out is the site's."""

    mode: Mode | None = None
    timezone: ZoneName | None = None
    scales: dict[str, Scale] = {}
    unit_types: Annotated[UnitTypes, Field(exclude=True)] = {}
    """It changes no message's meaning, so it is left out of the mapping's version."""
