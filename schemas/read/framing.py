"""Cuts a file, or a record that holds several messages, into single messages."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain

import orjson

from schemas.limits import MESSAGE_BYTES
from schemas.read.hl7.er7 import BOM, PADDING

_MARKS = rb"[!-/:-@\[-`{-~]{2}"
_STARTS_A_LINE = rb"(?:(?<=[\r\n\x0b\x1c\x00](...))|(?<=[\r\n\x0b\x1c\x00](\xef\xbb\xbf...)))"
HL7_START = re.compile(
    rb"S(?:H(?<=MSH)|(?<=[FB][HT]S))%b(?:(?<!TS)%b|(?<=TS)[|!\r\n])" % (_STARTS_A_LINE, _MARKS), re.DOTALL
)
"""MSH, FHS, BHS, FTS or BTS at the start of a line. A search for the S that they share is five times as fast."""
JSON_LINE = re.compile(rb"\n()")
JSON_DOCUMENT = re.compile(rb"\n(?:(?<=^[}\]]\n)|(?<=^[}\]]\r\n))()", re.MULTILINE)
LONGEST_MATCH = 16


def split_messages(chunks: Iterable[bytes], warn: Callable[[str], None]) -> Iterator[bytes]:
    """Takes HL7 (one message, a sequence, a batch file or MLLP frames), JSON, or JSON Lines.

    A message past the size limit comes out cut to one byte over it, so that it is refused in bounded memory.
    """
    chunks = iter(chunks)
    first = next(chunks, b"").removeprefix(BOM).lstrip(PADDING)
    chunks = chain([first], chunks)
    if _is_json_lines(first):
        pieces = _cut((chunk.replace(b"\r", b"\n") for chunk in chunks), JSON_LINE)
    elif first[:1] in (b"{", b"["):
        pieces = _cut(chunks, JSON_DOCUMENT)
    else:
        return _unbatched(_cut(chunks, HL7_START), warn)
    return filter(None, (piece.strip(PADDING).removeprefix(BOM) for piece in pieces))


def _is_json_lines(start: bytes) -> bool:
    """Whether any of the first lines is a whole record, with no indent. The very first may be a title, or damaged."""
    lines = re.split(rb"[\r\n]", start, maxsplit=6)[:6]
    if len(lines) == 1 or start[:3] == b"MSH":
        return start[:1] == b"{"
    for n, line in enumerate(lines):
        with suppress(orjson.JSONDecodeError):
            if line[:1] == b"{" and start[:1] != b"[":
                keys = orjson.loads(line).keys()
                if n == 0 or keys & {"resourceType", "type", "text"}:  # a later line may be a Bundle's entry
                    return True
    return False


def _cut(chunks: Iterable[bytes], boundary: re.Pattern[bytes]) -> Iterator[bytes]:
    """Cut at the start of the group that each match fills."""
    held, longest = bytearray(), MESSAGE_BYTES + LONGEST_MATCH
    for chunk in chunks:
        searched = max(0, len(held) - LONGEST_MATCH)
        held += chunk
        ends = [match.start(match.lastindex or 0) for match in boundary.finditer(held, searched)]
        whole, start = bytes(held) if ends else b"", 0
        for end in ends:
            yield whole[start:end][:longest]
            start = end
        del held[:start]
        del held[longest:-LONGEST_MATCH]
    yield bytes(held)


def _unbatched(pieces: Iterable[bytes], warn: Callable[[str], None]) -> Iterator[bytes]:
    found = 0
    for piece in pieces:
        piece = piece.lstrip(PADDING).removeprefix(BOM)
        name = piece[:3]
        if name in (b"FHS", b"BHS"):
            found = 0
        elif name == b"BTS":
            stated = re.match(rb"BTS.(\d{1,9})", piece)
            if stated and int(stated[1]) != found:
                warn(f"BTS-1 says {int(stated[1])} messages where {found} were found")
            found = 0
        elif piece and name != b"FTS":
            found += 1
            yield piece.rstrip(b"\x00\x0b\x1c")
