"""One FHIR resource or Bundle in, its facts out."""

from collections.abc import Callable

from schemas.codes.codebook import Codebook
from schemas.fhir import clinical, notes, results, stays
from schemas.fhir.context import Context, Json, short
from schemas.limits import NESTING
from schemas.parsed import Parsed, Unreadable
from schemas.site import Site

READERS: dict[str, Callable[[Context], None]] = {
    "Patient": stays.read_patient,
    "Encounter": stays.read_encounter,
    "Condition": clinical.read_condition,
    "Procedure": clinical.read_procedure,
    "MedicationRequest": clinical.read_order,
    "MedicationAdministration": clinical.read_dose,
    "AdverseEvent": clinical.read_adverse_event,
    "Observation": results.read_observation,
    "QuestionnaireResponse": results.read_questionnaire,
    "DocumentReference": notes.read_document,
    "DiagnosticReport": notes.read_report,
}
WRONG_SHAPE = (AttributeError, KeyError, TypeError)


def read_fhir(document: Json, site: Site, codes: Codebook, parsed: Parsed) -> None:
    """A resource that cannot be read makes its Bundle a dead letter, and the other resources still count."""
    try:
        entries = _entries(document, "", 0)
        parsed.kind = _kind(document)
    except WRONG_SHAPE:
        raise Unreadable(
            "bad_resource", "resourceType or Bundle.entry does not have the shape that FHIR R4 gives it"
        ) from None
    bundled = {url: resource for url, resource in entries if url}
    bundled |= {f"{resource['resourceType']}/{resource['id']}": resource for _, resource in entries if "id" in resource}
    if len(entries) > 1:
        _fill_subjects([resource for _, resource in entries])
    for n, (url, resource) in enumerate(entries, 1):
        kind, before = _kind(resource), len(parsed.facts)
        if kind not in READERS:
            parsed.skipped.append(kind)
            continue
        try:
            READERS[kind](Context(resource, url, bundled, site, codes, parsed))
            if not all(fact.patient for fact in parsed.facts[before:]):
                raise Unreadable("no_patient_id", f"{kind}.subject names no patient")
        except (Unreadable, *WRONG_SHAPE) as error:
            del parsed.facts[before:]
            if not isinstance(error, Unreadable):
                error = Unreadable("bad_resource", f"an element of {kind} does not have the type that FHIR R4 gives it")
            parsed.faults.append(
                Unreadable(error.code, f"resource {n}: {error}") if resource is not document else error
            )


def _fill_subjects(resources: list[Json]) -> None:
    """Converters leave out the subject in a Bundle made from one HL7 v2 message, which is about its one patient."""
    patients = [resource for resource in resources if resource["resourceType"] == "Patient"]
    is_message = any(resource["resourceType"] == "MessageHeader" for resource in resources)
    if is_message and len(patients) == 1 and "id" in patients[0]:
        for resource in resources:
            resource.setdefault("subject", {"reference": f"Patient/{patients[0]['id']}"})


def _kind(resource: Json) -> str:
    kind: str = resource["resourceType"]
    return kind if kind.isalpha() and len(kind) < 40 else "unknown resource"


def _entries(resource: Json, url: str, depth: int) -> list[tuple[str, Json]]:
    if _kind(resource) != "Bundle":
        return [(url, resource)]
    if depth == NESTING:
        raise Unreadable("too_deep", f"Bundles are nested more than {NESTING} deep")
    return [
        found
        for entry in resource.get("entry", ())
        if entry.get("resource")
        for found in _entries(entry["resource"], short(entry.get("fullUrl")), depth + 1)
    ]
