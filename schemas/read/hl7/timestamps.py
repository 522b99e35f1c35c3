"""HL7's DTM type: YYYY[MM[DD[HH[MM[SS[.S]]]]]][+/-ZZZZ]."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache

from schemas.read.times import DAY, is_placeholder
from schemas.records.events import END_OF_TIME, UNDATED

DTM = re.compile(r"(\d{14}|\d{12}|\d{10}|\d{8}|\d{6}|\d{4})(?:\.\d+)?(Z|[-+]\d\d(?::?\d\d)?)?", re.ASCII)
ISO_PUNCTUATION = re.compile(r"(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d)(?::(\d\d))?)?")
DATE_DIGITS = len("YYYYMMDD")
MINUTE_DIGITS = len("YYYYMMDDHHMM")
FIRST_MOMENT = "YYYY0101000000"
EXACT, HOUR = timedelta(), timedelta(hours=1)


def _match(text: str) -> re.Match[str] | None:
    return DTM.fullmatch(text) or DTM.fullmatch(ISO_PUNCTUATION.sub(r"\1\2\3\4\5\6", text, count=1))


@lru_cache(1024)
def _as_written(text: str) -> datetime | None:
    """Naive where there is no offset. A message tends to give the same time in several fields."""
    if not (match := _match(text)):
        return None
    digits, offset = match.groups("")
    digits += FIRST_MOMENT[len(digits) :]
    day, clock = digits[:DATE_DIGITS], digits[DATE_DIGITS:]
    try:
        if clock == "240000":
            return datetime.fromisoformat(f"{day}T00{offset}") + timedelta(days=1)
        return datetime.fromisoformat(f"{day}T{clock}{offset}")
    except (ValueError, OverflowError):
        return None


def parse_time(text: str, zone: tzinfo) -> datetime | None:
    """The start of the period that `text` names, in UTC, or None if it is no time.

    In the hour that repeats when the clocks go back, this is the first of the two, and `second_pass` the other.
    """
    if not (time := _as_written(text)):
        return None
    try:
        time = (time if time.tzinfo else datetime.combine(time, time.time(), zone)).astimezone(UTC)
    except OverflowError:
        return None
    return time if UNDATED <= time < END_OF_TIME else None


@lru_cache(1024)
def real_time(text: str, zone: tzinfo) -> datetime | None:
    """Read a time as `parse_time` does, but a placeholder is no time."""
    time = parse_time(text, zone)
    return time if time and not is_placeholder(time) else None


def second_pass(text: str, zone: tzinfo) -> datetime | None:
    """The later reading of a time with no offset in the hour that repeats. None for any other time."""
    time = _as_written(text)
    if not time or time.tzinfo or zone.utcoffset(time) == zone.utcoffset(later := time.replace(fold=1)):
        return None
    first, second = (one.replace(tzinfo=zone).astimezone(UTC) for one in (time, later))
    return second if second > first else None


def precision_of(text: str) -> timedelta:
    """The length of the period that a time with no minutes names."""
    digits = len(match[1]) if not has_minutes(text) and (match := _match(text)) else len(FIRST_MOMENT)
    if digits <= DATE_DIGITS:
        return DAY
    return HOUR if digits == len("YYYYMMDDHH") else EXACT


def sender_zone(sent: str, site_zone: tzinfo) -> tzinfo:
    """The zone of a message's times: MSH-7's offset, or the site's zone, which knows of summer time, if it agrees."""
    time = _as_written(sent)
    if not (time and time.tzinfo and UNDATED <= time < END_OF_TIME):
        return site_zone
    return site_zone if site_zone.utcoffset(time.astimezone(site_zone)) == time.tzinfo.utcoffset(None) else time.tzinfo


def has_minutes(text: str) -> bool:
    """Return whether the text starts with the digits of a date, an hour and a minute, as most times do."""
    return len(text) >= MINUTE_DIGITS and text[:MINUTE_DIGITS].isdigit()


@lru_cache(1024)
def has_clock_time(text: str) -> bool:
    return bool((match := _match(text)) and len(match[1]) > DATE_DIGITS)


def end_of_day(midnight: datetime, by: datetime = END_OF_TIME) -> datetime:
    """The last second of the day that starts then, or `by` if that is sooner."""
    return min(midnight + timedelta(days=1, seconds=-1), by)


def parse_date(text: str) -> str | None:
    """The calendar date as written, as far as it is given, and never shifted by a zone."""
    if not (match := _match(text)) or not parse_time(day := match[1][:DATE_DIGITS], UTC):
        return None
    return "-".join(filter(None, (day[:4], day[4:6], day[6:])))
