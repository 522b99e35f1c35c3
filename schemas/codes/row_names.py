"""Knows a flowsheet's row by its name: a tool's total, or a blood pressure and the position that it was taken in."""

import re
from collections.abc import Iterable, Sequence

from schemas.codes.remembering import remembered
from schemas.records.sent import Coding, Concept

# These say nothing about which row it is. Any other word, such as "age" or "goal", may make it an item or a target.
_IDLE = """
a an the of for r ip rn nsg flowsheet adult inpatient fall falls risk total totals sum score scores scoring scale tool
assessment model index screen screening result level category rating overall final calculated raw interpretation
"""
IDLE_WORDS = frozenset(_IDLE.split())

# The codes are SNOMED CT's.
POSITIONS = {
    "lying": re.compile(r"\b(lying|laying|supine|recumbent|liegend|40199007|102538003)\b"),
    "sitting": re.compile(r"\b(sitting|seated|sitzend|33586001)\b"),
    "standing": re.compile(r"\b(standing|erect|stehend|10904000)\b"),
}
POSITION_CODE = "8361-8"
_BESIDE_POSITION = "patient pt body bp nibp blood pressure orthostatic orthostatics ortho during vs vital vitals signs"
BESIDE_POSITION = frozenset(_BESIDE_POSITION.split())
PRESSURE_CODES = {"8480-6": "systolic", "8462-4": "diastolic", "85354-9": "", "55284-4": ""}
_PRESSURE = """
bp nibp blood pressure systolic sbp diastolic dbp orthostatic ortho postural lying laying supine recumbent sitting
seated bps bpd standing erect at after min mins minute minutes mmhg position non invasive arterial
"""
PRESSURE_WORDS = frozenset(_PRESSURE.split())
SIDES = {"systolic": {"systolic", "sbp", "bps"}, "diastolic": {"diastolic", "dbp", "bpd"}}
BOTH_SIDES = re.compile(r"\s*(\d{2,3})\s*/\s*(\d{2,3})\b")


def words_in(name: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d_]+|\d+", name.casefold())) - IDLE_WORDS


def is_named(words: frozenset[str], names: Iterable[frozenset[str]]) -> bool:
    """Return whether the words are one or more of the names and nothing else, as in "Johns Hopkins (JHFRAT) total"."""
    return bool(words) and words == frozenset().union(*(name for name in names if name <= words))


def position_in(texts: Iterable[str]) -> str:
    """Return the one position that the texts name, or "" if they name none or several."""
    text = " ".join(texts).casefold().replace("_", " ")
    found = [position for position, pattern in POSITIONS.items() if pattern.search(text)]
    return found[0] if len(found) == 1 else ""


@remembered
def position_named(concept: Concept) -> str:
    return position_in(text for coding in concept for text in coding[:2])


def is_position_row(concept: Concept) -> bool:
    return any(
        code == POSITION_CODE or words_in(label or code) - BESIDE_POSITION in ({"position"}, {"posture"})
        for code, label, _ in concept
    )


def pressure_side(concept: Concept) -> str | None:
    """Return systolic or diastolic, "" for a row that holds both, and None for a row that is no blood pressure."""
    for code, label, _ in concept:
        if code in PRESSURE_CODES:
            return PRESSURE_CODES[code]
        words = {word for word in words_in(label or code) if not word.isdigit()}
        if words <= PRESSURE_WORDS:
            sides = [side for side, names in SIDES.items() if names & words]
            if sides or words & {"bp", "nibp", "pressure"}:
                return sides[0] if len(sides) == 1 else ""
    return None


def placed_pressures(concept: Concept, side: str, answers: Sequence[str], position: str) -> list[tuple[Concept, str]]:
    """Return each number of a blood pressure, with a concept that starts with the name of its measure.

    The row's own name gives the position, and failing that `position` does. With neither there is nothing to read.
    """
    position = position_named(concept) or position
    if not position:
        return []
    value = answers[0] if answers else ""
    if both := BOTH_SIDES.match(value):
        values = dict(zip(SIDES, both.groups(), strict=True))
    else:
        values = {side: value} if side else dict.fromkeys(SIDES, "")
    return [((Coding(f"{side}_{position}"), *concept), value) for side, value in values.items()]
