"""Notes: MDM documents, and reports that arrive as text in an ORU."""

from datetime import datetime

from schemas.codes.codebook import Concept
from schemas.documents import from_base64, is_text, offset_minutes, plain_text, text_digest
from schemas.dxa import bone_results
from schemas.events import LAST_VERSION, Note
from schemas.hl7.context import Context
from schemas.hl7.er7 import NULL, Segment

TEXT_VALUES = frozenset({"TX", "FT", "ED"})
GONE = frozenset({"CA", "OB"})  # TXA-19, table 0273
REPLACEMENTS = frozenset({"T09", "T10"})
ADDENDA = frozenset({"T05", "T06"})


def read_document(context: Context, trigger: str) -> None:
    txa = context["TXA"]
    at = _written_at(context, (txa, 4), (txa, 6))
    document, parent = _document_id(txa, 12), _document_id(txa, 13)
    if trigger in REPLACEMENTS and parent not in ("", document):
        _withdraw(context, parent, at, LAST_VERSION)
    if trigger == "T11" or txa.get(19) in GONE:
        _withdraw(context, document, at, LAST_VERSION)
        return
    if not context.codes.reads_note(txa.concept(2)):
        context.parsed.skipped.append("note of a type that is not read")
        return
    rows = [row for row in context.segments if row.name == "OBX" and row.raw(2) in (*TEXT_VALUES, "ST", "")]
    if text := _text(context, rows):
        own_id = not (trigger in ADDENDA and parent in ("", document))
        _note(context, document if own_id else "", at, text, txa.concept(2), part_of="" if own_id else document)
    elif rows and all(row.raw(11) in ("D", "W") for row in rows):
        _withdraw(context, document, at)


def read_report(context: Context, obr: Segment, rows: list[Segment]) -> None:
    """The comments (NTE) of a result are read with its text, and not on their own."""
    lines = [row for row in rows if row.name == "OBX"]
    if not lines and obr.raw(25) != "X":
        return
    report = obr.get(3) or obr.get(2)
    at = _written_at(context, (lines[0] if lines else context.absent, 14), (obr, 7))
    document = f"{report}/{obr.get(4)}@{obr.get(7)}" if report else ""
    if obr.raw(25) == "X" or all(row.raw(11) in ("D", "W") for row in lines):
        _withdraw(context, document, at)
    elif not context.codes.reads_note(obr.concept(4)):
        context.parsed.skipped.append("note of a type that is not read")
    elif text := _text(context, rows):
        _note(context, document, at, text, obr.concept(4))


def _written_at(context: Context, *places: tuple[Segment, int]) -> datetime:
    """Were a note with only a date put at midnight, every clock time in it would be read as the day before's."""
    for segment, n in places:
        if at := context.end(segment, n, by=context.known_at):
            return at
    return context.known_at


def _document_id(txa: Segment, n: int) -> str:
    """Some senders leave the first component empty."""
    return txa.clean(n, next(filter(None, txa.parts(n)), ""))


def _note(context: Context, document: str, at: datetime, text: str, kind: Concept, part_of: str = "") -> None:
    digest = text_digest(text)
    context.parsed.facts.append(
        note := Note(
            **context.shared,
            id=document or f"{digest}@{int(at.timestamp())}",
            at=at,
            text=text,
            digest=digest,
            part_of=part_of,
            utc_offset_minutes=offset_minutes(at.astimezone(context.zone)),
            setting=context.setting(),
            ward=context.ward() or "",
        )
    )
    context.parsed.facts += bone_results(note, kind)


def _withdraw(context: Context, document: str, at: datetime, version: int = 0) -> None:
    if document:
        context.parsed.facts.append(Note(**context.shared, id=document, at=at, version=version, withdrawn=True))


def _text(context: Context, rows: list[Segment]) -> str:
    rows = [row for row in rows if row.raw(11) not in ("D", "W")]
    marks, encoding = context.message.header.delimiters, context.message.encoding
    lines = [
        marks.unescape(line, encoding)
        for row in rows
        if row.raw(2) != "ED" and row.raw(5) != NULL
        for line in row.raw(5 if row.name == "OBX" else 3).split(marks.repeat)
    ]
    text, attached = plain_text("\n".join(lines)), [row for row in rows if row.raw(2) == "ED"]
    return "\n".join(filter(None, [text, *_attachments(context, attached)])) if attached else text


def _attachments(context: Context, rows: list[Segment]) -> list[str]:
    """An ED value is source^type^subtype^encoding^data. One attachment may be cut over several rows."""
    files: list[tuple[tuple[str, str, str], list[str]]] = []
    for row in rows:
        marks = row.delimiters
        _, kind, subtype, packing, data = [*row.raw(5).split(marks.component, 4), "", "", "", ""][:5]
        key = (row.raw(3), subtype or kind, packing.lower())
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
        else:
            text = "\n".join(parts)
        texts.append(plain_text(text, media_type))
    return texts
