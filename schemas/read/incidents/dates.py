"""Dates and times as incident systems and spreadsheets write them. Which number is the day is never guessed."""

import re
from datetime import date, datetime, timedelta, tzinfo
from typing import NamedTuple

from schemas.read.hl7.timestamps import parse_time
from schemas.settings.incidents import DateOrder

_MONTHS = "january february march april may june july august september october november december"
MONTHS = {name[:length]: n for n, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)}
WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_YEAR, _DAY, _GAP = r"(?P<year>\d{4}|\d\d)", r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"[-/., ]+"
SPELLINGS = [
    re.compile(rf"{spelling}(?:(?:t|,? (?:at |- )?|:)(?P<clock>.+))?", re.ASCII)
    for spelling in (
        rf"(?P<year>\d{{4}})[-/.](?P<month>\d\d?|[a-z]+)[-/.]{_DAY}",
        rf"(?P<first>\d\d?)[-/.] ?(?P<second>\d\d?)[-/.] ?{_YEAR}",
        rf"{_DAY}[-/., ]*(?P<month>[a-z]+)[-/., ]*{_YEAR}",
        rf"(?P<month>[a-z]+){_GAP}{_DAY}{_GAP}{_YEAR}",
    )
]
COMPACT = re.compile(r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)[t ]?(?P<clock>\d{4}.*|\d\d?:.*)?", re.ASCII)
CLOCK = re.compile(
    r"(?P<hour>\d\d?)(?:[:.h]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d)(?:[.,]\d+)?)?)?"
    r" ?(?:(?P<half>[ap])\.? ?m\.?|hrs?|h)? ?(?P<utc>z|utc|gmt)?(?P<offset>[-+]\d\d(?::?\d\d)?)?",
    re.ASCII,
)
SERIAL = re.compile(r"[3-6]\d{4}(?:[.,]\d+)?", re.ASCII)
"""A spreadsheet's count of days, from 1982 to 2091."""
DAY_FRACTION = re.compile(r"0[.,]\d+", re.ASCII)
SERIAL_EPOCH = date(1899, 12, 30)


class Span(NamedTuple):
    start: datetime
    end: datetime | None
    """This is the end of the day, where no time is given."""

    @property
    def latest(self) -> datetime:
        return self.end or self.start


def orders_that_fit(text: str) -> set[DateOrder] | None:
    """Return the orders in which a date such as 01/02/2026 can be read, or None if the order makes no difference."""
    match = SPELLINGS[1].fullmatch(_tidy(text))
    if not match or int(match["first"]) == int(match["second"]):
        return None
    orders: tuple[DateOrder, ...] = ("day_first", "month_first")
    return {order for order in orders if _day(match, order)} or None


def parse_span(text: str, time: str, order: DateOrder | None, zone: tzinfo) -> Span | None:
    """Exports pad a bare date with 00:00, so midnight in the date's own cell means that no time is given."""
    day, clock = _split(_tidy(text), order)
    if time:
        clock = parse_clock(time)
    if day is None or clock is None or not (start := parse_time(f"{day:%Y%m%d}{clock}", zone)):
        return None
    if time or clock.strip("0"):
        return Span(start, None)
    return Span(start, parse_time(f"{day:%Y%m%d}24", zone))


def parse_clock(text: str) -> str | None:
    """Return the time as HHMMSS and any offset. A spreadsheet may put a date of its own before the time."""
    text = _tidy(text)
    if DAY_FRACTION.fullmatch(text):
        could_be_minutes = len(text) == 4 and text[2] < "6"
        return None if could_be_minutes else _of_fraction(float(text.replace(",", ".")))
    dated = next(filter(None, (spelling.fullmatch(text) for spelling in SPELLINGS)), None)
    match = CLOCK.fullmatch((dated and dated["clock"]) or text)
    if not match or not (match["minute"] or match["half"]):
        return None
    hour, minute, second = (int(match[part] or 0) for part in ("hour", "minute", "second"))
    if match["half"] and hour <= 12:
        hour = hour % 12 + 12 * (match["half"] == "p")
    if (hour, minute, second) > (24, 0, 0) or max(minute, second) > 59 or (match["half"] == "a" and hour > 12):
        return None
    return f"{hour:02}{minute:02}{second:02}{match['offset'] or ('Z' if match['utc'] else '')}"


def _tidy(text: str) -> str:
    return WEEKDAY.sub("", " ".join(text[:80].lower().split()))


def _split(text: str, order: DateOrder | None) -> tuple[date | None, str | None]:
    if SERIAL.fullmatch(text):
        days, fraction = divmod(float(text.replace(",", ".")), 1)
        return SERIAL_EPOCH + timedelta(days=days), _of_fraction(fraction)
    for spelling in (*SPELLINGS, COMPACT):
        if match := spelling.fullmatch(text):
            return _day(match, order), parse_clock(match["clock"]) if match["clock"] else ""
    return None, None


def _of_fraction(fraction: float) -> str:
    minutes = round(fraction * 1440)
    return f"{minutes // 60:02}{minutes % 60:02}00"


def _day(match: re.Match[str], order: DateOrder | None) -> date | None:
    if "first" in match.re.groupindex:
        day, month = match.group("second", "first") if order == "month_first" else match.group("first", "second")
    else:
        day, month = match.group("day", "month")
    year = int(match["year"])
    if len(match["year"]) == 2:
        year += 2000 if year < 69 else 1900  # as strptime does
    try:
        return date(year, MONTHS.get(month) or int(month), int(day)) if year >= 1900 else None
    except ValueError:
        return None
