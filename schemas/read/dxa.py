"""Reads each bone's density and T-score from the text of a DXA report."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from schemas.codes.remembering import remembered
from schemas.records.events import Note, Observation
from schemas.records.sent import Concept
from schemas.settings.measures import MEASURES

_SCAN = r"\b(?:de?xa|bone (?:mineral )?densit|dual.energy x.?ray|osteodensit)"
SCAN = re.compile(_SCAN, re.IGNORECASE)
# A title: a line with no value on it. Other notes quote old scans, whose date is not the note's.
TITLE = re.compile(rf"^\W*(?:(?:exam\w*|procedure|study|test|report)\W+)?{_SCAN}\D*$", re.IGNORECASE | re.MULTILINE)
TITLE_CHARACTERS = 300
REPORT_CHARACTERS = 20_000
BONE_REGIONS = {
    **dict.fromkeys(("38264-8", "80946-7", "80945-9", "38263-0", "38261-4", "24701-5"), "hip"),
    **dict.fromkeys(("38265-5", "24890-6"), "forearm"),
}

REGION = re.compile(
    r"\b(?:(?P<other>ward'?s|total body|whole body|trabecular|tbs)"
    r"|(?P<hip>hips?|femur|femora|femoral|neck|troch\w*)"
    r"|(?P<forearm>forearms?|radius|radial|wrist|ulna)"
    r"|(?P<spine>spine|spinal|lumbar|l[1-4]))\b",
    re.IGNORECASE,
)
_LINK = r"(?:[\s:=(]|is\b|was\b|of\b|measures\b|-\s+(?=-)){0,12}"
_WHERE = r"(?:\s(?:of|at|in|for)\s[a-z][a-z ]{0,40}?(?:\(?l\d ?- ?l?\d\)?)?(?= is| was|:))?"
T_SCORE = re.compile(
    rf"\bt(?:[- ]?score|(?= ?=)){_WHERE}{_LINK}((?:[-+]|minus|negative)? ?\d(?:[.,]\d\d?)?)(?![.,]?\d)"
    r"(?! ?(?:sd )?(?:or (?:be|lo|le|ab|hi|gr|mo|wo|un)|and (?:be|ab|lo|hi|-\d)|to -?\d))"
)
DENSITY = re.compile(rf"(?<![\d.,])([0-2]?[.,]\d{{2,4}}) ?gm?s? ?/ ?(?:sq\.? ?)?cm|\bbmd{_LINK}([0-2][.,]\d{{3}})\b")
# What follows one of these in its sentence or bracket is about another scan, or about no one.
ASIDE = re.compile(
    r"\b(?:previous|prior|compar|baseline|last (?:scan|study|exam)|(?:up|down|creased|changed?) (?:from|by|of)"
    r"|(?:in|de)creased? (?:from|by|of)|defin|criteria|world health|who\b|frax|least significant)[^)]*"
)
OLD_SECTION = re.compile(r"\W*(?:previous|prior|compar|history|indication|reference|who\b|world health)[^:.]*:\s*$")
SECTION = re.compile(r"\W*(?:findings|results?|impression|conclusion|current)\b")
COLUMN = re.compile(r"(?P<bone_density>bmd|density)|(?P<t_score>\bt[- ]?score)|\bz[- ]?score|\bbmc|\barea")
CELL = re.compile(r"(?<![\w.,/-])[-+]?\d+[.,]\d+(?![\d.,/]| ?%)")
DASHES = str.maketrans(dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}\N{NON-BREAKING HYPHEN}\N{HYPHEN}", "-"))


class Reading(NamedTuple):
    region: str
    measure: str
    value: float


def bone_results(note: Note, kind: Concept) -> list[Observation]:
    """The lowest of each measure in each region. They count while this text is the note's current one."""
    if not (TITLE.search(note.text[:TITLE_CHARACTERS]) or _names_a_scan(kind)):
        return []
    lowest: dict[tuple[str, str], float] = {}
    for region, measure, value in readings(note.text[:REPORT_CHARACTERS]):
        if region != "other" and MEASURES[measure].lowest < value < MEASURES[measure].highest:
            lowest[region, measure] = min(value, lowest.get((region, measure), value))
    shared = {name: getattr(note, name) for name in ("patient", "stay", "at", "known_at", "message", "simulated")}
    return [
        Observation(
            **shared,
            id=f"{note.id}/{region}/{measure}",
            measure=measure,
            value=value,
            region=region,
            note=note.id,
            digest=note.digest,
        )
        for (region, measure), value in lowest.items()
    ]


@remembered
def _names_a_scan(kind: Concept) -> bool:
    return any(SCAN.search(f"{coding.code} {coding.label}") for coding in kind)


def coded_region(measure: str, concept: Concept) -> str:
    if measure not in ("t_score", "bone_density"):
        return ""
    named = (BONE_REGIONS.get(coding.code) or _region(coding.label) for coding in concept)
    return next(filter(None, named), "")


def readings(text: str) -> Iterator[Reading]:
    region, is_old = "", False
    columns: list[str | None] = []
    for line in text.lower().translate(DASHES).splitlines():
        is_old = bool(OLD_SECTION.match(line)) or (is_old and not SECTION.match(line))
        if is_old:
            continue
        cells, headings = CELL.findall(line), [heading.lastgroup for heading in COLUMN.finditer(line)]
        if not cells and len(headings) > 1 and "t_score" in headings:
            columns, region = headings, _region(line) or region
        elif columns and len(cells) == len(columns) and not headings and not ASIDE.search(line):
            region = _region(line) or region
            yield from (Reading(region, name, _number(cell)) for name, cell in zip(columns, cells, strict=True) if name)
        else:
            for sentence in re.split(r"\.\s+|;", line):
                sentence = ASIDE.sub("", sentence)
                yield from _in_sentence(sentence, region)
                region = _region(sentence) or region


def _in_sentence(sentence: str, heading: str) -> Iterator[Reading]:
    """A value belongs to the region before it, unless the sentence names its regions after their values."""
    regions = [(match.start(), match.lastgroup or "") for match in REGION.finditer(sentence)]
    values = sorted(
        (match.end(), measure, match[match.lastindex or 0])
        for measure, pattern in (("t_score", T_SCORE), ("bone_density", DENSITY))
        for match in pattern.finditer(sentence)
    )
    for end, measure, number in values:
        before, after = [name for at, name in regions if at < end], [name for at, name in regions if at >= end]
        follows = after and values[0][0] <= regions[0][0]
        yield Reading(after[0] if follows else before[-1] if before else heading, measure, _number(number))


def _region(text: str) -> str:
    names = [match.lastgroup or "" for match in REGION.finditer(text)]
    return "other" if "other" in names else names[-1] if names else ""


def _number(text: str) -> float:
    return float(re.sub("minus|negative", "-", text).replace(",", ".").replace(" ", ""))
