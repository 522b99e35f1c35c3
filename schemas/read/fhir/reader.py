"""One FHIR resource or Bundle in, its facts out."""

import re
from collections.abc import Callable

from schemas.limits import NESTING
from schemas.meaning.codebook import Codebook
from schemas.read.fhir import clinical, coding, drugs, notes, results, shared, stays
from schemas.read.fhir.context import Context, Json, short
from schemas.read.parsed import Parsed, Unreadable
from schemas.records.outputs import digest
from schemas.settings.site import Site

READERS: dict[str, Callable[[Context], None]] = {
    "Patient": stays.read_patient,
    "Encounter": stays.read_encounter,
    "Condition": clinical.read_condition,
    "Claim": coding.read_claim,
    "Procedure": clinical.read_procedure,
    "MedicationRequest": drugs.read_order,
    "MedicationStatement": drugs.read_statement,
    "MedicationAdministration": drugs.read_dose,
    "AdverseEvent": clinical.read_adverse_event,
    "Observation": results.read_observation,
    "QuestionnaireResponse": results.read_questionnaire,
    "DocumentReference": notes.read_document,
    "DiagnosticReport": notes.read_report,
    "Medication": shared.read_medication,
    "Location": shared.read_location,
    "Binary": notes.read_binary,
}
GIVEN_ID = "given id"
"""Where a resource keeps an id that counts only inside its Bundle."""
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
NOTIFICATIONS = ("history", "subscription-notification")
NO_CONTENT = (
    "a notification names resources and does not hold them, and nothing is fetched: set the Subscription's payload "
    "content to full-resource"
)
WRONG_SHAPE = (AttributeError, KeyError, TypeError)


def read_fhir(document: Json, site: Site, codes: Codebook, parsed: Parsed) -> None:
    """A resource that cannot be read makes its Bundle a dead letter, and the other resources still count."""
    deletions: list[Json] = []
    try:
        kind = _kind(document)
        entries = _entries(document, "", 0, deletions, parsed) if kind == "Bundle" else []
        parsed.kind = kind
    except WRONG_SHAPE:
        raise Unreadable(
            "bad_resource", "resourceType or Bundle.entry does not have the shape that FHIR R4 gives it"
        ) from None
    if kind != "Bundle":
        _read(document, "", _names_of(document), site, codes, parsed)
        return
    # A history lists the newest version first, and any other Bundle is taken to list it last.
    entries = entries[::-1] if document.get("type") == "history" else entries
    bundled = {url: resource for url, resource in entries if url}
    for _, resource in entries:
        bundled |= _names_of(resource)
    if len(entries) > 1:
        _fill_subjects([resource for _, resource in entries])
    attached = _attached(entries, bundled) if len(entries) > 1 else set()
    for n, (url, resource) in enumerate(entries, 1):
        if resource["resourceType"] != "Binary" or id(resource) not in attached:
            _read(resource, url, bundled, site, codes, parsed, f"resource {n}: ")
    for entry in deletions:
        shared.read_deletion(entry, bundled, site, codes, parsed)


def _names_of(resource: Json) -> dict[str, Json]:
    names = {}
    for own in (resource.get("id"), resource.get(GIVEN_ID)):
        if own:
            names[f"{resource['resourceType']}/{own}"] = resource
    return names


def _read(
    resource: Json, url: str, bundled: dict[str, Json], site: Site, codes: Codebook, parsed: Parsed, place: str = ""
) -> None:
    kind, before = resource["resourceType"], len(parsed.facts)
    if kind not in READERS:
        parsed.skipped.append(_kind(resource))
        return
    try:
        READERS[kind](Context(resource, url, bundled, site, codes, parsed))
        for fact in parsed.facts[before:]:
            if not fact.patient:
                raise Unreadable("no_patient_id", f"{kind}.subject names no patient")
    except (Unreadable, *WRONG_SHAPE) as error:
        del parsed.facts[before:]
        if not isinstance(error, Unreadable):
            error = Unreadable("bad_resource", f"an element of {kind} does not have the type that FHIR R4 gives it")
        parsed.faults.append(Unreadable(error.code, f"{place}{error}"))


def _attached(entries: list[tuple[str, Json]], bundled: dict[str, Json]) -> set[int]:
    """The Binaries that a document in the same Bundle holds, and that are read as part of it."""
    if not any(resource["resourceType"] == "Binary" for _, resource in entries):
        return set()
    documents = [resource for _, resource in entries if resource["resourceType"] == "DocumentReference"]
    try:
        links = [content["attachment"]["url"] for one in documents for content in one["content"]]
        return {id(bundled.get(link)) for link in links}
    except WRONG_SHAPE:
        return set()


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


def _entries(resource: Json, url: str, depth: int, deletions: list[Json], parsed: Parsed) -> list[tuple[str, Json]]:
    if _kind(resource) != "Bundle":
        return [(url, resource)]
    if depth == NESTING:
        raise Unreadable("too_deep", f"Bundles are nested more than {NESTING} deep")
    found = []
    for entry in resource.get("entry", ()):
        method, inner = (entry.get("request") or {}).get("method"), entry.get("resource")
        if method == "DELETE":
            deletions.append(entry)
        elif inner:
            if method == "POST" and resource.get("type") in ("transaction", "batch"):
                _give_id(inner, entry)
            found += _entries(inner, short(entry.get("fullUrl")), depth + 1, deletions, parsed)
        elif resource.get("type") in NOTIFICATIONS and NO_CONTENT not in parsed.warnings:
            parsed.warnings.append(NO_CONTENT)
    if len(found) == 1 and _is_event(found[0][1]) and not deletions and NO_CONTENT not in parsed.warnings:
        parsed.warnings.append(NO_CONTENT)
    return found


def _is_event(resource: Json) -> bool:
    """Whether it is the status that opens a notification of events, in R4's backport or in R4B."""
    kinds = [one.get("valueCode") for one in resource.get("parameter", ()) if one.get("name") == "type"]
    return "event-notification" in (*kinds, resource.get("type"))


def _give_id(resource: Json, entry: Json) -> None:
    """A server ignores the id of a resource that it creates (R4, 3.1.0.8), so senders reuse one freely."""
    if "id" in resource and not UUID.fullmatch(short(resource["id"])):
        is_visit = resource["resourceType"] == "Encounter" and resource.get("identifier")
        resource["id"], resource[GIVEN_ID] = digest(resource["identifier"] if is_visit else entry), resource["id"]
