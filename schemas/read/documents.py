"""The plain text of a note, however it was packed."""

import base64
import binascii
import html
import re
from datetime import datetime, timedelta
from hashlib import blake2b

from striprtf.striprtf import rtf_to_text

from schemas.codes.remembering import remembered
from schemas.limits import NOTE_CHARACTERS
from schemas.read.parsed import Unreadable
from schemas.records.sent import Concept

NOT_TEXT = "an attachment that is not text, such as a PDF"
ONLY_A_LINK = "a link to a document that was not sent"
COVER_CHARACTERS = 25
"""Text no longer than this, beside an attachment, is a cover such as "See attached", and not the note."""
MINUTE = timedelta(minutes=1)
TEXT_TYPES = ("plain", "txt", "rtf", "html", "markdown")
BREAKS = frozenset({"br", "p", "div", "li", "tr", "h1", "h2", "h3", "h4", "h5", "h6"})
TAG = re.compile(r"<([/!?]?+[A-Za-z-][A-Za-z0-9]*+)[^<>]*+>")
HIDDEN = ("script", "style", "title")
MARKUP = ("<!doctype html", "<html", "<?xml", "<body", "<div", "<p>", "<p ", "<span")


def _html_text(markup: str) -> str:
    """html.parser takes minutes on a few hundred kilobytes of unclosed tags, and a note must not stall the stream."""
    parts, hidden = [], False
    for n, piece in enumerate(TAG.split(markup)):
        if n % 2:
            name = piece.lower()
            hidden = name in HIDDEN
            parts.append("\n" if name in BREAKS else " " if name in ("td", "th") else "")
        elif not hidden:
            parts.append(html.unescape(piece))
    return "".join(parts)


def is_text(media_type: str) -> bool:
    media_type = media_type.lower()
    return media_type.strip("/") in ("", "text", "tx") or any(name in media_type for name in TEXT_TYPES)


def from_base64(data: str, encoding: str, place: str, remedy: str) -> str:
    try:
        return base64.b64decode(data + "==").decode(encoding)
    except (binascii.Error, LookupError, ValueError):
        raise Unreadable("bad_attachment", f"{place} is not base64 of {encoding} text: check it, or {remedy}") from None


def from_hex(data: str, encoding: str, place: str, remedy: str) -> str:
    try:
        return bytes.fromhex(data).decode(encoding)
    except ValueError:
        raise Unreadable("bad_attachment", f"{place} is not hex of {encoding} text: check it, or {remedy}") from None


def plain_text(text: str, media_type: str = "") -> str:
    if len(text) > NOTE_CHARACTERS:
        raise Unreadable("too_large", f"the note is longer than {NOTE_CHARACTERS:,} characters")
    text = text.lstrip("\ufeff \r\n")
    if text.startswith("{\\rtf"):
        text = rtf_to_text(text, errors="replace")  # type: ignore[no-untyped-call]
    elif "html" in media_type.lower() or text[:20].lower().startswith(MARKUP):
        text = _html_text(text)
    if not text.isascii():  # RTF writes characters beyond the basic plane as UTF-16 halves
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\r\n", "\n").strip()


def text_digest(text: str) -> str:
    return blake2b(" ".join(text.split()).encode(), digest_size=8).hexdigest()


@remembered
def kind_of(concept: Concept) -> str:
    """Return a note's type as one line of its codes and names."""
    return " ".join(dict.fromkeys(word for code, label, _ in concept for word in (code, label) if word))[:120]


def offset_minutes(written: datetime) -> int:
    return (written.utcoffset() or timedelta()) // MINUTE
