"""A row of `observations` in, its facts out. It is read as an OBX is."""

from datetime import timedelta
from typing import Any

from schemas.codes.answers import is_no_answer
from schemas.codes.falls import UNCLEAR_FALL, asks_why_they_came
from schemas.codes.levels import UNNAMED_SCALE
from schemas.codes.row_names import placed_pressures, position_in
from schemas.meaning.codebook import Codebook
from schemas.read.dxa import coded_region
from schemas.read.parsed import Parsed, Unreadable, changed
from schemas.read.signals import signal_values
from schemas.read.warehouse.row import Row
from schemas.records.events import Diagnosis, Doubt, FallReport, Observation, UnreadKind
from schemas.records.sent import Coding, Concept, Sent
from schemas.settings.measures import FALL_DETAILS

Shared = dict[str, Any]
"""These are the fields that every fact of one row has."""


def is_read(concept: Concept, has_position: bool, codes: Codebook) -> bool:
    """Return whether a row with these codes can give a fact."""
    if codes.signals and codes.signal_coding(concept):
        return True
    if measure := codes.measure(concept):
        return measure != "ignore" and measure not in FALL_DETAILS
    if codes.question(concept).pressure_side is not None:
        return has_position or bool(position_in(concept[0][:2]))
    return codes.is_fall(concept) or asks_why_they_came(concept) or concept[0].code == UNNAMED_SCALE


def id_of(row: Row, name: str, shared: Shared) -> str:
    """A row with no id of its own is known by what it is about and when, so a later row like it corrects it."""
    return row.id or f"{name}@{int((row.day or shared['at']).timestamp())}"


def doubt(shared: Shared, kind: UnreadKind, about: str) -> Doubt:
    at = shared["known_at"]
    return Doubt(patient=shared["patient"], id=about, at=at, known_at=at, stay=shared["stay"], kind=kind)


def read_result(row: Row, shared: Shared, codes: Codebook, parsed: Parsed) -> None:
    concept = (Coding(row.code, row.label, row.system),)
    answers = [row.value, row.value_label] if row.value and row.value_label else [row.value or row.value_label]
    if codes.signals:
        _signal(row, shared, concept, codes, parsed)
    if not (row.code or row.label):
        parsed.facts += [
            Observation(**shared, id=row.id + part, measure="") for part in ("", "/systolic", "/diastolic")
        ]
    elif measure := codes.measure_of(concept, answers):
        if measure != "ignore" and measure not in FALL_DETAILS:
            _observation(row, shared, concept, measure, answers, codes, parsed)
    elif (side := codes.question(concept).pressure_side) is not None:
        for placed, value in placed_pressures(concept, side, answers, position_in([row.position])):
            _observation(row, shared, placed, placed[0].code, [value] if value else [], codes, parsed)
    elif codes.is_fall(concept):
        _fall(row, shared, concept, answers, codes, parsed)
    elif asks_why_they_came(concept):
        fall = codes.came_with_fall([(Coding(row.value, row.value_label),)])
        fields = changed(shared, withdrawn=row.withdrawn or not fall)
        sent = Sent(fall, sender=row.facility) if fall else None
        parsed.facts.append(Diagnosis(**fields, id=id_of(row, f"{row.stay}/complaint", shared), code="", sent=sent))
    else:
        parsed.unmapped.append(("observations", row.code, row.label))


def _signal(row: Row, shared: Shared, concept: Concept, codes: Codebook, parsed: Parsed) -> None:
    """A row that only withdraws another by its id has no code, so it may be a signal's."""
    coding = codes.signal_coding(concept) if row.code or row.label else concept[0]
    if codes.signals and coding:
        fields = changed(shared, id=id_of(row, row.code or row.label, shared), amended=False)
        parsed.facts += signal_values(codes.signals, coding, row.value_label or row.value, row.unit, fields)


def _observation(
    row: Row, shared: Shared, concept: Concept, measure: str, answers: list[str], codes: Codebook, parsed: Parsed
) -> None:
    """A value that cannot be read is counted and shown, and withdraws any value that it corrects."""
    sent = Sent(concept, answers=tuple(answers), unit=row.unit, sender=row.facility)
    measure, value = (measure, 0.0) if row.withdrawn else codes.reading(measure, sent)
    if value is None:
        if not any(answers) or is_no_answer(answers):
            parsed.skipped.append(f"{measure} with no answer")
        elif codes.is_only_doubted(measure, concept):
            parsed.warnings.append(about := f"a value of {measure} that cannot be read")
            parsed.facts.append(doubt(shared, "result", about))
        else:
            parsed.faults.append(Unreadable("bad_value", f"a `value` that is read as {measure} is not a possible one"))
            parsed.facts.append(doubt(shared, "result", f"a value of {measure} that is not possible"))
            return
        if not row.id:
            return
        shared, value = changed(shared, withdrawn=True), 0.0
    is_pressure = len(concept) > 1
    name = id_of(row, f"{row.code or row.label}/{measure}" if is_pressure else row.code or row.label, shared)
    parsed.facts.append(
        Observation(
            **shared,
            id=f"{name}/{measure.partition('_')[0]}" if is_pressure else name,
            measure=measure,
            value=value,
            region=coded_region(measure, concept),
            sent=sent,
        )
    )


def _fall(row: Row, shared: Shared, concept: Concept, answers: list[str], codes: Codebook, parsed: Parsed) -> None:
    """An empty cell is a question that was not answered, and no fall."""
    fell = codes.says_fell(answers, ()) if any(answers) else False
    if fell is None and not row.withdrawn:
        parsed.facts.append(doubt(shared, "result", UNCLEAR_FALL))
    parsed.facts.append(
        FallReport(
            **changed(shared, withdrawn=row.withdrawn or not fell, at=row.day or shared["at"]),
            id=id_of(row, row.code or row.label, shared),
            until=row.day and row.day + timedelta(days=1),
            sent=Sent(concept, sender=row.facility),
        )
    )
