"""Follows the time through a feed's messages, so that one with a wrong date does not carry the clock with it."""

from collections import deque
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import dropwhile, islice, pairwise, takewhile
from typing import NamedTuple

from models.patient.ordering import counts_of
from schemas.read.parsed import Parsed
from schemas.read.times import DAY, MONTH, redate
from schemas.records.events import UNDATED, Discharge

OUTLIER = timedelta(days=7)
YEAR = timedelta(days=365.25)
LONGEST_RUN = 8
"""This many messages in a row may all have the wrong date."""
LOOKED_AHEAD = 200
WITNESSES = 16
"""So many messages that agree show what the time is."""
HOUR = timedelta(hours=1)
NEARLY_A_DAY = timedelta(hours=20)
BATCH_MESSAGES = 1000
BATCH_BYTES = 2**24


class Received(NamedTuple):
    at: datetime
    raw: bytes
    source: str
    parsed: Parsed


def in_batches(messages: Iterable[Received]) -> Iterator[list[Received]]:
    batch, size = [], 0
    for message in messages:
        batch.append(message)
        size += len(message.raw)
        if len(batch) == BATCH_MESSAGES or size > BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def timed(messages: Iterable[Received]) -> Iterator[Received]:
    """Each message with the time that the feed had reached. One that is plainly misdated is dated by its neighbours."""
    messages, clock = iter(messages), UNDATED
    ahead: deque[Received] = deque()
    while message := ahead.popleft() if ahead else next(messages, None):
        known_at = message.parsed.known_at or UNDATED
        if known_at - clock > NEARLY_A_DAY:
            ahead.extend(islice(messages, LOOKED_AHEAD - len(ahead)))
            if _is_days_ahead(message.parsed, clock, ahead):
                if not _discharges(message.parsed):
                    redate(message.parsed, clock)
                known_at = clock
            elif known_at - clock > OUTLIER and (resumed := _resumed(clock, known_at, ahead)):
                clock = clock if clock > UNDATED else resumed
                if _is_misdated(message.parsed, clock, resumed, ahead):
                    clock = clock if resumed - clock < OUTLIER else resumed
                    redate(message.parsed, max([clock, *(f.at for f in message.parsed.facts if f.at <= resumed)]))
                known_at = clock
        clock = max(clock, known_at)
        yield Received(clock, message.raw, message.source, message.parsed)


def _resumed(clock: datetime, known_at: datetime, following: deque[Received]) -> datetime | None:
    """The time at which the feed goes on, if after a short run it comes back from so far ahead."""
    times = [time for time, _ in islice(_dated(following), WITNESSES)]
    back = next((time for time in times[:LONGEST_RUN] if known_at - time > OUTLIER), None)
    if back and clock == UNDATED:  # at the start of a feed, either date may be the wrong one
        agreeing = 1 + sum(abs(time - known_at) <= OUTLIER for time in times)
        return back if agreeing <= sum(known_at - time > OUTLIER for time in times) else None
    return back if back and back > clock - OUTLIER else None


def _dated(messages: Iterable[Received]) -> Iterator[tuple[datetime, Parsed]]:
    return ((time, one.parsed) for one in messages if (time := one.parsed.known_at or UNDATED) > UNDATED)


def _discharges(parsed: Parsed) -> bool:
    return any(isinstance(fact, Discharge) and not fact.withdrawn for fact in parsed.facts)


def _stays(parsed: Parsed) -> set[tuple[str, str]]:
    return {(fact.patient, fact.stay) for fact in parsed.facts if fact.stay}


def _is_days_ahead(parsed: Parsed, clock: datetime, following: deque[Received]) -> bool:
    """Whether the feed goes on in order from where it was, and leaves this message days ahead of it.

    That takes many messages, or two with news of the same stay. One may simply be late, and so may any number whose
    control ids show that they were sent first.
    """
    known_at = parsed.known_at or UNDATED
    if clock == UNDATED or known_at - clock > MONTH:
        return False
    near = islice(_dated(following), LONGEST_RUN + WITNESSES)
    after = list(islice(dropwhile(lambda one: abs(one[0] - known_at) < HOUR, near), WITNESSES))
    behind = list(takewhile(lambda one: clock - HOUR <= one[0] < known_at - HOUR, after))
    steps_back = sum(earlier - later > HOUR for (earlier, _), (later, _) in pairwise(after))
    if len(behind) < 2 or known_at - behind[0][0] < NEARLY_A_DAY / 2 or steps_back > len(after) // 8:
        return False
    if _was_sent_before(behind[0][1], parsed):
        return False
    is_busy = len(behind) == WITNESSES and behind[0][0] - clock < HOUR
    return is_busy or any(_stays(parsed) & _stays(other) for _, other in behind)


def _was_sent_before(one: Parsed, other: Parsed) -> bool:
    counts = counts_of([one.facts[-1], other.facts[-1]]) if one.facts and other.facts else None
    return bool(counts and counts[0] < counts[1])


def _is_misdated(parsed: Parsed, clock: datetime, resumed: datetime, following: deque[Received]) -> bool:
    """A file may simply be out of order, so a date is changed only if something else speaks against it.

    That is a jump of whole years between neighbours that agree, or later news of the same stay with an earlier date.
    """
    jump = (parsed.known_at or resumed) - resumed
    if min(jump % YEAR, -jump % YEAR) < OUTLIER and resumed - clock < OUTLIER:
        return True
    if jump < MONTH or _discharges(parsed):
        return False
    stays = _stays(parsed)
    later = (fact for message in following for fact in message.parsed.facts if fact.known_at - resumed < DAY)
    return any((fact.patient, fact.stay) in stays for fact in later)
