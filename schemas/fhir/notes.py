"""DocumentReference and DiagnosticReport."""

from datetime import datetime

from schemas.documents import from_base64, is_text, offset_minutes, plain_text, text_digest
from schemas.dxa import bone_results
from schemas.events import LAST_VERSION, Note
from schemas.fhir.context import ERROR, Context, Json, concept
from schemas.parsed import changed


def read_document(context: Context) -> None:
    resource = context.resource
    written = context.time("date")
    withdrawn = resource.get("status") == "superseded" or resource.get("docStatus") == ERROR
    fact = context.fact(written or context.time("context.period.start"), written, withdrawn)
    for relation in resource.get("relatesTo", ()):
        replaced = context.reference(relation.get("target"))
        if relation.get("code") == "replaces" and replaced != context.name and not fact["withdrawn"]:
            context.parsed.facts.append(Note(**changed(fact, id=replaced, version=LAST_VERSION, withdrawn=True)))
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
        texts = [*(_attached(context, attachment) for attachment in attachments), conclusion]
        if text := plain_text("\n".join(dict.fromkeys(filter(None, texts)))):
            # A server that stores all its times in UTC says nothing of the writer's clock.
            written = context.resource.get("date") or context.resource.get("effectiveDateTime") or ""
            offset = offset_minutes(datetime.fromisoformat(written)) if "T" in written else None
            note = Note(**fact, text=text, digest=text_digest(text), utc_offset_minutes=offset or None)
            context.parsed.facts += [note, *bone_results(note, concept(kind))]


def _attached(context: Context, attachment: Json) -> str:
    media_type = attachment.get("contentType", "")
    data = attachment.get("data") or (context.target({"reference": attachment.get("url", "")[:300]}) or {}).get("data")
    if not data or not is_text(media_type):
        context.parsed.skipped.append("attachment that is not text" if data else "attachment that is only a link")
        return ""
    charset = media_type.lower().partition("charset=")[2].partition(";")[0].strip('" ')
    text = from_base64(data, charset or "utf-8", "an attachment's data", "give its charset in contentType")
    return plain_text(text, media_type)
