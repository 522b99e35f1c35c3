"""How well a fall's time is known. Every record has an `at`, but it is not always a time that anyone gave."""

from datetime import datetime, timedelta
from typing import NamedTuple

from schemas.records.outputs import Fall
from schemas.records.outputs.anonymous import ERASED

NEAR = timedelta(hours=1)
"""A note that places a fall within a span this short has given its time."""
END_OF_DAY = timedelta(days=1, minutes=-1)


class Timing(NamedTuple):
    source: str
    earliest: datetime | None
    latest: datetime | None
    at: datetime | None = None
    """This is None unless a report, a note or a reviewer gave a time of day."""
    noon: datetime | None = None
    """This is the middle of the day that a report gave, which has the same date in a neighbouring zone."""


def timing_of(fall: Fall) -> Timing:
    if fall.between:
        return Timing("unknown: some time in the stay", *fall.between)
    if fall.patient == ERASED:
        return Timing("unknown: erased", None, None)
    if fall.corrected and fall.corrected.fell_at:
        return Timing("reviewer", fall.at, fall.at, fall.at)
    days = [account.at for account in fall.accounts if account.day_only]
    if len(fall.reports) > len(days):
        return Timing("report", fall.at, fall.at, fall.at)
    spans = [account.passage.span for account in fall.accounts if account.passage and account.passage.span]
    if any(end - start <= NEAR and start - NEAR <= fall.at <= end + NEAR for start, end in spans):
        return Timing("note", fall.at, fall.at, fall.at)
    earliest, latest = (fall.before.at, fall.before.until) if fall.before else (None, fall.at)
    if not days:
        return Timing("the note gives no time", earliest, latest)
    first, last = days[0], days[0] + END_OF_DAY
    if earliest and earliest <= last and first <= latest:  # the stay or a note may narrow it
        first, last = max(first, earliest), min(last, latest)
    return Timing("the report gives only a date", first, last, noon=days[0] + END_OF_DAY / 2)
