"""Gives each fall its own mention where one sentence tells of several, so that the later ones are not hidden."""

import re

from msgspec.structs import replace

from models.notes import timing
from models.notes.places import ARRIVAL, ELSEWHERE
from models.patient.fall_look_backs import look_back, sums_up_the_stay
from models.patient.fall_wording import COUNTED
from schemas.records.events import Mention, Note

_OF_THE_PAST = re.compile(r"\b(?:history|hx|h/o|pta|prior|previous\w*|months?|years?)\b", re.IGNORECASE)


def apart(mention: Mention, note: Note) -> list[Mention]:
    """Return the mentions in order. Each is timed by the last clock time in its evidence."""
    evidence = mention.evidence
    if any(words.search(evidence) for words in (ELSEWHERE, ARRIVAL, _OF_THE_PAST)):
        return [mention]
    if ends := timing.earlier_falls(evidence):
        earlier = [replace(mention, evidence=evidence[:end], repeat=timing.is_repeat(evidence[:end])) for end in ends]
        return [*earlier, replace(mention, repeat=True)]
    if not (mention.sure and COUNTED.search(evidence)) or look_back(mention, sums_up_the_stay(note)):
        return [mention]
    # With no time of its own the other fall waits for review. Its quotation must differ, or it would pass for a copy.
    quoted = evidence[:-1] if evidence.endswith(".") else f"{evidence}."
    return [mention, replace(mention, evidence=quoted, sure=False, repeat=True, refers_back=False)]
