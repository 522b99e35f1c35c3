"""Notes: MDM documents, and reports that arrive as text in an ORU."""

import re
from datetime import datetime

from schemas.codes.remembering import remembered
from schemas.read.documents import (
    COVER_CHARACTERS,
    NOT_TEXT,
    ONLY_A_LINK,
    from_base64,
    from_hex,
    is_text,
    kind_of,
    offset_minutes,
    plain_text,
    text_digest,
)
from schemas.read.dxa import bone_results
from schemas.read.hl7.context import Context
from schemas.read.hl7.er7 import NULL, Segment
from schemas.records.events import LAST_VERSION, Note
from schemas.records.sent import Concept

TEXT_VALUES = frozenset({"TX", "FT", "ED", "RP"})
NARRATIVE = re.compile(r"note|narrative|report|comment|summary|impression|&(gdt|imp|adt)\b", re.IGNORECASE)
SENTENCE_WORDS = 6
GONE = frozenset({"CA", "OB"})  # TXA-19, table 0273
REPLACEMENTS = frozenset({"T09", "T10"})
ADDENDA = frozenset({"T05", "T06"})


def is_narrative(obr: Segment, obx: Segment) -> bool:
    """Whether a row of type ST is a line of a note, and not a flowsheet's short answer."""
    return _names_narrative(obx.raw(3), obr.raw(4)) or obx.raw(5).count(" ") >= SENTENCE_WORDS


@remembered
def _names_narrative(row: str, panel: str) -> bool:
    return bool(NARRATIVE.search(f"{row[:300]} {panel[:300]}"))


def read_document(context: Context, trigger: str) -> None:
    txa = context["TXA"]
    at = _written_at(context, (txa, 4), (txa, 6))
    document, parent = _document_id(txa, 12), _document_id(txa, 13)
    if trigger in REPLACEMENTS and parent not in ("", document):
        _withdraw(context, parent, at, LAST_VERSION, replaced_by=document)
    if trigger == "T11" or txa.get(19) in GONE:
        _withdraw(context, document, at, LAST_VERSION)
        return
    if not context.codes.reads_note(txa.concept(2)):
        context.parsed.skipped.append("note of a type that is not read")
        return
    rows = [row for row in context.segments if row.name == "OBX" and row.raw(2) in (*TEXT_VALUES, "ST", "")]
    if rows and all(row.raw(11) in ("D", "W") for row in rows):
        _withdraw(context, document, at)
    elif trigger in ADDENDA and parent in ("", document):
        _note(context, "", at, rows, txa.concept(2), part_of=document, adds_to=document)
    else:
        _note(context, document, at, rows, txa.concept(2), adds_to=parent if trigger in ADDENDA else "")


def read_report(context: Context, obr: Segment, rows: list[Segment]) -> None:
    """The comments (NTE) of a result are read with its text, and not on their own."""
    lines = [row for row in rows if row.name == "OBX"]
    if not lines and obr.raw(25) != "X":
        return
    report = obr.get(3) or obr.get(2)
    at = _written_at(context, (lines[0] if lines else context.sender.marks.absent, 14), (obr, 7))
    document = f"{report}/{obr.get(4)}@{obr.get(7)}" if report else ""
    if obr.raw(25) == "X" or all(row.raw(11) in ("D", "W") for row in lines):
        _withdraw(context, document, at)
    elif not context.codes.reads_note(obr.concept(4)):
        context.parsed.skipped.append("note of a type that is not read")
    else:
        _note(context, document, at, rows, obr.concept(4))


def _written_at(context: Context, *places: tuple[Segment, int]) -> datetime:
    """Were a note with only a date put at midnight, every clock time in it would be read as the day before's."""
    for segment, n in places:
        if at := context.end(segment, n, by=context.known_at):
            return at
    return context.known_at


def _document_id(txa: Segment, n: int) -> str:
    """Some senders leave the first component empty."""
    return txa.clean(n, next(filter(None, txa.parts(n)), ""))


def _note(
    context: Context,
    document: str,
    at: datetime,
    rows: list[Segment],
    kind: Concept,
    part_of: str = "",
    adds_to: str = "",
) -> None:
    """A document whose only content is not text is kept as one that could not be read."""
    text = _text(context, rows)
    unread = "" if len(text) > COVER_CHARACTERS else _why_unread(rows)
    if not text and not unread:
        return
    digest = text_digest(text)
    context.parsed.facts.append(
        note := Note(
            **context.shared,
            id=document or f"{digest}@{int(at.timestamp())}",
            at=at,
            text=text,
            digest=digest,
            kind=kind_of(kind),
            part_of=part_of,
            adds_to=adds_to,
            utc_offset_minutes=offset_minutes(at.astimezone(context.zone)),
            setting=context.setting(),
            ward=context.ward() or "",
            unread=unread,
        )
    )
    context.parsed.facts += bone_results(note, kind)


def _why_unread(rows: list[Segment]) -> str:
    files = [row for row in rows if row.name == "OBX" and row.raw(2) in ("ED", "RP") and row.raw(5)]
    if not files or any(row.raw(2) == "ED" and is_text(_media_type(row)) for row in files):
        return ""
    return NOT_TEXT if any(row.raw(2) == "ED" for row in files) else ONLY_A_LINK


def _media_type(row: Segment) -> str:
    _, kind, subtype = [*row.raw(5)[:600].split(row.delimiters.component, 3), "", ""][:3]
    return subtype or kind


def _withdraw(context: Context, document: str, at: datetime, version: int = 0, replaced_by: str = "") -> None:
    if document:
        gone = Note(**context.shared, id=document, at=at, version=version, withdrawn=True, replaced_by=replaced_by)
        context.parsed.facts.append(gone)


def _text(context: Context, rows: list[Segment]) -> str:
    rows = [row for row in rows if row.raw(11) not in ("D", "W")]
    marks, encoding = context.sender.marks, context.message.encoding
    lines = [
        marks.unescape(line, encoding)
        for row in rows
        if row.raw(2) not in ("ED", "RP") and row.raw(5) != NULL
        for line in row.raw(5 if row.name == "OBX" else 3).split(marks.repeat)
    ]
    text, attached = plain_text("\n".join(lines)), [row for row in rows if row.raw(2) == "ED"]
    return "\n".join(filter(None, [text, *_attachments(context, attached)])) if attached else text


def _attachments(context: Context, rows: list[Segment]) -> list[str]:
    """An ED value is source^type^subtype^encoding^data. One attachment may be cut over several rows."""
    files: list[tuple[tuple[str, str, str], list[str]]] = []
    for row in rows:
        marks = row.delimiters
        packing, data = [*row.raw(5).split(marks.component, 4), "", "", "", ""][3:5]
        key = (row.raw(3), _media_type(row), packing.lower())
        if not is_text(key[1]):
            context.parsed.skipped.append("attachment that is not text")
        elif files and files[-1][0] == key and not files[-1][1][-1].endswith("="):
            files[-1][1].append(marks.unescape(data))
        else:
            files.append((key, [marks.unescape(data)]))
    texts = []
    for (_, media_type, packing), parts in files:
        if packing == "base64":
            text = from_base64("".join(parts), context.message.encoding, "OBX-5", "set `encoding` in the site file")
        elif packing == "hex":
            text = from_hex("".join(parts), context.message.encoding, "OBX-5", "set `encoding` in the site file")
        else:
            text = "\n".join(parts)
        texts.append(plain_text(text, media_type))
    return texts
