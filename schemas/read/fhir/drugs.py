"""MedicationRequest, MedicationStatement and MedicationAdministration."""

from schemas.codes.dosing import NOT_GIVEN, is_from_home
from schemas.meaning.codebook import Codebook
from schemas.read.fhir.context import Context, Json, concept
from schemas.read.fhir.dosing import instructions_of, of_dose, of_order, words_of
from schemas.read.fhir.remembering import remembered_by_json
from schemas.read.fhir.shared import included, referred
from schemas.records.events import Medication
from schemas.records.sent import Sent

OVER = frozenset({"on-hold", "cancelled", "completed", "stopped"})
NOT_ORDERS = frozenset({"proposal", "option"})
AT_HOME = frozenset({"community", "patientspecified", "patient-specified", "patient specified"})


def _categories(resource: Json) -> set[str]:
    return _words_in(listed) if (listed := resource.get("category")) else set()


@remembered_by_json
def _words_in(listed: Json | list[Json]) -> set[str]:
    """A MedicationRequest has a list of categories, and a MedicationStatement has one."""
    codings = [coding for one in (listed if isinstance(listed, list) else [listed]) for coding in concept(one)]
    return {word.lower() for coding in codings for word in coding[:2]}


def _is_from_home(resource: Json, steps: list[Json]) -> bool:
    categories = _categories(resource)
    notes = [str(note.get("text"))[:500] for note in resource.get("note", ())]
    words = [*categories, *notes, *instructions_of(steps), words_of(*resource.get("reasonCode", ()))]
    is_reported = resource.get("reportedBoolean") is True or "reportedReference" in resource
    is_marked = is_reported or not AT_HOME.isdisjoint(categories)
    return (is_marked and "inpatient" not in categories) or is_from_home(" | ".join(words))


def _sent(context: Context) -> Sent:
    resource = context.resource
    if reference := resource.get("medicationReference"):
        return Sent(referred(context, reference), included=included(context, [reference]))
    return _named(resource.get("medicationCodeableConcept"), context.codes)


@remembered_by_json
def _named(drug: Json | None, codes: Codebook) -> Sent:
    return Sent(codes.kept(concept(drug)))


@remembered_by_json
def _says_not_given(method: Json | None) -> bool:
    """Some systems call every entry of the drug chart completed, and say what was done in the dosage's method."""
    return any(NOT_GIVEN.match(coding.label or coding.code) for coding in concept(method))


def read_order(context: Context) -> None:
    """An order that is over ran until its planned end, or until it was last updated if that is sooner."""
    resource = context.resource
    status, authored = resource.get("status"), context.time("authoredOn")
    steps: list[Json] = resource.get("dosageInstruction", [])
    starts = [context.time("timing.repeat.boundsPeriod.start", within=step) for step in steps]
    ends = [context.end(context.time("timing.repeat.boundsPeriod.end", within=step)) for step in steps]
    over = status in OVER
    start, end = min(filter(None, starts), default=None), max(filter(None, ends)) if ends and ends[-1] else None
    if over and not start and not end:
        start = context.time("dispenseRequest.validityPeriod.start")
        end = context.end(context.time("dispenseRequest.validityPeriod.end"))
    changed_at = context.time("meta.lastUpdated")
    updated = changed_at if over else None
    not_an_order = bool(resource.get("doNotPerform")) or status == "draft" or resource.get("intent") in NOT_ORDERS
    not_an_order |= "discharge" in _categories(resource)
    fact = context.fact(start or authored, updated or authored, not_an_order)
    once = (end == fact["at"] and status != "cancelled") or (status == "completed" and not end and not updated)
    sent = _sent(context)
    how: Json = of_order(steps, sent) | {"from_home": not once and _is_from_home(resource, steps)}
    how["once"] = once or (how["once"] and not end and (not over or status == "completed"))
    if over and not how["once"]:
        end = min(filter(None, (end if status != "cancelled" else None, updated)), default=fact["at"])
    context.parsed.facts.append(
        Medication(**fact, **how, order=context.name, ends_at=end, changed_at=changed_at, over=over, sent=sent)
    )


def read_statement(context: Context) -> None:
    """A statement lists a medicine from home unless it says otherwise. One that ended at no known time is left out."""
    resource, sent = context.resource, _sent(context)
    status, asserted = resource.get("status"), context.time("dateAsserted")
    end = context.end(context.time("effectivePeriod.end"))
    if status == "on-hold":
        end = end or asserted or context.time("meta.lastUpdated")
    not_taken = status in ("not-taken", "intended") or (status in OVER and not end)
    categories = _categories(resource)
    start = context.time("effectivePeriod.start", "effectiveDateTime")
    fact = context.fact(start or asserted, asserted, not_taken or "discharge" in categories)
    how: Json = of_order(resource.get("dosage", []), sent) | {"from_home": "inpatient" not in categories}
    how["once"], how["changed_at"] = False, context.time("meta.lastUpdated")
    context.parsed.facts.append(Medication(**fact, **how, order=context.name, ends_at=end, sent=sent))


def read_dose(context: Context) -> None:
    resource = context.resource
    at = context.time("effectiveDateTime", "effectivePeriod.start")
    dosage, sent = resource.get("dosage") or {}, _sent(context)
    status = resource.get("status")
    not_given = _says_not_given(dosage.get("method")) or status == "not-done"
    is_infusion = status == "in-progress" or "rateQuantity" in dosage or "rateRatio" in dosage
    is_nothing = (dosage.get("dose") or {}).get("value") == 0 and not is_infusion
    fact = context.fact(at, withdrawn=not_given or is_nothing)
    order = context.reference(resource.get("request"))
    end = context.time("effectivePeriod.end")
    running = status == "in-progress" and not end and "effectivePeriod" in resource
    fact |= of_dose(dosage, sent)
    context.parsed.facts.append(
        Medication(**fact, status="given", order=order, ends_at=end, running=running, sent=sent)
    )
