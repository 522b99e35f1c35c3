"""Puts the facts of FHIR files in the order that they became known, which a bulk export is not in."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import datetime, timedelta
from itertools import chain, islice, pairwise
from tempfile import gettempdir

import msgspec

from models.patient.beginnings import beginnings, discharges, is_about_encounter, orders_begun
from models.patient.snapshot import Snapshot, note_charted, rests_on_stays
from schemas.errors import UserError
from schemas.read.parsed import Parsed
from schemas.read.times import DAY
from schemas.records.events import UNDATED, Admission, AnyFact, Demographics, Diagnosis, Discharge, FinalCoding
from schemas.records.keys import SHARED
from streams.feeds.clock import OUTLIER, Received, timed

SAMPLED = 500
CACHE_KIB = 2**16
MICROSECOND = timedelta(microseconds=1)

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(list[AnyFact]).decode


def in_known_order(files: list[Iterator[Received]], mapping: str) -> Iterator[Received]:
    """First each message without its facts, and then the facts. They are sorted in a private scratch file."""
    try:
        with closing(sqlite3.connect("")) as scratch:
            scratch.execute(f"PRAGMA cache_size = -{CACHE_KIB}")
            scratch.execute("CREATE TABLE facts (at INTEGER, packed BLOB)")
            scratch.execute("CREATE TABLE waiting (packed BLOB)")
            yield from _store(files, scratch)
            for at, packed in scratch.execute("SELECT at, packed FROM facts ORDER BY at, rowid"):
                yield Received(UNDATED + at * MICROSECOND, b"", "", Parsed("", _decode(packed), mapping=mapping))
    except sqlite3.OperationalError as error:
        raise UserError(
            f"FHIR files are sorted in {gettempdir()}, and that failed: {error}. Set TMPDIR to a folder with room."
        ) from None


def _store(files: list[Iterator[Received]], scratch: sqlite3.Connection) -> Iterator[Received]:
    def keep(facts: Iterable[tuple[datetime, AnyFact]]) -> None:
        moments: dict[datetime, list[AnyFact]] = {}
        for at, fact in facts:
            moments.setdefault(at, []).append(fact)
        for at, together in moments.items():
            scratch.execute("INSERT INTO facts VALUES (?, ?)", ((at - UNDATED) // MICROSECOND, _encode(together)))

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
            held += filter(is_about_encounter, facts)
            if is_export:
                undated += filter(_is_undated_diagnosis, facts)
                exported.update(fact.id for fact in facts if type(fact) is Admission)
                note_charted(charted, facts)
                dated = [fact for fact in facts if not _is_undated_diagnosis(fact)]
                if waiting := list(filter(rests_on_stays, dated)):
                    scratch.execute("INSERT INTO waiting VALUES (?)", (_encode(waiting),))
                facts = [*orders_begun(facts), *(fact for fact in dated if not rests_on_stays(fact))]
                keep((UNDATED if fact.patient.startswith(SHARED) else fact.known_at, fact) for fact in facts)
            elif facts:
                keep((max(message.at, fact.known_at) if _is_death(fact) else message.at, fact) for fact in facts)
            yield Received(UNDATED, *message[1:])
    snapshot = Snapshot(held, charted)
    for (packed,) in scratch.execute("SELECT packed FROM waiting"):
        keep(version for fact in _decode(packed) for version in snapshot.versions(fact))
    for fact in beginnings(held, exported):
        keep([(fact.known_at, fact)])
    ends = discharges(held)
    for fact in undated:
        keep([(ends.get(fact.stay, UNDATED), fact)])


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
