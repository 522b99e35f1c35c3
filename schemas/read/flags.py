"""A diagnosis with its present-on-admission flag, whichever kind of message it came in."""

from schemas.codes.coded_falls import kind_of, on_admission
from schemas.meaning.codebook import Codebook
from schemas.records.events import Flagged
from schemas.records.sent import Concept

LABEL_CHARACTERS = 120


def flagged(codes: Codebook, concept: Concept, flag: str, diagnosis: str = "", stay: str = "") -> tuple[Flagged, ...]:
    """Return the flagged diagnosis, or nothing if its code shows that it has no bearing on falls."""
    answer = on_admission(flag)
    if not concept:
        return (Flagged(on_admission=answer, diagnosis=diagnosis, stay=stay),) if diagnosis else ()
    code, system, groups, _ = codes.diagnosis(concept)
    label = next((coding.label for coding in concept if coding.label), "")[:LABEL_CHARACTERS]
    if not kind_of(code, system, label, groups):
        return ()
    named = {"diagnosis": diagnosis, "stay": stay}
    return (Flagged(on_admission=answer, code=code, system=system, label=label, groups=groups, **named),)
