"""Cuts one HL7 v2 message into segments, fields and components (HL7 v2.5.1, chapter 2)."""

import re
from functools import lru_cache
from operator import itemgetter
from zlib import crc32

from msgspec import Struct

from schemas.codes.remembering import remembered
from schemas.limits import FIELD_CHARACTERS
from schemas.read.parsed import Unreadable
from schemas.records.sent import Coding, Concept

NULL = '""'
BOM = b"\xef\xbb\xbf"
PADDING = b"\x00\x0b\x1a\x1c\r\n\t "
# HL7 table 0211, and the names that senders use instead. With any other name the site's encoding applies.
CHARSETS = {
    **{f"{prefix}{n}": f"iso8859-{n}" for prefix in ("8859/", "ISO-8859-") for n in (*range(2, 10), 15)},
    **dict.fromkeys(("8859/1", "ISO-8859-1", "WINDOWS-1252", "CP1252"), "cp1252"),
    **dict.fromkeys(("UNICODE UTF-8", "UTF-8", "UTF8"), "utf-8"),
    "GB 18030-2000": "gb18030",
}
HEADER = re.compile(rb"MSH[!-/:-@\[-`{-~][^\r\n]{4}")
FIRST_LINE = re.compile(rb"[^\r\n]*")
CONCEPT_CHARACTERS = 6 * FIELD_CHARACTERS
NEW_LINES = re.compile(r"\.(br|sp|ce)")
ODD_LINE = re.compile(r"\r(?:ADD|(?![A-Z][A-Z][A-Z0-9]\|))")
"""A message that has none of these, and no LF, is simply a segment to each CR."""

Texts = tuple[str, ...]


class Delimiters:
    def __init__(self, field: str, declared: str) -> None:
        declared = declared.replace("\\\\", "\\")  # as pasted from source code
        if not 0 < len(set(declared)) == len(declared) <= 5 or any(mark.isalnum() for mark in declared):
            raise Unreadable("bad_header", "MSH-2 does not hold the encoding characters")
        # MSH-2 may be short, or have a fifth character. What is not declared is not a delimiter.
        self.component, self.repeat, self.escape, self.subcomponent = list(declared[:4].ljust(4, "\uffff"))
        self._plain = {"F": field, "S": self.component, "R": self.repeat, "E": self.escape, "T": self.subcomponent}
        self._plain |= {"P": declared[4:5], "H": "", "N": ""}
        mark = re.escape(self.escape)
        body = r"[FSRETPHN]|X(?:[0-9A-Fa-f]{2})+|\.(?:br|sp|ce|fi|nf|in|ti|sk) ?[-+]?\d*"
        self._sequence = re.compile(f"{mark}({body}){mark}")
        self.absent = Segment("", [""], self)
        """This stands for a segment that a message does not have."""

    def unescape(self, text: str, encoding: str = "utf-8") -> str:
        """Anything that is not a whole escape sequence stays as it was typed."""
        if self.escape not in text:
            return text

        def meaning(match: re.Match[str]) -> str:
            body = match[1]
            if body[0] == "X":
                return bytes.fromhex(body[1:]).decode(encoding, "replace")
            return self._plain.get(body, "\n" if NEW_LINES.match(body) else " ")

        return self._sequence.sub(meaning, text)


_delimiters = lru_cache(32)(Delimiters)


class Segment(Struct, gc=False):
    """Fields and components count from 1, as in the standard."""

    name: str
    fields: list[str]
    delimiters: Delimiters

    def raw(self, n: int) -> str:
        fields = self.fields
        return fields[n] if n < len(fields) else ""

    def repeats(self, n: int) -> list[list[str]]:
        """Each repetition's components, still escaped."""
        field, marks = self.raw(n), self.delimiters
        return [repeat.split(marks.component) for repeat in field.split(marks.repeat)] if field else []

    def parts(self, n: int) -> list[str]:
        """The first repetition's components, still escaped."""
        marks = self.delimiters
        return self.raw(n).partition(marks.repeat)[0].split(marks.component)

    def get(self, n: int) -> str:
        """A short field's first component. Empty and null both give ""."""
        fields = self.fields
        if n >= len(fields) or not (field := fields[n]):
            return ""
        marks = self.delimiters
        if marks.component in field or marks.repeat in field:
            field = field.partition(marks.repeat)[0].partition(marks.component)[0]
        is_plain = len(field) <= FIELD_CHARACTERS and marks.escape not in field and field != NULL
        return field.strip() if is_plain else self.clean(n, field)

    def update(self, n: int) -> str | None:
        """Return None if the field is empty, which means keep, and "" if it is null, which means clear."""
        return self.get(n) or ("" if self.raw(n).startswith(NULL) else None)

    def clean(self, n: int, component: str) -> str:
        if len(component) > FIELD_CHARACTERS:
            raise Unreadable("field_too_long", f"{self.name}-{n} is longer than {FIELD_CHARACTERS} characters")
        return "" if component == NULL else self.delimiters.unescape(component).strip()

    def concept(self, n: int) -> Concept:
        """A coded field's code and its alternate."""
        fields = self.fields
        return concept_in(fields[n][:CONCEPT_CHARACTERS], self.delimiters) if n < len(fields) else ()


@remembered
def concept_in(field: str, marks: Delimiters) -> Concept:
    parts = field[:CONCEPT_CHARACTERS].partition(marks.repeat)[0].split(marks.component)[:6]
    parts = ["" if part == NULL else marks.unescape(part).strip()[:FIELD_CHARACTERS] for part in parts]
    return tuple(Coding(*parts[n : n + 3]) for n in (0, 3) if any(parts[n : n + 2]))


class Excerpt:
    """Some of a segment's fields. Whatever is read from these alone can be remembered by their text."""

    def __init__(self, *numbers: int) -> None:
        self._numbers = (0, *numbers)
        self._blanks = [""] * max(numbers)
        self._pick = itemgetter(*self._numbers)

    def of(self, segment: Segment) -> Texts:
        """Return the segment's name, and then the text of each field."""
        texts: Texts = self._pick(segment.fields + self._blanks)
        return texts

    def segment(self, texts: Texts, marks: Delimiters) -> Segment:
        """Return a segment whose other fields are empty."""
        fields = ["", *self._blanks]
        for n, text in zip(self._numbers, texts, strict=True):
            fields[n] = text
        return Segment(texts[0], fields, marks)


class Message:
    __slots__ = ("_raw", "encoding", "header", "segments")

    def __init__(self, raw: bytes, encoding: str = "utf-8") -> None:
        raw = self._raw = raw.strip(PADDING).removeprefix(BOM).lstrip(PADDING)
        if not HEADER.match(raw):
            raise Unreadable(
                "not_a_message",
                "it is XML, and only JSON and pipe-encoded HL7 v2 are read"
                if raw[:1] == b"<"
                else "it is neither JSON nor HL7 v2 that starts with an MSH segment",
            )
        self.encoding = encoding
        text = raw.decode() if raw.isascii() else self._decode(raw)
        separator = text[3]
        is_plain = separator == "|" and "\n" not in text and not ODD_LINE.search(text)
        first, *lines = text.split("\r") if is_plain else _lines(text, separator)
        if not is_plain and f"ADD{separator}" in text:
            lines = _continued(lines, separator)
        header = first.split(separator)
        marks = _delimiters(separator, header[1][:8])
        header.insert(1, separator)
        self.header = Segment("MSH", header, marks)
        self.segments = [Segment((fields := line.split(separator))[0], fields, marks) for line in lines]

    def identity(self) -> str:
        """The control id, and a checksum of all but the MSH whatever the line ends. A resend has the same."""
        body = self._raw.replace(b"\n", b"\r").partition(b"\r")[2].replace(b"\r", b"")
        return f"{self.header.raw(10)[:40]}:{crc32(body).to_bytes(4).hex()}"

    def _decode(self, raw: bytes) -> str:
        first = FIRST_LINE.match(raw)[0]  # type: ignore[index]
        declared = b"".join(first.split(first[3:4])[17:18]).decode("latin-1").partition("~")[0].strip().upper()
        self.encoding = CHARSETS.get(declared, self.encoding)
        try:
            return raw.decode(self.encoding)
        except UnicodeDecodeError as error:
            remedy = (
                "which MSH-18 declares"
                if declared in CHARSETS
                else "and MSH-18 names no other: set `encoding` in the site file"
            )
            raise Unreadable("bad_encoding", f"byte {error.start} is not valid {self.encoding}, {remedy}") from None


def _lines(text: str, separator: str) -> list[str]:
    """Where the MSH ends in a bare CR, an LF is data. A line that does not start like a segment continues a field."""
    lines = text.split("\r")
    if "\n" in lines[0] or text.startswith("\r\n", len(lines[0])):
        lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for line in lines:
        if line[3:4] != separator:
            return _rejoined(lines, separator)
    return lines


def _continued(lines: list[str], separator: str) -> list[str]:
    """An ADD segment carries on the segment before it, from wherever that was cut (section 2.10.2.1)."""
    segments: list[list[str]] = []
    for line in lines:
        if segments and line[:4] == f"ADD{separator}":
            segments[-1].append(line[4:])
        else:
            segments.append([line])
    return ["".join(parts) for parts in segments]


def _rejoined(lines: list[str], separator: str) -> list[str]:
    segments: list[list[str]] = []
    for line in lines:
        start = line.lstrip()
        if not segments or (start[3:4] in (separator, "") and re.fullmatch("[A-Z][A-Z0-9]{2}", start[:3])):
            segments.append([start])
        elif start:
            segments[-1].append(line)
    return ["\n".join(parts) for parts in segments]
