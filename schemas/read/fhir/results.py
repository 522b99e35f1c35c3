"""Observation and QuestionnaireResponse."""

from schemas.codes.answers import is_no_answer
from schemas.codes.falls import UNCLEAR_FALL
from schemas.codes.row_names import placed_pressures, position_in
from schemas.limits import NESTING
from schemas.read.dxa import coded_region
from schemas.read.fhir.context import Context, Json, concept, short
from schemas.read.parsed import Unreadable, changed
from schemas.read.signals import signal_values
from schemas.records.events import Diagnosis, FallReport, Observation
from schemas.records.sent import Coding, Concept, Sent
from schemas.settings.measures import FALL_DETAILS

PLAIN_VALUES = ("valueInteger", "valueDecimal", "valueString", "valueBoolean")
UNFINISHED = ("stopped", "in-progress")
ANSWERS_KEPT = 12
POINTS = ("ordinalValue", "itemWeight")


def read_observation(context: Context) -> None:
    resource = context.resource
    at = context.time("effectiveDateTime", "effectiveInstant", "effectivePeriod.start")
    fact = context.fact(at, context.time("issued"), withdrawn=resource.get("status") == "cancelled")
    charted = {"at": context.charted(at, fact["known_at"])} if at else {}
    position = None
    for n, part in enumerate((resource, *resource.get("component", ()))):
        coded, answer = context.coded(part.get("code")), context.coded(part.get("valueCodeableConcept"))
        question = context.codes.question(coded)
        identity: Json = {"id": f"{context.name}/{coded[0].code or coded[0].label}"} if n and coded else {}
        if context.codes.signals:
            _signal(context, fact | identity | charted, coded, part)
        if question.measure == "ignore":
            continue
        answers = [] if question.measure else _answers(part)
        if measure := question.measure or (question.names_no_scale and context.codes.measure_of(coded, answers)):
            _measure(
                context, fact | identity | charted | {"region": coded_region(measure, coded)}, measure, coded, part
            )
        elif (side := question.pressure_side) is not None:
            position = _position(context) if position is None else position
            for placed, value in placed_pressures(coded, side, answers, position):
                name = f"{identity.get('id', context.name)}/{placed[0].code.partition('_')[0]}/{n}"
                _measure(context, changed(fact | charted, id=name), placed[0].code, placed, {"valueString": value})
        elif question.is_position:
            continue
        elif question.asks_why_they_came:
            fall = context.codes.came_with_fall([answer, (Coding("", short(part.get("valueString")), "local"),)])
            reason = changed(fact | identity, withdrawn=fact["withdrawn"] or not fall)
            context.parsed.facts.append(Diagnosis(**reason, code="", sent=Sent(fall) if fall else None))
        elif question.is_fall or (answer and context.codes.reports_fall(coded, answer)):
            unanswered = not answers and ("dataAbsentReason" in part or resource.get("status") == "registered")
            fell = context.codes.says_fell(answers, answer)
            if fell is None and not fact["withdrawn"]:
                context.doubt(fact, "result", UNCLEAR_FALL)
            withdrawn = fact["withdrawn"] or unanswered or not fell
            report = changed(fact | identity, withdrawn=withdrawn, until=context.until(at), sent=Sent(coded, (answer,)))
            context.parsed.facts.append(FallReport(**report))
        elif fact["withdrawn"] and not coded:
            context.parsed.facts.append(Observation(**fact, measure=""))
        elif coded:
            context.parsed.unmapped.append(("observations", *coded[0][:2]))


def _position(context: Context) -> str:
    """Return the position that the Observation gives in a component, an extension, its method or its own name."""
    resource = context.resource
    parts = resource.get("component", ())
    rows = (part for part in parts if context.codes.question(context.coded(part.get("code"))).is_position)
    extensions = (one for one in resource.get("extension", ()) if "position" in one.get("url", "").lower())
    texts = [text for part in (*rows, *extensions) for text in _answers(part)]
    texts += [text for key in ("code", "method") for coding in concept(resource.get(key)) for text in coding[:2]]
    return position_in(texts)


def read_questionnaire(context: Context) -> None:
    """A form that was abandoned, or is still being filled in, is no assessment."""
    fact = context.fact(context.time("authored"), withdrawn=context.resource.get("status") in UNFINISHED)
    items = context.resource.get("item", [])
    for _ in range(NESTING):
        for item in items:
            link = short(item.get("linkId"))
            coded: Concept = (Coding(link.rpartition("/")[2], str(item.get("text", ""))[:200]), Coding(link))
            answer = next(iter(item.get("answer", ())), None)
            if context.codes.signals and answer:
                _signal(context, changed(fact, id=f"{context.name}/{link}"), coded, answer)
            if measure := context.codes.measure(coded):
                _measure(context, changed(fact, id=f"{context.name}/{link}"), measure, coded, answer or {})
            elif answer:
                context.parsed.unmapped.append(("observations", link, coded[0].label))
        items = [
            inner for item in items for holder in (item, *item.get("answer", ())) for inner in holder.get("item", ())
        ]
        if not items:
            return
    raise Unreadable("too_deep", f"QuestionnaireResponse.item is nested more than {NESTING} deep")


def _measure(context: Context, fact: Json, measure: str, coded: Concept, part: Json) -> None:
    if measure == "ignore" or measure in FALL_DETAILS:
        return
    answers, quantity = _answers(part), part.get("valueQuantity") or {}
    if not answers and (row := context.codes.rows.get(measure)) and row.kind == "check":
        answers = _check_answers(part)
    sent = Sent(coded, answers=tuple(answers[:ANSWERS_KEPT]), unit=short(quantity.get("code") or quantity.get("unit")))
    measure, value = context.codes.reading(measure, sent)
    if value is None and answers and not fact["withdrawn"] and not is_no_answer(answers):
        if context.codes.is_only_doubted(measure, coded):
            context.doubt(fact, "result", f"a value of {measure} that cannot be read")
        else:
            reason = f"the value of a result that is read as {measure} is not a possible value of it"
            context.parsed.faults.append(Unreadable("bad_value", reason))
            context.doubt(fact, "result", f"a value of {measure} that is not possible")
    fact = changed(fact, withdrawn=fact["withdrawn"] or value is None)
    context.parsed.facts.append(Observation(**fact, measure=measure, value=value or 0.0, sent=sent))


def _signal(context: Context, fact: Json, coded: Concept, part: Json) -> None:
    """A coded answer is read by its words, as it is in HL7."""
    codes = context.codes
    if codes.signals and fact["patient"] and (coding := codes.signal_coding(coded)):
        said = concept(part.get("valueCodeableConcept") or {"coding": [part.get("valueCoding") or {}]})
        answer = said[0].label or said[0].code if said else "".join(_answers(part)[:1])
        quantity = part.get("valueQuantity") or {}
        unit = short(quantity.get("code") or quantity.get("unit"))
        context.parsed.facts += signal_values(codes.signals, coding, answer, unit, fact)


def _check_answers(part: Json) -> list[str]:
    """A check may be answered with when it was done, or be left empty because it does not apply."""
    if when := part.get("valueDateTime") or part.get("valueDate") or part.get("valueTime"):
        return [short(when)]
    reasons = (text.lower().replace("-", " ") for one in concept(part.get("dataAbsentReason")) for text in one[:2])
    return ["not applicable"] if "not applicable" in reasons else []


def _answers(part: Json) -> list[str]:
    """Every way in which the value is given, the points of a coded answer first."""
    quantity = part.get("valueQuantity") or {}
    amount = None if quantity.get("value") is None else f"{short(quantity.get('comparator'))}{quantity['value']}"
    values = [amount, *map(part.get, PLAIN_VALUES)]
    if "extension" in part or "valueCodeableConcept" in part or "valueCoding" in part:
        coded = part.get("valueCodeableConcept") or {"coding": [part.get("valueCoding") or {}]}
        values += [
            extension.get("valueDecimal")
            for holder in (part, *coded.get("coding", ()))
            for extension in holder.get("extension", ())
            if extension.get("url", "").endswith(POINTS)
        ]
        values += [text for coding in concept(coded) for text in coding[:2]]
    return [str(value)[:200] for value in values if value is not None and value != ""]
