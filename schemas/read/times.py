"""Corrects times that cannot be right: nothing happens after it was sent, and nothing is sent after it arrived."""

from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from schemas.read.parsed import Parsed
from schemas.records.events import (
    LAST_VERSION,
    UNDATED,
    Admission,
    AnyFact,
    Doubt,
    FallReport,
    Medication,
    Movement,
    Observation,
    Procedure,
)
from schemas.records.keys import is_patient

DRIFT = timedelta(minutes=5)
"""How far apart two clocks may be, and both be taken as right."""
PLANNED = timedelta(days=30)
"""How far ahead an order may start or stop, or a procedure be booked."""
MINUTE, DAY, WEEK = timedelta(minutes=1), timedelta(days=1), timedelta(days=7)
MONTH = timedelta(days=25)
"""A date whose month is wrong is out by more than this."""
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LAST_PLACEHOLDER_BIRTH = "1901-01-01"
SENT_LATER = "is dated after its message was sent, so the message's time was used"
ARRIVED_EARLIER = "a message is dated after it arrived, so its times were moved back"
SENT_EARLIER = "a message is dated long before what it reports, so the time of that was used"


def is_placeholder(time: datetime) -> bool:
    """What systems write where they have no time: the zero of a spreadsheet, a database or Unix, in any zone."""
    return time.year <= 1970 and (time.year <= 1901 or abs(time - EPOCH) < DAY)


def settle(parsed: Parsed, first: int, previous: datetime | None) -> None:
    """Bring each fact from `first` on into line with the time of its message.

    Where the two are far apart, the time of the feed's `previous` message shows which of them is wrong.
    """
    facts = parsed.facts[first:]
    for fact in facts:  # most messages have no time that could be ahead
        if fact.at > fact.known_at or isinstance(fact, Movement):
            break
    else:
        return None
    precision = max(DRIFT, parsed.precision)
    for fact in facts if not parsed.precision else ():
        # A device's clock that is a little fast must not put its result after one that is charted next.
        if type(fact) is Observation and MINUTE <= fact.at - fact.known_at <= DRIFT:
            fact.at = fact.known_at
    ahead = [fact for fact in facts if _latest(fact) - fact.known_at > precision and fact.known_at > UNDATED]
    if not ahead:
        return None
    sent, happened = ahead[0].known_at, min(map(_latest, ahead))
    if previous and happened - sent > WEEK and abs(happened - previous) < previous - sent:
        for fact in facts:
            if fact.known_at == sent:
                fact.known_at, fact.at = happened, happened if fact.at == sent else fact.at
                _unorder(fact)
        parsed.known_at = max(happened, parsed.known_at or happened)
        _report(parsed, ahead[0], SENT_EARLIER)
        return settle(parsed, first, None)
    for fact in ahead:
        _move_back(fact, fact.known_at, None)
        _report(parsed, fact, f"{subject_of(fact)} {SENT_LATER}")
    return None


def is_dated_after(parsed: Parsed, arrived_at: datetime) -> bool:
    return parsed.known_at is not None and parsed.known_at - arrived_at > max(DRIFT, parsed.precision)


def redate(parsed: Parsed, arrived_at: datetime) -> None:
    """Date a message by its arrival. Those of its times that are as far ahead keep their distance from each other."""
    ahead = [fact for fact in parsed.facts if fact.known_at - arrived_at > DRIFT]
    for fact in ahead:
        _move_back(fact, arrived_at, fact.known_at - arrived_at)
        fact.known_at = arrived_at
        _unorder(fact)
    parsed.known_at = arrived_at
    if ahead:
        _report(parsed, ahead[-1], ARRIVED_EARLIER)


def _latest(fact: AnyFact) -> datetime:
    """The latest time that the fact says has passed."""
    if isinstance(fact, Movement):
        latest = max(fact.at, fact.recorded_at or UNDATED)
        if isinstance(fact, Admission):
            starts = [one.start or UNDATED for one in fact.visit.locations] if fact.visit else []
            return max(latest, fact.admitted_at or UNDATED, *starts)
        return latest
    return fact.at - PLANNED if _may_be_planned(fact) else fact.at


def _may_be_planned(fact: AnyFact) -> bool:
    return type(fact) is Procedure or (type(fact) is Medication and fact.status != "given")


def _move_back(fact: AnyFact, limit: datetime, error: timedelta | None) -> None:
    """Each time past the limit moves back by the error, if that is known, and otherwise to the limit."""

    def moved(time: datetime) -> datetime:
        if time - limit <= DRIFT:
            return time
        return min(time - error, limit) if error and time - limit > error / 2 else limit

    before, fact.at = fact.at, moved(fact.at)
    if isinstance(fact, Movement):
        fact.recorded_at = fact.recorded_at and moved(fact.recorded_at)
        if fact.discharged_at and fact.discharged_at - limit > DRIFT:
            fact.discharged_at = None
        if isinstance(fact, Admission) and fact.admitted_at and fact.admitted_at - limit > DRIFT:
            fact.admitted_at = fact.at
        if isinstance(fact, Admission) and fact.visit and fact.visit.locations:
            locations = [replace(one, start=one.start and moved(one.start)) for one in fact.visit.locations]
            fact.visit = replace(fact.visit, locations=tuple(locations))
    elif isinstance(fact, FallReport) and fact.at != before:
        fact.until = None
    elif isinstance(fact, Medication) and fact.ends_at and fact.ends_at >= before:
        fact.ends_at -= before - fact.at


def _unorder(fact: AnyFact) -> None:
    """A version that is numbered by a wrong time would outrank all that follow it, or none."""
    if not fact.message and fact.version < LAST_VERSION:
        fact.by_arrival = True


def subject_of(fact: AnyFact) -> str:
    return f"a result ({fact.measure})" if isinstance(fact, Observation) else _with_article(fact.__struct_config__.tag)


def _with_article(tag: object) -> str:
    words = "registration" if tag == "demographics" else str(tag).replace("_", " ")
    return f"an {words}" if words[0] in "aeiou" else f"a {words}"


def _report(parsed: Parsed, fact: AnyFact, warning: str) -> None:
    parsed.warn_of_time(warning)
    if is_patient(fact.patient):
        at = fact.known_at
        parsed.facts.append(Doubt(patient=fact.patient, id=warning, at=at, known_at=at, stay=fact.stay, kind="time"))
