"""FHIR's dates and times, which may be as vague as a year, compared as the measure's language (CQL) does."""

import re
from calendar import monthrange
from datetime import UTC, date, datetime, time
from typing import NamedTuple

PARTIAL = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?)?")
LEAP_SECOND = re.compile(r"(?<=T\d\d:\d\d:)60")


class Moment(NamedTuple):
    """The first and the last instant that a written time can mean. Each keeps the offset that it was written with."""

    first: datetime
    last: datetime

    @property
    def is_exact(self) -> bool:
        return self.first == self.last

    def is_surely_by(self, other: "Moment") -> bool:
        """Return whether it is at or before the other. A comparison that is uncertain does not hold."""
        return self.last <= other.first or self == other

    @property
    def shown(self) -> date:
        return self.first if self.is_exact else self.first.date()


def moment(text: str | None) -> Moment | None:
    """Read a FHIR date or dateTime. One with no offset is taken to be in UTC, as the measure's period is."""
    if not text:
        return None
    if match := PARTIAL.fullmatch(text):
        year, month, day = (int(part or 0) for part in match.groups())
        first = date(year, month or 1, day or 1)
        last = date(year, month or 12, day or monthrange(year, month or 12)[1])
        return Moment(datetime.combine(first, time.min, UTC), datetime.combine(last, time.max, UTC))
    at = datetime.fromisoformat(LEAP_SECOND.sub("59", text))
    at = at if at.tzinfo else at.replace(tzinfo=UTC)
    return Moment(at, at)


def years_between(born: Moment, on: Moment) -> int:
    """Return the age that has surely been reached. Someone born on 29 February is a year older on 1 March."""
    birth, day = born.last, on.first
    return day.year - birth.year - ((day.month, day.day) < (birth.month, birth.day))
