"""Corrects a time that was typed a year or a month behind, and would otherwise be lost before its stay began.

An old time may be real history. It is taken for a slip only if putting one field right brings it to about the time of
its message, so the fact then counts as of that message.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, time, timedelta, tzinfo
from itertools import groupby
from operator import attrgetter

from msgspec.structs import replace

from models.patient.chart import SECTIONS
from models.patient.record import Record
from models.patient.stays import LEAD_IN, Stay, stay_of
from schemas.read.times import DAY, PLANNED, WEEK, subject_of
from schemas.records.events import (
    UNDATED,
    Admission,
    AnyFact,
    Doubt,
    FallReport,
    Finding,
    Medication,
    Movement,
    Note,
    Observation,
)
from schemas.settings.site import Site, hours
from streams.engine.intake import placed

CHARTED = (Observation, Medication, FallReport, Note, Finding)
SENT_AT = attrgetter("known_at")
SHIFT = timedelta(hours=12)
LONG_LASTING = timedelta(days=90)
LONGEST_STAY = timedelta(days=300)
SLIPPED = "is dated before the stay began, so the message's time was used"
ENDS_EARLY = "an order ends before the stay began, so its year or month was taken for a slip"


def mend_slips(record: Record, facts: list[AnyFact], now: datetime, site: Site) -> list[AnyFact]:
    """Correct the facts in place, and return a doubt for each that is wrong."""
    doubts: list[AnyFact] = []
    for fact in facts if record.stays else ():
        earliest = min(fact.at, fact.ends_at) if type(fact) is Medication and fact.ends_at else fact.at
        if (now - earliest <= DAY and fact.known_at - earliest <= DAY) or fact.withdrawn:
            continue
        may_slip = isinstance(fact, (*CHARTED, Movement)) and not isinstance(fact, Admission)
        if may_slip and fact.at > UNDATED and (stay := _stay_meant(record, fact)):
            for about in filter(None, (_mend(record, fact, stay, now, site), _mend_end(fact, stay, site.zone))):
                at = max(fact.known_at, stay.admitted_at)
                doubts.append(Doubt(patient=fact.patient, id=about, at=at, known_at=at, stay=stay.id, kind="time"))
    if doubts:
        _place_findings(facts, site.zone)
    return doubts


def mend_held(record: Record, stay: Stay, now: datetime, site: Site) -> set[str]:
    """Correct the facts that were sent during a stay and arrived before it did. Return the sections that changed."""
    chart, opens = record.chart, stay.admitted_at - LEAD_IN

    def has_slip(fact: AnyFact) -> bool:
        if fact.known_at < opens or not isinstance(fact, CHARTED):
            return False
        tried = replace(fact)
        mend_slips(record, [tried], now, site)
        return tried != fact

    slipped = {(type(fact), fact.id) for fact in chart.versions() if has_slip(fact)}
    if not slipped:
        return set()
    versions = list(chart.versions(lambda fact: (type(fact), fact.id) in slipped))
    for fact in {(type(fact), fact.id): fact for fact in versions}.values():
        chart.remove(fact)
    changed = {SECTIONS[kind] for kind, _ in slipped}
    record.derive(changed)
    for _, sent in groupby(sorted(versions, key=SENT_AT), SENT_AT):
        facts = [replace(fact) for fact in sent]
        doubts = mend_slips(record, facts, now, site)
        changed |= record.fold([*facts, *doubts])
    return changed


def _stay_meant(record: Record, fact: AnyFact) -> Stay | None:
    """The stay that the fact names. If it names none and its time is in none, the one in which it was sent."""
    if fact.stay:
        return next((stay for stay in reversed(record.stays) if stay.is_named(fact.stay)), None)
    stay = record.stay
    is_sent_in_it = stay and stay.admitted_at <= fact.known_at <= (stay.discharged_at or fact.known_at)
    return stay if is_sent_in_it and not stay_of(record.stays, fact) else None


def _mend(record: Record, fact: AnyFact, stay: Stay, now: datetime, site: Site) -> str:
    opens = stay.admitted_at - LEAD_IN
    if fact.at >= opens or _may_be_history(fact, site):
        return ""
    sent, meant = fact.known_at, list(_meant(fact.at, site.zone))
    held = getattr(record.chart, SECTIONS[type(fact)]).get(fact.id)
    if sent < opens:  # the whole message is behind, and a file's clock may not yet have reached it
        if not stay.is_open or _may_have_begun_by(sent, stay, record):
            return ""
        if not any(max(opens, now - DAY) <= one <= now + WEEK for one in meant):
            return ""
        fact.at = fact.known_at = now
        if isinstance(fact, Movement):
            fact.recorded_at, fact.discharged_at, fact.admitted_at = now, None, None
    elif isinstance(fact, Movement):
        return ""
    elif held and held.at >= opens and any(abs(one - held.at) <= WEEK for one in meant):
        fact.at = held.at
    elif any(max(opens, sent - _entered_within(fact)) <= one <= sent + SHIFT for one in meant):
        fact.at = min(sent, stay.discharged_at or sent)
    else:
        return ""
    if isinstance(fact, FallReport):
        fact.until = None
    return "" if isinstance(fact, Finding) else f"{subject_of(fact)} {SLIPPED}"


def _may_have_begun_by(at: datetime, stay: Stay, record: Record) -> bool:
    """Files of history come in any order, so a stay whose start no message has given may be older than it looks."""
    if not stay.partial_history or stay.admitted_at - at > LONGEST_STAY:
        return False
    return not any(one.admitted_at and stay.is_named(one.stay) for one in record.chart.movements.values())


def _may_be_history(fact: AnyFact, site: Site) -> bool:
    """A bone scan is repeated yearly, and a home medicine is marked so or has a start with no time of day."""
    if isinstance(fact, Observation):
        row = site.measure_table.get(fact.measure)
        return bool(row and row.lasts_hours and hours(row.lasts_hours) > LONG_LASTING)
    if isinstance(fact, Medication) and fact.from_home:
        return True
    return _is_order(fact) and fact.at.astimezone(site.zone).time() == time()


def _is_order(fact: AnyFact) -> bool:
    return isinstance(fact, Medication) and fact.status == "ordered"


def _entered_within(fact: AnyFact) -> timedelta:
    """An old fall or order is often real, so it has to fit its message more closely."""
    return SHIFT if _is_order(fact) else DAY if isinstance(fact, FallReport) else WEEK


def _mend_end(fact: AnyFact, stay: Stay, zone: tzinfo) -> str:
    if not isinstance(fact, Medication) or fact.over or not fact.ends_at:
        return ""
    if not fact.ends_at < stay.admitted_at - LEAD_IN <= fact.at:
        return ""
    if fact.once:
        fact.ends_at = fact.at
    elif ends := [one for one in _meant(fact.ends_at, zone) if fact.at < one <= fact.at + PLANNED]:
        fact.ends_at = max(ends)
        return ENDS_EARLY
    return ""


def _meant(typed: datetime, zone: tzinfo) -> Iterator[datetime]:
    """The time in each of the next ten years, in the next month, and with its day and month swapped."""
    local = typed.astimezone(zone)
    year, month, day = local.year, local.month, local.day
    dates = [(year + n, month, day) for n in range(1, 11)]
    for date in (*dates, (year + month // 12, month % 12 + 1, day), (year, day, month)):
        with suppress(ValueError):
            yield local.replace(*date).astimezone(typed.tzinfo)


def _place_findings(facts: list[AnyFact], zone: tzinfo) -> None:
    """A passage's times rest on its note's, so they are worked out again once that has moved."""
    notes = {fact.id: fact for fact in facts if type(fact) is Note}
    for fact in facts:
        if type(fact) is Finding and fact.note in notes:
            fact.mentions = placed(fact, notes[fact.note], zone).mentions
