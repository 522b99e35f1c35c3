"""OBX segments: assessments, fall reports, and the text of notes."""

from datetime import datetime, timedelta
from typing import Any

from schemas.codes.answers import is_no_answer
from schemas.codes.falls import HARM_LEVELS, NAMES_A_FALL, UNCLEAR_FALL, was_assisted
from schemas.codes.remembering import remembered
from schemas.codes.row_names import placed_pressures, position_named
from schemas.meaning.codebook import Codebook, Question
from schemas.read.dxa import coded_region
from schemas.read.hl7.context import Context, Sender, gives_clock_time
from schemas.read.hl7.er7 import NULL, Excerpt, Segment, Texts, concept_in
from schemas.read.hl7.notes import TEXT_VALUES, is_narrative, read_report
from schemas.read.hl7.positions import positions_of
from schemas.read.hl7.reasons import read_complaint
from schemas.read.hl7.timestamps import end_of_day, has_clock_time
from schemas.read.parsed import Unreadable
from schemas.read.signals import signal_values
from schemas.records.events import FallReport, Observation
from schemas.records.sent import Concept, Sent
from schemas.settings.measures import FALL_DETAILS, MEASURES

# HL7 tables 0085 and 0123.
WITHDRAWN = frozenset({"D", "W", "X"})
NO_VALUE_YET = frozenset({"I", "N", "O", "U"})
PROVISIONAL = frozenset({"P", "R", "S"})
SIGNAL_TYPES = frozenset({"", "NM", "SN", "ST", "CE", "CWE", "CNE", "ID", "IS"})
VALUE = Excerpt(2, 5, 6)


def read_results(context: Context, reports: bool = True) -> None:
    """Without `reports` only assessments are read: a fall in an admission message is the reason for it."""
    sender = context.sender
    obr, no_question = sender.marks.absent, _question("", sender)
    rows: list[tuple[Segment, Question]] = []
    for segment in context.segments:
        if segment.name == "OBX":
            rows.append((segment, _question(segment.raw(3), sender)))
        elif segment.name == "NTE":
            rows.append((segment, no_question))
        elif segment.name == "OBR":
            if rows or obr.name:
                _group(context, obr, rows, reports)
            obr, rows = segment, []
    if rows or obr.name:
        _group(context, obr, rows, reports)


@remembered
def _question(field: str, sender: Sender) -> Question:
    return sender.codes.question(concept_in(field, sender.marks))


def _group(context: Context, obr: Segment, rows: list[tuple[Segment, Question]], reports: bool) -> None:
    codes, lines, falls, details = context.codes, [], [], {}
    positions: dict[int, str] | None = None
    for place, (row, question) in enumerate(rows):
        if row.name == "NTE":
            lines.append(row)
            continue
        concept, measure = question.concept, question.measure
        if codes.signals:
            _signal(context, obr, row, concept)
        if measure == "ignore":
            continue
        if not measure and question.names_no_scale:
            measure = codes.measure_of(concept, _answers(row))
        if not measure and question.asks_why_they_came:
            read_complaint(context, obr, row, _state(obr, row))
        if measure in FALL_DETAILS:
            details[measure] = _answers(row)
        elif measure:
            _observation(context, obr, row, question, measure, _sent(VALUE.of(row), question, context.sender))
        elif question.pressure_side is not None:
            positions = positions_of(obr, rows) if positions is None else positions
            if position := position_named(concept) or positions.get(place):
                _pressure(context, obr, row, placed_pressures(concept, question.pressure_side, _answers(row), position))
        elif question.is_position:
            continue
        elif question.is_fall or ((answer := _coded_answer(row)) and codes.reports_fall(concept, answer)):
            falls.append(row)
        elif (kind := row.raw(2)) in TEXT_VALUES or (kind == "ST" and is_narrative(obr, row)):
            lines.append(row)
            if _names_a_fall(question):
                context.parsed.unmapped.append(("falls", concept[0].code, concept[0].label))
        elif concept:
            table = "falls" if _names_a_fall(question) else "observations"
            context.parsed.unmapped.append((table, concept[0].code, concept[0].label))
    if reports and falls:  # an incident's narrative is no note: it may be privileged, and is never quoted
        several = len({fall.raw(14) for fall in falls}) > 1
        for row in falls:
            _fall(context, obr, row, details, several)
    elif reports:
        read_report(context, obr, lines)


@remembered
def _names_a_fall(question: Question) -> bool:
    return any(NAMES_A_FALL.fullmatch(words) for coding in question.concept for words in (coding.code, coding.label))


def _answers(obx: Segment) -> list[str]:
    parts = [part[:200] for part in obx.parts(5)]
    return ["".join(parts[:4] if parts[2:3] == ["/"] else parts[:2])] if obx.raw(2) == "SN" else parts[:2]


def _unit(obx: Segment) -> str:
    """Senders seldom escape the caret in 10^9/L, so it splits the unit in two."""
    texts = [text for coding in obx.concept(6) for text in coding[:2] if text]
    return "^".join(texts[:2]) if texts and texts[0].endswith("10") else "".join(texts[:1])


def _coded_answer(obx: Segment) -> Concept:
    return obx.concept(5) if obx.raw(2)[:1] in ("C", "") else ()


def _state(obr: Segment, obx: Segment) -> dict[str, Any]:
    status = obx.get(11) or obr.get(25)
    return {
        "version": int(status not in PROVISIONAL),
        "amended": status in ("C", "A", "B"),
        "withdrawn": status in WITHDRAWN or obr.raw(25) == "X" or obx.raw(5) == NULL,
    }


@remembered
def _sent(value: Texts, question: Question, sender: Sender) -> Sent:
    obx = VALUE.segment(value, sender.marks)
    return Sent(question.concept, answers=tuple(_answers(obx)), unit=_unit(obx), sender=sender.facility)


def _pressure(context: Context, obr: Segment, obx: Segment, numbers: list[tuple[Concept, str]]) -> None:
    for placed, value in numbers:
        sent = Sent(placed, answers=(value,) if value else (), unit=_unit(obx), sender=context.sender.facility)
        _observation(context, obr, obx, context.codes.question(placed), placed[0].code, sent)


def _observation(context: Context, obr: Segment, obx: Segment, question: Question, measure: str, sent: Sent) -> None:
    state = _state(obr, obx)
    measure, value = (measure, 0.0) if state["withdrawn"] else context.codes.reading(measure, sent)
    if value is None:
        if any(sent.answers) and obx.raw(11) not in NO_VALUE_YET and not is_no_answer(sent.answers):
            if context.codes.is_only_doubted(measure, sent.codes):
                context.doubt("result", f"a value of {measure} that cannot be read")
            else:
                reason = f"OBX-5 of a result that is read as {measure} is not a possible value of it"
                context.parsed.faults.append(Unreadable("bad_value", reason))
                context.doubt("result", f"a value of {measure} that is not possible")
                return
        if not state["amended"]:
            return
        state["withdrawn"], value = True, 0.0  # the value that it corrects was wrong
    at, which = _charted(context, obr, obx)
    name, region, has_parts = _named(question, measure, context.codes)
    context.parsed.facts.append(
        Observation(
            patient=context.patient,
            id=f"{name}/{obx.get(4)}@{which}" if has_parts and obx.raw(4) else f"{name}@{which}",
            at=at,
            known_at=context.known_at,
            stay=context.stay,
            version=state["version"],
            amended=state["amended"],
            withdrawn=state["withdrawn"],
            message=context.origin,
            simulated=context.sender.simulated,
            measure=measure,
            value=value,
            region=region,
            sent=sent,
        )
    )


@remembered
def _named(question: Question, measure: str, codes: Codebook) -> tuple[str, str, bool]:
    """Return a result's name in its id, the region that it is about, and whether OBX-4 tells its rows apart.

    A scan gives both hips, or each vertebra, under one code.
    """
    concept = question.concept
    name, region = concept[0].code or concept[0].label, coded_region(measure, concept)
    is_pressure = codes.rows[measure].kind == "pressure"
    if is_pressure:  # the rows for one and three minutes of standing may share a time, and even a code
        name += "/" + (concept[1].code or concept[1].label if concept[0].code == measure and concept[1:] else "")
    return name, region, bool(region) or is_pressure


def _charted(context: Context, obr: Segment, obx: Segment) -> tuple[datetime, int | str]:
    """Return when a result was taken, and what tells it from others of its kind in its id."""
    for segment, n in ((obx, 14), (obr, 7)):
        if written := context.written(segment, n):
            at = context.passed(written, segment, n)
            if not gives_clock_time(segment, n):
                at = end_of_day(at, max(written, context.known_at))
            return at, int(written.timestamp())
    return context.known_at, obr.get(3) or context.origin


def _signal(context: Context, obr: Segment, obx: Segment, concept: Concept) -> None:
    """A coded answer is read by its words, since its number may be only its place in a list."""
    codes = context.codes
    if not (codes.signals and obx.raw(2) in SIGNAL_TYPES and (coding := codes.signal_coding(concept))):
        return
    at, which = _charted(context, obr, obx)
    own = {"id": f"{coding.code or coding.label}@{which}@{obx.get(4)}", "at": at}
    answer = next(filter(None, reversed(_answers(obx))), "")
    fields = context.shared | _state(obr, obx) | own
    context.parsed.facts += signal_values(codes.signals, coding, answer, _unit(obx), fields)


def _fall(context: Context, obr: Segment, obx: Segment, details: dict[str, list[str]], several: bool) -> None:
    state = _state(obr, obx)
    if not state["withdrawn"] and not obx.raw(5) and obx.raw(11) in NO_VALUE_YET:
        return
    places = [(obx, 5)] if obx.raw(2) in ("TS", "DTM", "DT") else []
    fell = context.codes.says_fell(_answers(obx), _coded_answer(obx))
    if fell is None and not places and not state["withdrawn"]:
        context.doubt("result", UNCLEAR_FALL)
    state["withdrawn"] = state["withdrawn"] or fell is False or not (fell or places)
    at: datetime = context.known_at
    until = None
    for segment, n in (*places, (obx, 14), (obr, 7)):
        if time := context.time(segment, n):
            at, until = time, None if has_clock_time(segment.get(n)) else time + timedelta(days=1)
            break
    incident = obr.get(3) or obr.get(2)
    # A flowsheet's "No" is about its own time only, and must not withdraw a fall charted under the same order.
    timed = several or not incident or (state["withdrawn"] and not state["amended"] and obx.raw(11) == "F")
    score = MEASURES["harm_score"].value(details.get("harm_score", []))
    context.parsed.facts.append(
        FallReport(
            **context.shared,
            **state,
            id=f"{incident}@{int(at.timestamp())}" if timed else incident,
            at=at,
            until=until,
            harm=next(filter(None, (HARM_LEVELS.get(word.lower()) for word in details.get("harm_level", []))), None),
            harm_score=int(score) if score else None,
            assisted=was_assisted(details.get("assisted", []), _answers(obx)),
            ward=context.ward() or "",
            sent=context.sender.sent(obx.concept(3), _coded_answer(obx)),
        )
    )
