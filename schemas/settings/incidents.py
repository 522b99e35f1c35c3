"""The site file's [incidents] table. docs/reference/incident-exports.md describes each key."""

from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, AwareDatetime, Field, field_validator

from schemas.records.events import Harm
from schemas.settings.section import Section

DateOrder = Literal["day_first", "month_first"]
IncidentType = Literal["fall", "near_miss", "other"]
PersonType = Literal["patient", "other"]
Column = Literal[
    "id",
    "record_number",
    "date",
    "time",
    "entered",
    "entered_time",
    "updated",
    "exported",
    "type",
    "fall",
    "fall_type",
    "person",
    "result",
    "near_miss",
    "status",
    "deleted",
    "harm",
    "harm_score",
    "assisted",
    "ward",
    "stay",
    "authority",
]
IN_SEVERAL_COLUMNS = ("type", "fall", "fall_type", "result", "near_miss", "status", "deleted")

EXAMPLE = """\
[incidents]
authority = "ELM"           # who issues its record numbers, as in PID-3
date_order = "day_first"    # or "month_first"

[incidents.columns]
id = "Incident ID"
record_number = "MRN"
date = "Incident Date"
time = "Incident Time"
entered = "Date Entered"
"""


def _known_encoding(name: str) -> str:
    try:
        ",".encode(name)
    except (LookupError, ValueError):
        raise ValueError("not an encoding: use a name such as utf-8 or cp1252") from None
    return name


Encoding = Annotated[str, AfterValidator(_known_encoding)]


class Incidents(Section):
    authority: str = ""
    record_number_digits: Annotated[int, Field(ge=0, le=40)] = 0
    date_order: DateOrder | None = None
    timezone: ZoneInfo | None = None
    encoding: Encoding | None = None
    sheet: str | None = None
    complete_until: AwareDatetime | None = None
    posting_hours: Annotated[float, Field(ge=0, le=24 * 366)] = 0
    missing_rows: Literal["keep", "withdraw"] = "keep"
    columns: dict[Column, str | list[str]] = {}
    types: dict[str, IncidentType] = {}
    persons: dict[str, PersonType] = {}
    statuses: dict[str, Literal["standing", "deleted"]] = {}
    harm: dict[str, Harm | Literal["near_miss", "unknown"]] = {}

    @field_validator("columns")
    @classmethod
    def _lists_only_where_several_are_read(cls, columns: dict[str, str | list[str]]) -> dict[str, str | list[str]]:
        for field, headings in columns.items():
            if isinstance(headings, list) and field not in IN_SEVERAL_COLUMNS:
                raise ValueError(f"{field} takes one heading. Only these take a list: {', '.join(IN_SEVERAL_COLUMNS)}")
        return columns
