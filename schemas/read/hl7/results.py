"""OBX segments: assessments, fall reports, and the text of notes."""

from datetime import datetime, timedelta

from schemas.codes.answers import is_no_answer
from schemas.codes.falls import HARM_LEVELS, UNCLEAR_FALL, asks_why_they_came, was_assisted
from schemas.codes.row_names import placed_pressures
from schemas.read.dxa import coded_region
from schemas.read.hl7.context import Context
from schemas.read.hl7.er7 import NULL, Segment
from schemas.read.hl7.notes import TEXT_VALUES, is_narrative, read_report
from schemas.read.hl7.positions import positions_of
from schemas.read.hl7.reasons import read_complaint
from schemas.read.hl7.timestamps import has_clock_time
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


def read_results(context: Context, reports: bool = True) -> None:
    """Without `reports` only assessments are read: a fall in an admission message is the reason for it."""
    groups: list[tuple[Segment, list[Segment]]] = [(context.absent, [])]
    for segment in context.segments:
        if segment.name == "OBR":
            groups.append((segment, []))
        elif segment.name in ("OBX", "NTE"):
            groups[-1][1].append(segment)
    for obr, rows in groups:
        if rows or obr.fields[0]:
            _group(context, obr, rows, reports)


def _group(context: Context, obr: Segment, rows: list[Segment], reports: bool) -> None:
    codes, lines, falls, details = context.codes, [], [], {}
    positions: dict[int, str] = {}
    for place, row in enumerate(rows):
        if row.name == "NTE":
            lines.append(row)
            continue
        concept = row.concept(3)
        if codes.signals:
            _signal(context, obr, row, concept)
        if concept and row.raw(2) == "NM" and codes.is_unmapped(concept):  # most rows of a flowsheet
            context.parsed.unmapped.append(("observations", concept[0].code, concept[0].label))
            continue
        measure = codes.measure(concept) or codes.measure_of(concept, _answers(row))
        if not measure and asks_why_they_came(concept):
            read_complaint(context, obr, row, _state(obr, row))
        if measure in FALL_DETAILS:
            details[measure] = _answers(row)
        elif measure == "ignore":
            continue
        elif measure:
            _observation(context, obr, row, concept, measure, _answers(row))
        elif (side := codes.pressure_side(concept)) is not None:
            positions = positions or positions_of(obr, rows, codes)
            for placed, value in placed_pressures(concept, side, _answers(row), positions[place]):
                _observation(context, obr, row, placed, placed[0].code, [value] if value else [])
        elif codes.is_position(concept):
            continue
        elif codes.reports_fall(concept, _coded_answer(row)):
            falls.append(row)
        elif row.raw(2) in TEXT_VALUES or (row.raw(2) == "ST" and is_narrative(obr, row)):
            lines.append(row)
        elif concept:
            context.parsed.unmapped.append(("observations", *concept[0][:2]))
    if reports and falls:  # an incident's narrative is no note: it may be privileged, and is never quoted
        several = len({fall.raw(14) for fall in falls}) > 1
        for row in falls:
            _fall(context, obr, row, details, several)
    elif reports:
        read_report(context, obr, lines)


def _answers(obx: Segment) -> list[str]:
    parts = [part[:200] for part in obx.parts(5)]
    return ["".join(parts[:4] if parts[2:3] == ["/"] else parts[:2])] if obx.raw(2) == "SN" else parts[:2]


def _unit(obx: Segment) -> str:
    """Senders seldom escape the caret in 10^9/L, so it splits the unit in two."""
    texts = [text for coding in obx.concept(6) for text in coding[:2] if text]
    return "^".join(texts[:2]) if texts and texts[0].endswith("10") else "".join(texts[:1])


def _coded_answer(obx: Segment) -> Concept:
    return obx.concept(5) if obx.raw(2)[:1] in ("C", "") else ()


def _state(obr: Segment, obx: Segment) -> dict[str, int]:
    status = obx.get(11) or obr.get(25)
    return {
        "version": int(status not in PROVISIONAL),
        "amended": status in ("C", "A", "B"),
        "withdrawn": status in WITHDRAWN or obr.raw(25) == "X" or obx.raw(5) == NULL,
    }


def _observation(
    context: Context, obr: Segment, obx: Segment, concept: Concept, measure: str, answers: list[str]
) -> None:
    state = _state(obr, obx)
    sent = Sent(concept, answers=tuple(answers), unit=_unit(obx), sender=context.sender)
    measure, value = (measure, 0.0) if state["withdrawn"] else context.codes.reading(measure, sent)
    if value is None:
        if any(answers) and obx.raw(11) not in NO_VALUE_YET and not is_no_answer(answers):
            if context.codes.is_only_doubted(measure, concept):
                context.doubt("result", f"a value of {measure} that cannot be read")
            else:
                reason = f"OBX-5 of a result that is read as {measure} is not a possible value of it"
                context.parsed.faults.append(Unreadable("bad_value", reason))
                context.doubt("result", f"a value of {measure} that is not possible")
                return
        if not state["amended"]:
            return
        state["withdrawn"], value = True, 0.0  # the value that it corrects was wrong
    place, written = (obx, 14), context.written(obx, 14)
    if not written:
        place, written = (obr, 7), context.written(obr, 7)
    at = written and context.end(*place, by=max(written, context.known_at))
    which = int(written.timestamp()) if written else obr.get(3) or context.shared["message"]
    name, region = concept[0].code or concept[0].label, coded_region(measure, concept)
    is_pressure = context.codes.rows[measure].kind == "pressure"
    if is_pressure:  # the rows for one and three minutes of standing may share a time, and even a code
        name += "/" + (concept[1].code or concept[1].label if concept[0].code == measure and concept[1:] else "")
    if (region or is_pressure) and obx.raw(4):  # a scan gives both hips, or each vertebra, under one code
        name += f"/{obx.get(4)}"
    context.parsed.facts.append(
        Observation(
            **context.shared,
            **state,  # type: ignore[arg-type]
            id=f"{name}@{which}",
            at=at or context.known_at,
            measure=measure,
            value=value,
            region=region,
            sent=sent,
        )
    )


def _signal(context: Context, obr: Segment, obx: Segment, concept: Concept) -> None:
    """A coded answer is read by its words, since its number may be only its place in a list."""
    codes = context.codes
    if not (codes.signals and obx.raw(2) in SIGNAL_TYPES and (coding := codes.signal_coding(concept))):
        return
    place = (obx, 14) if context.written(obx, 14) else (obr, 7)
    written = context.written(*place)
    at = written and context.end(*place, by=max(written, context.known_at))
    which = int(written.timestamp()) if written else obr.get(3) or context.shared["message"]
    own = {"id": f"{coding.code or coding.label}@{which}@{obx.get(4)}", "at": at or context.known_at}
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
            **state,  # type: ignore[arg-type]
            id=f"{incident}@{int(at.timestamp())}" if timed else incident,
            at=at,
            until=until,
            harm=next(filter(None, (HARM_LEVELS.get(word.lower()) for word in details.get("harm_level", []))), None),
            harm_score=int(score) if score else None,
            assisted=was_assisted(details.get("assisted", []), _answers(obx)),
            ward=context.ward() or "",
            sent=context.sent(obx.concept(3), _coded_answer(obx)),
        )
    )
