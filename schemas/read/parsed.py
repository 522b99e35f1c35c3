"""What a reader makes of one message."""

from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct

from schemas.records.events import AnyFact


class Unreadable(Exception):
    """A message, or a part of one, cannot be used. The reason names the place and the cause, never the content."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(reason)
        self.code = code


class Parsed(Struct):
    kind: str = "unreadable"
    """The message's type, such as ADT^A01 or Bundle. It is empty for facts that were taken out of their message."""
    facts: list[AnyFact] = []
    faults: list[Unreadable] = []
    """Why the message becomes a dead letter. Facts from its other parts still count."""
    skipped: list[str] = []
    """The types of message, resource or attachment that were passed over."""
    warnings: list[str] = []
    unmapped: list[tuple[str, str, str]] = []
    """The site file's table, the code and its label, for each code that means nothing to Fallwatch."""
    known_at: datetime | None = None
    precision: timedelta = timedelta()
    """How far `known_at` may be out because it is given only to the hour or the day."""
    reports_until: datetime | None = None
    wrong_times: int = 0
    """How many of the warnings are about a time that cannot be right."""
    origins: list[str] = []
    """What its facts have as their origin under any site file: HL7 message ids, or the names of FHIR resources."""
    mapping: str = ""
    """The version of the tables that gave the facts their meaning."""
    copies: int = 1
    """So many rows of a table were counted as this one, and not read."""

    def warn_of_time(self, warning: str) -> None:
        self.warnings.append(warning)
        self.wrong_times += 1


def changed(fields: dict[str, Any], **changes: object) -> dict[str, Any]:
    """The fields that a message's facts share, with some of them changed for one fact."""
    return fields | changes
