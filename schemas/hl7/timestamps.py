"""HL7's DTM type: YYYY[MM[DD[HH[MM[SS[.S]]]]]][+/-ZZZZ]."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

from schemas.events import END_OF_TIME, UNDATED

DTM = re.compile(r"(\d{4})(\d\d)?(\d\d)?(\d\d)?(\d\d)?(\d\d)?(?:\.\d+)?(Z|[-+]\d\d(?::?\d\d)?)?", re.ASCII)
ISO_PUNCTUATION = re.compile(r"(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d)(?::(\d\d))?)?")


def _match(text: str) -> re.Match[str] | None:
    return DTM.fullmatch(text) or DTM.fullmatch(ISO_PUNCTUATION.sub(r"\1\2\3\4\5\6", text, count=1))


@lru_cache(64)
def _zone(offset: str) -> tzinfo:
    digits = offset[1:].replace(":", "").ljust(4, "0")
    return timezone(timedelta(hours=int(digits[:2]), minutes=int(digits[2:])) * (-1 if offset[0] == "-" else 1))


@lru_cache(8192)
def parse_time(text: str, zone: tzinfo) -> datetime | None:
    """The start of the period that `text` names, in UTC, or None if it is no time.

    In the hour that repeats when the clocks go back, a time with no offset is taken as the first of the two.
    """
    if not (match := _match(text)):
        return None
    year, month, day, hour, minute, second, offset = match.groups()
    try:
        midnight = datetime(int(year), int(month or 1), int(day or 1), tzinfo=_zone(offset) if offset else zone)
        if (hour, minute or "00", second or "00") == ("24", "00", "00"):
            time = (midnight + timedelta(days=1)).astimezone(UTC)
        else:
            time = midnight.replace(hour=int(hour or 0), minute=int(minute or 0), second=int(second or 0))
            time = time.astimezone(UTC)
    except (ValueError, OverflowError):
        return None
    return time if UNDATED <= time < END_OF_TIME else None


@lru_cache(1024)
def sender_zone(sent: str, site_zone: tzinfo) -> tzinfo:
    """The zone of a message's times: MSH-7's offset, or the site's zone, which knows of summer time, if it agrees."""
    match, time = _match(sent), parse_time(sent, site_zone)
    if not match or not time or not match[7]:
        return site_zone
    stated = _zone(match[7])
    return site_zone if time.astimezone(site_zone).utcoffset() == stated.utcoffset(None) else stated


def has_clock_time(text: str) -> bool:
    return bool((match := _match(text)) and match[4])


def end_of_day(midnight: datetime, by: datetime = END_OF_TIME) -> datetime:
    """The last second of the day that starts then, or `by` if that is sooner."""
    return min(midnight + timedelta(days=1, seconds=-1), by)


def parse_date(text: str) -> str | None:
    """The calendar date as written, as far as it is given, and never shifted by a zone."""
    if not (match := _match(text)) or not parse_time("".join(part or "" for part in match.groups()[:3]), UTC):
        return None
    return "-".join(part for part in match.groups()[:3] if part)
