"""Condition, Procedure, the two medication resources, and AdverseEvent."""

from schemas.codes.codebook import look_up
from schemas.codes.falls import HARM_LEVELS
from schemas.events import Diagnosis, FallReport, Medication, Procedure
from schemas.fhir.context import ERROR, Context, Json, codes_of, concept, short

RESOLVED = frozenset({"inactive", "remission", "resolved"})
ORDER_STOPPED = frozenset({"on-hold", "cancelled", "completed", "stopped"})
NOT_ORDERS = frozenset({"proposal", "option"})


def read_condition(context: Context) -> None:
    resource = context.resource
    coded = concept(resource.get("code"))
    withdrawn = bool(codes_of(resource.get("verificationStatus")) & {ERROR, "refuted"})
    if not coded and not withdrawn:
        return
    code, system, groups = context.codes.diagnosis(coded) if coded else ("", "", ())
    fact = context.fact(context.time("onsetDateTime", "onsetPeriod.start"), context.time("recordedDate"), withdrawn)
    resolved = bool(codes_of(resource.get("clinicalStatus")) & RESOLVED) or "abatementDateTime" in resource
    context.parsed.facts.append(Diagnosis(**fact, code=code, system=system, groups=groups, resolved=resolved))


def read_procedure(context: Context) -> None:
    coded, status = concept(context.resource.get("code")), context.resource.get("status")
    if coded or status == ERROR:
        at = context.time("performedDateTime", "performedPeriod.start")
        code, _, system = coded[0] if coded else ("", "", "")
        fact = context.fact(at, withdrawn=status in ("not-done", "preparation"))
        context.parsed.facts.append(Procedure(**fact, code=code, system=system))


def _drug(context: Context) -> tuple[str, tuple[str, ...]] | None:
    """The drug and its classes. A tombstone needs neither."""
    resource = context.resource
    reference = resource.get("medicationReference") or {}
    coded = concept(resource.get("medicationCodeableConcept") or (context.target(reference) or {}).get("code"))
    coded = coded or concept({"coding": [{"code": context.reference(reference), "display": reference.get("display")}]})
    drug = context.codes.drug(coded) if coded else None
    if drug is None and coded:
        context.parsed.unmapped.append(("drugs", *coded[0][:2]))
    return drug if drug and drug[1] else ("", ()) if resource.get("status") == ERROR else None


def read_order(context: Context) -> None:
    resource = context.resource
    if not (drug := _drug(context)):
        return
    status, authored = resource.get("status"), context.time("authoredOn")
    dosage: Json = next(iter(resource.get("dosageInstruction", ())), {})
    start = context.time("timing.repeat.boundsPeriod.start", within=dosage) or authored
    not_an_order = bool(resource.get("doNotPerform")) or status == "draft" or resource.get("intent") in NOT_ORDERS
    stopped = status in ORDER_STOPPED
    fact = context.fact(start, None if stopped else authored, not_an_order)
    fact["amended"] = stopped
    ends_at = (
        fact["known_at"] if stopped else context.end(context.time("timing.repeat.boundsPeriod.end", within=dosage))
    )
    context.parsed.facts.append(Medication(**fact, drug=drug[0], classes=drug[1], ends_at=ends_at))


def read_dose(context: Context) -> None:
    if drug := _drug(context):
        at = context.time("effectiveDateTime", "effectivePeriod.start")
        fact = context.fact(at, withdrawn=context.resource.get("status") == "not-done")
        context.parsed.facts.append(Medication(**fact, status="given", drug=drug[0], classes=drug[1]))


def read_adverse_event(context: Context) -> None:
    """R4's AdverseEvent has no status: a later version that is a near miss, or no longer a fall, withdraws it."""
    resource = context.resource
    coded = concept(resource.get("event"))
    is_coded_fall = context.codes.is_fall(coded)
    if coded and not is_coded_fall:
        context.parsed.unmapped.append(("falls", *coded[0][:2]))
    is_fall = is_coded_fall and resource.get("actuality") != "potential"
    at, recorded = context.time("date", "detected"), context.time("recordedDate")
    fact = context.fact(at, recorded, withdrawn=not is_fall)
    extensions: Json = {extension.get("url"): extension for extension in resource.get("extension", ())}
    harm = short(extensions.get("urn:fallwatch:harm_level", {}).get("valueCode"))
    score = extensions.get("urn:fallwatch:harm_score", {}).get("valueInteger")
    assisted = extensions.get("urn:fallwatch:assisted", {}).get("valueBoolean")
    context.parsed.facts.append(
        FallReport(
            **fact,
            until=context.until(at),
            harm=HARM_LEVELS.get(harm) or look_up(HARM_LEVELS, concept(resource.get("severity"))),
            harm_score=int(score) if score in range(1, 10) else None,
            assisted=assisted if isinstance(assisted, bool) else None,
        )
    )
