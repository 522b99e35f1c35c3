"""One row of a warehouse in, its facts out."""

from collections.abc import Callable
from datetime import UTC, timedelta
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import msgspec

from schemas.codes.falls import HARM_LEVELS
from schemas.codes.stays import SEXES
from schemas.limits import FIELD_CHARACTERS
from schemas.meaning.codebook import Codebook
from schemas.meaning.meanings import Meanings
from schemas.read.documents import kind_of, offset_minutes, plain_text, text_digest
from schemas.read.dxa import bone_results
from schemas.read.flags import flagged
from schemas.read.hl7.timestamps import parse_date
from schemas.read.identity import Identifier, patient_keys
from schemas.read.parsed import Parsed, Unreadable
from schemas.read.times import LAST_PLACEHOLDER_BIRTH, settle
from schemas.read.warehouse.drugs import read_dose, read_order, read_stop, sent_of
from schemas.read.warehouse.results import Shared, doubt, id_of, read_result
from schemas.read.warehouse.row import Row
from schemas.records.events import (
    END_OF_TIME,
    UNDATED,
    Admission,
    Demographics,
    Diagnosis,
    Discharge,
    FallReport,
    FinalCoding,
    Leave,
    Note,
    Procedure,
    Return,
    StayUpdate,
    Transfer,
    UnreadKind,
)
from schemas.records.keys import is_provisional
from schemas.records.sent import Coding, Concept, Visit
from schemas.settings.measures import MEASURES

EVENTS: dict[str, Any] = {"": Transfer, "transfer": Transfer, "update": StayUpdate, "leave": Leave, "return": Return}
DOUBTED: dict[str, UnreadKind] = {
    "observation": "result",
    "order": "drug",
    "dose": "drug",
    "diagnosis": "diagnosis",
    "move": "ward",
    "note": "document",
}

_encode = msgspec.msgpack.Encoder().encode


def read_row(row: Row, meanings: Meanings, parsed: Parsed) -> None:
    """A row that cannot be used is a fault, and the other rows of its message still count."""
    parsed.kind = f"{row.about} row"
    try:
        _read(row, meanings, parsed)
    except Unreadable as fault:
        parsed.faults.append(Unreadable(fault.code, f"{parsed.kind}: {fault}"))


def _read(row: Row, meanings: Meanings, parsed: Parsed) -> None:
    if not row.happened_at or not row.known_at:
        raise Unreadable("bad_row", row.problem or "it has no time")
    if not (UNDATED <= row.known_at < END_OF_TIME and (row.problem or UNDATED <= row.happened_at < END_OF_TIME)):
        raise Unreadable("bad_row", row.problem or "its times are not from 1900 to 2249")
    codes = meanings.codebook(row.facility)
    if not _names_a_chart(row.patient, codes):
        cause = "`patient` is a placeholder, or its authority is not one of identity.authorities"
        raise Unreadable("no_patient_id", row.problem or cause)
    if max(len(row.patient), len(row.stay), len(row.id), len(row.order_id), len(row.facility)) > FIELD_CHARACTERS:
        raise Unreadable("field_too_long", f"an identifier is longer than {FIELD_CHARACTERS} characters")
    shared = {
        "patient": row.patient,
        "stay": row.stay,
        "at": row.happened_at.astimezone(UTC),
        "known_at": row.known_at.astimezone(UTC),
        "withdrawn": row.withdrawn,
        "message": "row-" + blake2b(_encode(row), digest_size=8).hexdigest(),
        "simulated": row.simulated,
    }
    if row.problem:
        if row.about in DOUBTED:
            parsed.facts.append(
                doubt(shared, DOUBTED[row.about], f"a row of a table ({row.about}) that cannot be read")
            )
        raise Unreadable("bad_row", row.problem)
    if row.doubt:
        parsed.warnings.append(f"{parsed.kind}: {row.doubt}")
    if row.assumed and (row.id or row.about in ("admission", "discharge")):
        shared["by_arrival"] = True  # a later extract may correct its time to an earlier one
    parsed.known_at, first = row.known_at, len(parsed.facts)
    parsed.origins.append(shared["message"])  # type: ignore[arg-type]
    if row.about == "note":
        _note(row, shared, meanings, parsed)
    else:
        READERS[row.about](row, shared, codes, parsed)
    if row.happened_at > row.known_at:
        settle(parsed, first, None)


@lru_cache(4096)
def _names_a_chart(key: str, codes: Codebook) -> bool:
    authority, _, number = key.partition("|")
    keys = patient_keys([Identifier(number, authority, "MR")], codes.identity)
    return bool(authority and keys) and not is_provisional(keys[0]) and not is_provisional(key)


def _patient(row: Row, shared: Shared, codes: Codebook, parsed: Parsed) -> None:
    born = parse_date(row.birth_date.replace("-", "")) if row.birth_date else None
    if row.birth_date and (not born or born <= LAST_PLACEHOLDER_BIRTH):
        born = None
        parsed.warn_of_time("`birth_date` is a placeholder, so it was left out")
    if row.sex and row.sex.lower() not in SEXES:
        parsed.warnings.append("`sex` is not female, male, other or their first letter, so it was left out")
    parsed.facts.append(
        Demographics(
            **shared,
            id=shared["message"],
            name=row.name or None,
            birth_date=born,
            sex=SEXES.get(row.sex.lower()),
            race=row.race or None,
            died=True if row.about == "death" else None,
        )
    )


def _concept(text: str) -> Concept:
    """A column may hold a code or a name, so the tables look for it as both."""
    return (Coding(text, text),) if text else ()


def _details(row: Row) -> dict[str, Any]:
    visit = Visit(
        patient_class=_concept(row.patient_class),
        service=_concept(row.service),
        source=_concept(row.source),
        ward=row.ward,
        sender=row.facility,
    )
    return {"visit": visit, "facility": row.facility or None, "bed": row.bed if row.ward else None}


def _admission(row: Row, shared: Shared, codes: Codebook, parsed: Parsed) -> None:
    name = f"{row.stay}/admission"
    parsed.facts.append(Admission(**shared, **_details(row), id=name, setting="inpatient", admitted_at=shared["at"]))


def _discharge(row: Row, shared: Shared, codes: Codebook, parsed: Parsed) -> None:
    parsed.facts.append(Discharge(**shared, id=f"{row.stay}/discharge", died=row.died))


def _move(row: Row, shared: Shared, codes: Codebook, parsed: Parsed) -> None:
    if not (movement := EVENTS.get(row.event.lower())):
        raise Unreadable("bad_row", "`event` is not transfer, update, leave or return")
    name = id_of(row, f"{row.stay}/{row.event.lower()}/{'place' if row.ward else 'details'}", shared)
    parsed.facts.append(movement(**shared, **_details(row), id=name))


def _diagnosis(row: Row, shared: Shared, codes: Codebook, parsed: Parsed) -> None:
    name, sent = row.id or f"{row.stay}/{row.code or row.label}", sent_of(row) if row.code or row.label else None
    if row.on_admission and (flags := flagged(codes, sent_of(row).codes, row.on_admission, name)):
        parsed.facts.append(FinalCoding(**shared, id=name, flagged=flags))
    parsed.facts.append(Diagnosis(**shared, id=name, code="", resolved=bool(row.resolved), sent=sent))


def _procedure(row: Row, shared: Shared, codes: Codebook, parsed: Parsed) -> None:
    name = row.id or f"{row.stay}/{row.code}/{shared['at'].date()}"
    parsed.facts.append(Procedure(**shared, id=name, code=row.code, system=row.system))


def _note(row: Row, shared: Shared, meanings: Meanings, parsed: Parsed) -> None:
    codes, kind, text = meanings.codebook(row.facility), _concept(row.note_type), plain_text(row.text)
    if not row.withdrawn and not (text and codes.reads_note(kind)):
        parsed.skipped.append("note of a type that is not read" if text else "note with no text")
        return
    note = Note(
        **shared,
        id=id_of(row, digest := text_digest(text), shared),
        text=text,
        digest=digest,
        kind=kind_of(kind),
        utc_offset_minutes=offset_minutes(shared["at"].astimezone(meanings.site.at(row.facility).zone)),
        setting=codes.setting(_concept(row.patient_class)),
        ward=codes.ward(row.ward),
    )
    parsed.facts += [note, *(() if row.withdrawn else bone_results(note, kind))]


def _fall(row: Row, shared: Shared, codes: Codebook, parsed: Parsed) -> None:
    harm = HARM_LEVELS.get(row.harm.lower())
    score = row.harm_score and MEASURES["harm_score"].value([f"{row.harm_score:g}"])
    if (row.harm and not harm) or (row.harm_score is not None and not score):
        parsed.warnings.append("a fall's `harm` is not none, minor, moderate, major or death, or its score not 1 to 9")
    parsed.facts.append(
        FallReport(
            **shared,
            id=id_of(row, "fall", shared),
            until=row.day and row.day + timedelta(days=1),
            harm=harm,
            harm_score=int(score) if score else None,
            assisted=row.assisted,
            ward=codes.ward(row.ward),
        )
    )


READERS: dict[str, Callable[[Row, Shared, Codebook, Parsed], None]] = {
    "patient": _patient,
    "death": _patient,
    "admission": _admission,
    "discharge": _discharge,
    "move": _move,
    "observation": read_result,
    "order": read_order,
    "stop": read_stop,
    "dose": read_dose,
    "diagnosis": _diagnosis,
    "procedure": _procedure,
    "fall": _fall,
}
