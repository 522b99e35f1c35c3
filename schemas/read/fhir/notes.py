"""DocumentReference, DiagnosticReport, and the Binary that may hold the text of either."""

from datetime import datetime

from schemas.read.documents import (
    COVER_CHARACTERS,
    NOT_TEXT,
    ONLY_A_LINK,
    from_base64,
    is_text,
    kind_of,
    offset_minutes,
    plain_text,
    text_digest,
)
from schemas.read.dxa import bone_results
from schemas.read.fhir.context import ERROR, Context, Json, concept
from schemas.read.parsed import changed
from schemas.records.events import LAST_VERSION, Note
from schemas.records.keys import SHARED


def read_document(context: Context) -> None:
    resource = context.resource
    written = context.time("date")
    withdrawn = resource.get("status") == "superseded" or resource.get("docStatus") == ERROR
    fact = context.fact(written or context.time("context.period.start"), written, withdrawn)
    for relation in resource.get("relatesTo", ()):
        target = context.reference(relation.get("target"))
        if relation.get("code") == "replaces" and target != context.name and not fact["withdrawn"]:
            gone = changed(fact, id=target, version=LAST_VERSION, withdrawn=True)
            context.parsed.facts.append(Note(**gone, replaced_by=fact["id"]))
        elif relation.get("code") == "appends" and target != context.name:
            fact["adds_to"] = target
    _note(
        context,
        fact,
        resource.get("type"),
        [content.get("attachment") or {} for content in resource.get("content", ())],
    )


def read_report(context: Context) -> None:
    resource = context.resource
    at = context.time("effectiveDateTime", "effectivePeriod.start")
    fact = context.fact(at, context.time("issued"), withdrawn=resource.get("status") == "cancelled")
    _note(context, fact, resource.get("code"), resource.get("presentedForm", []), resource.get("conclusion", ""))


def _note(context: Context, fact: Json, kind: Json | None, attachments: list[Json], conclusion: str = "") -> None:
    """A note with only a date is put late in that day, since its clock times are read as being before it."""
    fact["at"] = min(context.latest(fact["at"]), max(fact["at"], fact["known_at"]))
    if fact["withdrawn"]:
        context.parsed.facts.append(Note(**fact))
    elif not context.codes.reads_note(concept(kind)):
        context.parsed.skipped.append("note of a type that is not read")
    else:
        # A server that stores all its times in UTC says nothing of the writer's clock.
        written = context.resource.get("date") or context.resource.get("effectiveDateTime") or ""
        offset = offset_minutes(datetime.fromisoformat(written)) if "T" in written else None
        fact["utc_offset_minutes"] = offset or None
        fact["kind"] = kind_of(concept(kind))
        attached = [_attached(context, attachment) for attachment in attachments]
        text = plain_text("\n".join(dict.fromkeys(filter(None, [*attached, conclusion]))))
        link, unread = ("", "") if any(attached) else _elsewhere(context, attachments)
        if text and link:  # the conclusion is here, and the report itself is in a Binary
            whole = changed(fact, id=f"{fact['id']}/text", part_of=fact["id"])
            context.parsed.facts.append(Note(**whole, link=link, unread=unread))
        if text:
            unread = "" if link or len(text) > COVER_CHARACTERS else unread
            note = Note(**fact, text=text, digest=text_digest(text), unread=unread)
            context.parsed.facts += [note, *bone_results(note, concept(kind))]
        elif unread:
            context.parsed.facts.append(Note(**fact, link=link, unread=unread))


def _elsewhere(context: Context, attachments: list[Json]) -> tuple[str, str]:
    """Return the Binary that may hold the attachments' text, and why they are not read as they stand."""
    for attachment in attachments:
        name = context.resolved(attachment.get("url", "")[:300])
        if "Binary/" in name and is_text(attachment.get("contentType", "")) and not attachment.get("data"):
            return name, ONLY_A_LINK
    if any(not is_text(attachment.get("contentType", "")) for attachment in attachments):
        return "", NOT_TEXT
    return "", ONLY_A_LINK if any(attachment.get("url") for attachment in attachments) else ""


def _attached(context: Context, attachment: Json) -> str:
    binary = context.found(attachment.get("url", "")[:300]) or {}
    media_type = attachment.get("contentType") or binary.get("contentType", "")
    return _text(context, attachment.get("data") or binary.get("data"), media_type)


def _text(context: Context, data: str | None, media_type: str) -> str:
    if data and not is_text(media_type):
        context.parsed.skipped.append("attachment that is not text")
    if not data or not is_text(media_type):
        return ""
    charset = media_type.lower().partition("charset=")[2].partition(";")[0].strip('" ')
    text = from_base64(data, charset or "utf-8", "an attachment's data", "give its charset in contentType")
    return plain_text(text, media_type)


def read_binary(context: Context) -> None:
    """Its text goes to the note model at once, so that only what is found in it waits for the document."""
    resource = context.resource
    text = _text(context, resource.get("data"), resource.get("contentType", ""))
    fact = changed(context.shared(None), patient=SHARED + context.name)
    note = Note(**fact, text=text, digest=text_digest(text), unread="" if text else NOT_TEXT)
    context.parsed.facts += [note, *bone_results(note, ())]
