"""Judges notes that come with no feed: each may say when it was written, its type, and when its stay began."""

from datetime import datetime, time, timedelta, tzinfo
from typing import Any, NamedTuple

from msgspec.structs import replace

from models.notes.dates import names_a_month
from models.notes.reading import Reading
from models.patient.mentions import is_in_stay
from schemas.read.documents import offset_minutes, plain_text
from schemas.records.events import UNDATED, Note
from streams.engine.intake import as_fact, timed

LONG_STAY = timedelta(days=60)
"""With no time of writing, a date that has no year is read as the latest such day before a stay this long ends."""


class LooseNote(NamedTuple):
    name: object
    note: Note
    admitted_at: datetime | None


def loose_note(row: dict[str, Any], zone: tzinfo) -> LooseNote:
    """This raises ValueError for an optional field that cannot be read."""
    name, text, kind = row["id"], plain_text(row["text"]), row.get("type") or ""
    if not isinstance(kind, str):
        raise ValueError("its `type` must be a string")
    written = _time(row, "written_at", time(23, 59), zone)
    at, offset = written or UNDATED, offset_minutes(written) if written and written.utcoffset() else None
    note = Note(patient="", id="", at=at, known_at=at, text=text, kind=kind, utc_offset_minutes=offset)
    return LooseNote(name, note, _time(row, "admitted_at", time(), zone))


def _time(row: dict[str, Any], field: str, if_only_a_date: time, zone: tzinfo) -> datetime | None:
    if (value := row.get(field)) in (None, ""):
        return None
    try:
        found = datetime.fromisoformat(value)
    except (TypeError, ValueError):
        found = None
    if found is None or not 1970 < found.year < 3000:
        raise ValueError(f"its `{field}` must be a date or a time, such as 2026-05-11 or 2026-05-11T14:30:00Z")
    if len(value) <= len("2026-05-11"):
        found = datetime.combine(found, if_only_a_date)
    return found if found.tzinfo else found.replace(tzinfo=zone)


def verdict(loose: LooseNote, reading: Reading, zone: tzinfo) -> dict[str, object]:
    """Return a line of the command's output. The engine's rule decides which mentions are of this stay."""
    name, note, admitted_at = loose
    counted = []
    for found in reading.mentions:
        mention = timed(as_fact(found), note, zone)
        if note.at == UNDATED and admitted_at:
            later = replace(note, at=admitted_at + LONG_STAY)
            mention = timed(mention, later, zone) if names_a_month(found.evidence) else mention
        if is_in_stay(mention, note, admitted_at, age=None):
            counted.append(found)
    likeliest = max(counted, key=lambda mention: mention.probability, default=None)
    sure = [mention for mention in counted if mention.sure]
    probability = likeliest.probability if likeliest else 0.0 if reading.mentions else reading.probability
    return {
        "id": name,
        "fall": bool(sure),
        "probability": round(probability, 4),
        "evidence": likeliest.evidence if likeliest else "",
        "head_strike": any(mention.head_strike for mention in sure),
        "injury": any(mention.injury for mention in sure),
    }
