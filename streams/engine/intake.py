"""Turns what the readers and the note model make into entries for the engine."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from models.notes import addenda, reading, timing
from schemas.read.parsed import Parsed
from schemas.records.events import UNDATED, AnyFact, Finding, Mention, Merge, Note
from schemas.settings.site import Site
from streams.engine.several_falls import apart
from streams.engine.state import Facts

if TYPE_CHECKING:
    from models.notes.detector import Detector

MENTIONS_KEPT = 20


def entries_of(parsed: Parsed, received_at: datetime) -> tuple[list[Facts], list[Note]]:
    """One entry for each patient in the message, with no note text in it, and the notes that are to be read."""
    by_patient: dict[str, list[AnyFact]] = {}
    notes = []
    for fact in parsed.facts:
        if type(fact) is Note and fact.text:
            if not fact.withdrawn:
                notes.append(fact)
            fact = replace(fact, text="")
        by_patient.setdefault(fact.patient, []).append(fact)
        if type(fact) is Merge and not fact.link:  # so that the survivor publishes nothing before the charts are one
            by_patient.setdefault(fact.into, []).append(replace(fact))
    return [Facts(key, received_at, facts, parsed.mapping) for key, facts in by_patient.items()], notes


def open_detector(site: Site) -> "Detector":
    tuned = site.models.bundle and site.models.bundle / "notes"
    return _detector(weights=tuned if tuned and tuned.is_dir() else None, **site.notes.model_dump())


@lru_cache(1)
def _detector(**settings: Any) -> "Detector":
    from models.notes.detector import Detector

    return Detector(**settings)


def read_notes(detector: "Detector", notes: Sequence[Note], zone: tzinfo) -> list[list[AnyFact]]:
    """Return each note's finding and its header, or nothing if it neither describes a fall nor retracts one."""
    readings = detector.read([note.text for note in notes])
    return [facts_of(note, result, detector.version, zone) for note, result in zip(notes, readings, strict=True)]


def facts_of(note: Note, result: reading.Reading, model: str, zone: tzinfo) -> list[AnyFact]:
    takes_back = note.adds_to if note.adds_to and addenda.takes_back(note.text) else ""
    if not result.mentions and not takes_back:
        return []
    ranked = sorted(result.mentions, key=lambda mention: (not mention.stands_alone, -mention.probability))
    likeliest = set(ranked[:MENTIONS_KEPT])
    finding = Finding(
        patient=note.patient,
        id=f"{note.id}#{note.digest}",
        at=note.at,
        known_at=note.known_at,
        stay=note.stay,
        note=note.id,
        digest=note.digest,
        model=model,
        mentions=tuple(one for found in result.mentions if found in likeliest for one in apart(as_fact(found), note)),
        takes_back=takes_back,
    )
    # An old header is kept only if its finding is there, so the two go together.
    return [placed(finding, note, zone), replace(note, text="")]


def as_fact(mention: reading.Mention) -> Mention:
    fields: dict[str, Any] = asdict(mention) | {"probability": round(mention.probability, 2)}
    return Mention(
        **fields,
        repeat=timing.is_repeat(mention.evidence),
        refers_back=timing.refers_back(mention.evidence),
    )


def placed(finding: Finding, note: Note, zone: tzinfo) -> Finding:
    """Give each mention its span of time."""
    return replace(finding, mentions=tuple(timed(mention, note, zone) for mention in finding.mentions))


def timed(mention: Mention, note: Note, zone: tzinfo) -> Mention:
    """Clock times in a note are the writer's, so the note's own zone is used."""
    if note.at == UNDATED:
        return mention
    if note.utc_offset_minutes is not None:
        zone = timezone(timedelta(minutes=note.utc_offset_minutes))
    at, sent_at = note.at.timestamp(), note.known_at.timestamp()
    spans = timing.fall_time(mention.evidence, at, zone, sent_at), timing.latest_day(mention.evidence, at, zone)
    span, day = (one and (datetime.fromtimestamp(one[0], UTC), datetime.fromtimestamp(one[1], UTC)) for one in spans)
    return replace(mention, span=span, day=day)
