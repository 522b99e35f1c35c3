"""Acknowledgements (HL7 v2.5.1, section 2.9). They are built from bytes, so any encoding is echoed as it came."""

import re
from datetime import datetime
from typing import Literal

from schemas.limits import FIELD_CHARACTERS
from schemas.read.hl7.er7 import BOM, CHARSETS, FIRST_LINE, PADDING, Message
from schemas.settings.gateway import AckMode

Outcome = Literal["stored", "dead_letter", "rejected", "lost"]
"""A rejected message is kept whole as a dead letter. Of a lost one only the start is kept."""
LETTERS: dict[Outcome, str] = {"stored": "A", "dead_letter": "E", "rejected": "R", "lost": "R"}
# Table 0155: the letters for which MSH-15 or MSH-16 asks for an answer.
WANTED = {"AL": "AER", "NE": "", "ER": "ER", "SU": "A"}
HEADER_BYTES = 8192
CONTROLS = bytes(range(32))
NOT_ASCII = bytes(range(128, 256))

# Table 0357, in the codes that every version has, and the one that each dead letter's code stands for.
CONDITIONS = {
    "100": "Segment sequence error",
    "101": "Required field missing",
    "102": "Data type error",
    "202": "Unsupported processing id",
    "207": "Application internal error",
}
CONDITION_OF = {
    **dict.fromkeys(("bad_header", "not_a_message"), "100"),
    **dict.fromkeys(("no_patient_id", "no_time", "bad_merge"), "101"),
    **dict.fromkeys(("bad_time", "bad_value", "bad_encoding", "bad_attachment", "field_too_long"), "102"),
    "wrong_processing_id": "202",
}
# The segment, its number and the field, for the faults that are always in one place.
PLACE_OF = {"no_patient_id": ("PID", "1", "3"), "no_time": ("MSH", "1", "7"), "wrong_processing_id": ("MSH", "1", "11")}
BEFORE_2_5 = re.compile(r"2\.[0-4](?!\d)")


class Header:
    """A message's MSH, which can be read even if the rest cannot. Raises Unreadable if there is none."""

    def __init__(self, raw: bytes) -> None:
        start = raw[:HEADER_BYTES].lstrip(PADDING).removeprefix(BOM).lstrip(PADDING)
        line = FIRST_LINE.match(start)[0]  # type: ignore[index]
        self._segment = Message(line.translate(None, NOT_ASCII)).header
        self.separator = self._segment.raw(1).encode()
        self._fields = [b"", *line.split(self.separator)]

    def echo(self, n: int) -> bytes:
        return b"".join(self._fields[n : n + 1]).translate(None, CONTROLS)[:FIELD_CHARACTERS]

    def code(self, n: int, component: int = 1) -> str:
        return "".join(self._segment.parts(n)[component - 1 : component]).strip()

    def joined(self, *components: str) -> bytes:
        return _join(self._segment.delimiters.component, components).encode()

    def nested(self, *subcomponents: str) -> str:
        return _join(self._segment.delimiters.subcomponent, subcomponents)


def _join(mark: str, parts: tuple[str, ...]) -> str:
    """Join the parts, or give only the first if the sender declares no separator that can go in a frame."""
    return mark.join(parts if mark.isascii() and mark.isprintable() else parts[:1])


NO_HEADER = Header(b"MSH|^~\\&|||||||||P|2.5.1")


def ack_code(header: Header, outcome: Outcome, mode: AckMode) -> str | None:
    """Return MSA-1, or None where the sender asks for no answer."""
    letter = "A" if mode == "always_aa" and outcome != "lost" else LETTERS[outcome]
    accept, application = header.code(15).upper(), header.code(16).upper()
    if mode != "standard" or not (accept in WANTED or application in WANTED):
        return "A" + letter
    if letter in WANTED.get(accept, WANTED["AL"]):
        return "C" + letter
    return "A" + letter if letter in WANTED.get(application, "") else None


def acknowledgement(header: Header, code: str, fault: str, control_id: str, now: datetime) -> bytes:
    """`fault` is a dead letter's code, which holds nothing of the message."""
    echo, trigger = header.echo, header.code(9, 2)
    kind = header.joined("ACK", trigger, "ACK") if len(trigger) == 3 and trigger.isalnum() else b"ACK"
    sent = f"{now:%Y%m%d%H%M%S%z}".encode()
    msh = [b"MSH", echo(2), echo(5), echo(6), echo(3), echo(4), sent, b"", kind, control_id.encode()]
    msh += [echo(11), echo(12)]
    if header.code(18).upper() in CHARSETS:
        msh += [b""] * 5 + [header.code(18).encode()]
    msa = [b"MSA", code.encode(), echo(10)]
    segments = [msh, msa]
    if code[1] != "A":
        words = fault.replace("_", " ")
        segments = [msh, [*msa, words.encode()], _error_segment(header, fault, words)]
    return b"".join(header.separator.join(fields) + b"\r" for fields in segments)


def _error_segment(header: Header, fault: str, words: str) -> list[bytes]:
    """ERR-1 is a bare code in v2.1, and a place with a code until v2.4. From v2.5, ERR-2 to ERR-8 replace it."""
    number, place, version = CONDITION_OF.get(fault, "207"), PLACE_OF.get(fault, ()), header.code(12)
    condition = number, CONDITIONS[number], "HL70357"
    if version == "2.1":
        return [b"ERR", number.encode()]
    if BEFORE_2_5.match(version):
        return [b"ERR", header.joined(*(place or ("", "", "")), header.nested(*condition))]
    return [b"ERR", b"", header.joined(*place), header.joined(*condition), b"E", b"", b"", b"", words.encode()]
