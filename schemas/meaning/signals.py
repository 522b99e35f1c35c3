"""Reads any result as a signal, so that the same row has the same name in HL7, in FHIR and in a table."""

import re
import unicodedata
from functools import lru_cache

from schemas.codes.answers import NUMBER, is_no_answer, plain
from schemas.records.sent import Coding, Concept
from schemas.records.signals import Signal, question_of
from schemas.settings.measures import THOUSANDS
from schemas.settings.scoring import Models

LONGEST_ANSWER, LONGEST_CODE, LONGEST_UNIT = 40, 120, 30
LOINC_CODE = re.compile(r"\d{1,6}-\d")
SYSTEMS = {
    **dict.fromkeys(("ln", "loinc", "http://loinc.org", "urn:oid:2.16.840.1.113883.6.1"), "loinc"),
    **dict.fromkeys(("sct", "snm", "snomed", "http://snomed.info/sct", "urn:oid:2.16.840.1.113883.6.96"), "snomed"),
    **dict.fromkeys(("", "l"), "local"),
}
SAME_UNITS = {
    **dict.fromkeys(("bpm", "1/min", "beats/min", "breaths/min", "insp/min"), "/min"),
    **dict.fromkeys(("°c", "degc"), "cel"),
    "°f": "degf",
    "1": "",
}
"""These are other spellings of one unit. No value is ever converted."""
FLOAT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII)
LARGEST = 1e15
"""A number this large is an identifier or a mistake."""
PAIR = re.compile(r"(\d{1,3}) ?/ ?(\d{1,3})")
SECOND = "/2"
"""This follows the code of a pair's second number, such as the 80 of 120/80."""
AFTER_POINTS = re.compile(r"[-=:\N{EN DASH}\N{RIGHTWARDS ARROW}]")
WRITTEN_UNIT = re.compile(r"[^\s\d+-]\S{0,9}")

Read = tuple[tuple[str, float], ...]
"""Each item is a signal's name and its value. A pair of numbers gives two, and no answer gives none."""


@lru_cache(1024)
def unit_name(unit: str) -> str:
    """Return one spelling for mm[Hg] and mmHg, or for 10*3/uL and x10^3/µL."""
    text = re.sub(r"\{.*?\}|[\s\[\]]", "", unicodedata.normalize("NFKC", unit).casefold())
    text = re.sub(r"^[x\N{MULTIPLICATION SIGN}]?10[*^e]", "10*", re.sub(r"\N{GREEK SMALL LETTER MU}|mc", "u", text))
    return SAME_UNITS.get(text, text)[:LONGEST_UNIT]


@lru_cache(4096)
def row_of(coding: Coding) -> tuple[str, str]:
    """Return the code and the system that a row goes by. One with no code goes by its label."""
    code, system = coding.code or coding.label, coding.system.casefold()
    return code[:LONGEST_CODE], "loinc" if not system and LOINC_CODE.fullmatch(code) else SYSTEMS.get(system, system)


def number_name(coding: Coding, unit: str) -> str:
    return Signal(*row_of(coding), unit_name(unit)).name


@lru_cache(2**15)
def read_signal(coding: Coding, answer: str, unit: str) -> Read:
    """A number may come with its unit or its meaning, as in `37 Cel` or `3 - Walks`. Words have the value 1."""
    code, system = row_of(coding)
    text = plain(answer).replace("\N{MINUS SIGN}", "-")
    if not text or is_no_answer([text]):
        return ()
    if FLOAT.fullmatch(text):
        return ((number_name(coding, unit), float(text)),) if abs(float(text)) < LARGEST else ()
    if pair := PAIR.fullmatch(text):
        second = Signal(code + SECOND, system, unit_name(unit)).name
        return (number_name(coding, unit), float(pair[1])), (second, float(pair[2]))
    if number := NUMBER.match(digits := THOUSANDS.sub("", text)):
        rest, value = digits[number.end() :].strip(), float(number[1].replace(",", "."))
        if not rest or AFTER_POINTS.match(rest):
            return ((number_name(coding, unit), value),)
        if WRITTEN_UNIT.fullmatch(rest):
            return ((number_name(coding, rest), value),)
    return ((Signal(code, system, answer=text if len(text) <= LONGEST_ANSWER else "").name, 1.0),)


class WantedSignals:
    """The signals that the readers are to keep: those of a bundle, or all of them for training.

    A profile asks for both, and gets the bundle's codes in whatever system and unit they are sent.
    """

    def __init__(self, models: Models) -> None:
        self.is_every = models.reads_every_signal
        self._rows = {(signal.code.removesuffix(SECOND), signal.system) for signal in models.signals.values()}
        self._rows |= {(signal.code, signal.system) for signal in models.signals.values()}
        self._codes = {code for code, _ in self._rows}
        self._names = {*models.signals, *map(question_of, models.signals)}

    def coding(self, concept: Concept) -> Coding | None:
        """Return the coding that the row goes by, if it is wanted. LOINC comes before a hospital's own codes."""
        wanted = [one for one in concept if row_of(one) in self._rows]
        if self.is_every and not wanted:
            wanted = [one for one in concept if not self._codes or row_of(one)[0] in self._codes]
        return next((one for one in wanted if row_of(one)[1] == "loinc"), wanted[0] if wanted else None)

    def kept_as(self, name: str) -> str | None:
        """An answer that no model reads still ends the one before it, so it is kept, without its words."""
        if self.is_every or name in self._names:
            return name
        return question if (question := question_of(name)) in self._names else None
