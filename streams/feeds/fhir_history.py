"""Puts the facts of FHIR files in the order that they became known, which a bulk export is not in."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from itertools import chain, islice, pairwise
from tempfile import gettempdir

from models.patient.beginnings import beginnings, discharges, is_about_encounter, orders_begun
from models.patient.snapshot import Snapshot, note_charted, rests_on_stays
from schemas.errors import UserError
from schemas.read.parsed import Parsed
from schemas.read.times import DAY
from schemas.records.events import (
    UNDATED,
    Admission,
    AnyFact,
    Demographics,
    Diagnosis,
    Discharge,
    FinalCoding,
    Medication,
    Observation,
)
from schemas.records.keys import SHARED
from streams.feeds.clock import OUTLIER, Received, timed
from streams.feeds.ordering import Ordering

SAMPLED = 500


def in_known_order(files: list[Iterator[Received]], mapping: str) -> Iterator[Received]:
    """First each message without its facts, and then the facts."""
    try:
        with closing(Ordering()) as known, closing(Ordering()) as waiting:
            yield from _store(files, known, waiting)
            for at, facts in known:
                yield Received(at, b"", "", Parsed("", facts, mapping=mapping))
    except sqlite3.OperationalError as error:
        raise UserError(
            f"FHIR files are sorted in {gettempdir()}, and that failed: {error}. Set TMPDIR to a folder with room."
        ) from None


def _store(files: list[Iterator[Received]], known: Ordering, waiting: Ordering) -> Iterator[Received]:
    """`waiting` holds the facts whose time depends on stays, until all of those have been read."""
    held: list[AnyFact] = []
    undated: list[AnyFact] = []
    exported: set[str] = set()
    charted: dict[str, datetime] = {}
    arrived = 0
    for file in files:
        sample = list(islice(file, SAMPLED))
        is_export = _is_export(sample)
        for message in chain(sample, file) if is_export else timed(chain(sample, file)):
            facts, message.parsed.facts = message.parsed.facts, []
            arrived += 1
            for fact in facts:
                fact.arrived = arrived
            if len(facts) == 1 and _is_plain(fact := facts[0]):
                known.add(fact.known_at if is_export else message.at, facts)
            elif facts and is_export:
                held += filter(is_about_encounter, facts)
                undated += filter(_is_undated_diagnosis, facts)
                exported.update(fact.id for fact in facts if type(fact) is Admission)
                dated = [fact for fact in facts if not _is_undated_diagnosis(fact)]
                if resting := list(filter(rests_on_stays, dated)):
                    waiting.add(UNDATED, resting)
                now = [*orders_begun(facts), *(fact for fact in dated if not rests_on_stays(fact))]
                known.add_each((UNDATED if fact.patient.startswith(SHARED) else fact.known_at, fact) for fact in now)
            elif facts:
                held += filter(is_about_encounter, facts)
                known.add_each(
                    (max(message.at, fact.known_at) if _is_death(fact) else message.at, fact) for fact in facts
                )
            if is_export:
                note_charted(charted, facts)
            yield message if is_export else Received(UNDATED, *message[1:])
    snapshot = Snapshot(held, charted)
    for _, resting in waiting:
        known.add_each(version for fact in resting for version in snapshot.versions(fact))
    for fact in beginnings(held, exported):
        known.add(fact.known_at, [fact])
    ends = discharges(held)
    for fact in undated:
        known.add(ends.get(fact.stay, UNDATED), [fact])


def _is_plain(fact: AnyFact) -> bool:
    """Return whether it is a result or a drug that has no other version to place. Most facts are."""
    is_single = type(fact) is Observation or (type(fact) is Medication and not (fact.over and fact.at < fact.known_at))
    return is_single and not fact.first_known_at


def _is_undated_diagnosis(fact: AnyFact) -> bool:
    return type(fact) in (Diagnosis, FinalCoding) and fact.known_at == UNDATED


def _is_death(fact: AnyFact) -> bool:
    return type(fact) is Demographics and bool(fact.died)


def _lists_a_stay_first(facts: list[AnyFact]) -> bool:
    """Whether an Encounter comes before something that was charted in it over a day before its last update."""
    stays: dict[str, AnyFact] = {}
    for fact in facts:
        if type(fact) is Admission:
            stays[fact.alias] = fact
        elif (stay := stays.get(fact.stay)) and stay.at <= fact.at < stay.known_at - DAY:
            return True
    return False


def _is_export(sample: list[Received]) -> bool:
    """Whether a file is a snapshot, and not a log of what was sent, whose order is evidence.

    A snapshot has one type of resource to a file, or whole stays in it, or is in no order of time.
    """
    facts = [fact for message in sample for fact in message.parsed.facts]
    versions = [fact.id for fact in facts if type(fact) is Admission]
    if len({message.parsed.kind for message in sample} - {"unreadable"}) == 1 and sample[0].parsed.kind != "Bundle":
        return len(set(versions)) == len(versions)
    ended = {fact.alias for fact in facts if type(fact) is Discharge and not fact.withdrawn}
    if len(set(versions)) == len(versions) and (ended or _lists_a_stay_first(facts)):
        return True
    times = [time for message in sample if (time := message.parsed.known_at or UNDATED) > UNDATED]
    return sum(earlier - later > OUTLIER for earlier, later in pairwise(times)) > max(2, len(times) // 20)
