"""Observation and QuestionnaireResponse."""

from schemas.codes.codebook import Coding, Concept
from schemas.codes.measures import FALL_DETAILS, yes_or_no
from schemas.dxa import coded_region
from schemas.events import FallReport, Observation
from schemas.fhir.context import Context, Json, concept, short
from schemas.limits import NESTING
from schemas.parsed import Unreadable, changed

PLAIN_VALUES = ("valueInteger", "valueDecimal", "valueString", "valueBoolean")
POINTS = ("ordinalValue", "itemWeight")


def read_observation(context: Context) -> None:
    resource = context.resource
    at = context.time("effectiveDateTime", "effectiveInstant", "effectivePeriod.start")
    fact = context.fact(at, context.time("issued"), withdrawn=resource.get("status") == "cancelled")
    for n, part in enumerate((resource, *resource.get("component", ()))):
        coded = concept(part.get("code"))
        identity: Json = {"id": f"{context.name}/{coded[0].code or coded[0].label}"} if n and coded else {}
        if measure := context.codes.measure(coded):
            _measure(context, fact | identity | {"region": coded_region(measure, coded)}, measure, part)
        elif context.codes.is_fall(coded) or context.codes.is_fall(concept(part.get("valueCodeableConcept"))):
            answers = _answers(part)
            unanswered = not answers and ("dataAbsentReason" in part or resource.get("status") == "registered")
            withdrawn = fact["withdrawn"] or unanswered or yes_or_no(answers) is False
            until = context.until(at)
            context.parsed.facts.append(FallReport(**changed(fact | identity, withdrawn=withdrawn), until=until))
        elif fact["withdrawn"] and not coded:
            context.parsed.facts.append(Observation(**fact, measure=""))
        elif coded:
            context.parsed.unmapped.append(("observations", *coded[0][:2]))


def read_questionnaire(context: Context) -> None:
    fact = context.fact(context.time("authored"))
    items = context.resource.get("item", [])
    for _ in range(NESTING):
        for item in items:
            link = short(item.get("linkId"))
            coded: Concept = (Coding(link.rpartition("/")[2], str(item.get("text", ""))[:200]), Coding(link))
            answer = next(iter(item.get("answer", ())), None)
            if measure := context.codes.measure(coded):
                _measure(context, changed(fact, id=f"{context.name}/{link}"), measure, answer or {})
            elif answer:
                context.parsed.unmapped.append(("observations", link, coded[0].label))
        items = [
            inner for item in items for holder in (item, *item.get("answer", ())) for inner in holder.get("item", ())
        ]
        if not items:
            return
    raise Unreadable("too_deep", f"QuestionnaireResponse.item is nested more than {NESTING} deep")


def _measure(context: Context, fact: Json, measure: str, part: Json) -> None:
    if measure == "ignore" or measure in FALL_DETAILS:
        return
    answers, quantity = _answers(part), part.get("valueQuantity") or {}
    value = context.codes.value(measure, answers, short(quantity.get("code") or quantity.get("unit")))
    if value is None and answers and not fact["withdrawn"]:
        reason = f"the value of a result that is read as {measure} is not a possible value of it"
        context.parsed.faults.append(Unreadable("bad_value", reason))
    withdrawn = fact["withdrawn"] or value is None
    context.parsed.facts.append(Observation(**changed(fact, withdrawn=withdrawn), measure=measure, value=value or 0.0))


def _answers(part: Json) -> list[str]:
    """Every way in which the value is given, the points of a coded answer first."""
    coded = part.get("valueCodeableConcept") or {"coding": [part.get("valueCoding") or {}]}
    points = [
        extension.get("valueDecimal")
        for holder in (part, *coded.get("coding", ()))
        for extension in holder.get("extension", ())
        if extension.get("url", "").endswith(POINTS)
    ]
    values = [(part.get("valueQuantity") or {}).get("value"), *map(part.get, PLAIN_VALUES), *points]
    values += [text for coding in concept(coded) for text in coding[:2]]
    return [str(value)[:200] for value in values if value not in (None, "")]
