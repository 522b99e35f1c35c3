"""Writes a result as FHIR R4: a RiskAssessment, an Observation, and the stay's Flag."""

import re
from datetime import datetime, timedelta

from schemas.read.fhir.context import SIMULATED_TAG, Json
from schemas.records.outputs import digest
from schemas.settings.deliver import LABELS
from schemas.settings.site import Site
from schemas.write.charted import Charted

TERMS = "http://terminology.hl7.org/CodeSystem"
SNOMED = "http://snomed.info/sct"
FALL, AT_RISK_FOR_FALLS = "1912002", "129839007"
URI = re.compile(r"(https?|urn):\S+")
SIMULATED = {
    "security": [{"system": f"{TERMS}/v3-ActReason", "code": "HTEST"}],
    "tag": [SIMULATED_TAG],
}


def risk_assessment(result: Charted, site: Site) -> Json:
    """HL7's code system has no code for an unknown risk."""
    likelihood = [] if result.band == "unknown" else [{"system": f"{TERMS}/risk-probability", "code": result.band}]
    prediction = {
        "outcome": concept(SNOMED, FALL, "Fall"),
        "probabilityDecimal": result.percent_24h,
        "qualitativeRisk": _band(result, *likelihood),
        "whenPeriod": period(result.as_of, result.as_of + timedelta(hours=24)),
        "rationale": result.reasons,
    }
    return resource(
        "RiskAssessment",
        result.id,
        result,
        site,
        status="final",
        method={"text": result.method},
        code=_own("band", site),
        occurrenceDateTime=result.as_of,
        basis=[{"display": factor} for factor in result.factors],
        prediction=[present(prediction)],
        mitigation=" ".join(result.actions),
    )


def observation(result: Charted, site: Site) -> Json:
    percent = {"value": result.percent_24h, "unit": "%", "system": "http://unitsofmeasure.org", "code": "%"}
    return resource(
        "Observation",
        result.id,
        result,
        site,
        status="final",
        code=_own("band", site),
        effectiveDateTime=result.as_of,
        valueCodeableConcept=_band(result),
        method={"text": result.method},
        note=[{"text": result.reasons}],
        component=[] if result.percent_24h is None else [{"code": _own("risk", site), "valueQuantity": percent}],
    )


def flag(result: Charted, site: Site, start: datetime, end: datetime | None) -> Json:
    """A stay has one Flag, whose id never changes."""
    return resource(
        "Flag",
        digest([result.authority, result.identifier, result.stay]),
        result,
        site,
        status="inactive" if end else "active",
        category=[concept(f"{TERMS}/flag-category", "safety", "Safety")],
        code=concept(SNOMED, AT_RISK_FOR_FALLS, result._replace(band="high").band_words),
        period=period(start, end and max(start, end)),
    )


def resource(kind: str, name: str, result: Charted, site: Site, **elements: object) -> Json:
    start = {
        "resourceType": kind,
        "id": name,
        "meta": SIMULATED if result.simulated else None,
        "identifier": [{"system": "urn:fallwatch:id", "value": name}],
        "subject": {"type": "Patient", "identifier": _record_number(result, site)},
        "encounter": _encounter(result.visit),
    }
    return present(start | elements)


def _record_number(result: Charted, site: Site) -> Json:
    """The site file's aliases give the identifier system that goes with an HL7 authority."""
    aliases = (alias for alias, authority in site.identity.aliases.items() if authority == result.authority)
    system = next(filter(URI.fullmatch, (result.authority, *aliases)), None)
    issuer = {"system": system} if system else {"assigner": {"display": result.authority}}
    return issuer | {"value": result.identifier.rjust(site.deliver.identifier_digits, "0")}


def _encounter(stay: str) -> Json | None:
    if stay.startswith("Encounter/"):
        return {"reference": stay}
    return {"type": "Encounter", "identifier": {"value": stay}} if stay else None


def _band(result: Charted, *others: Json) -> Json:
    return {"coding": [{"system": "urn:fallwatch:band", "code": result.band}, *others], "text": result.band_words}


def _own(name: str, site: Site) -> Json:
    return concept(site.deliver.codes.fhir_system, getattr(site.deliver.codes, name), LABELS[name])


def concept(system: str, code: str, text: str) -> Json:
    return {"coding": [{"system": system, "code": code}], "text": text}


def period(start: datetime, end: datetime | None) -> Json:
    return present({"start": start, "end": end})


def present(elements: Json) -> Json:
    """FHIR allows no null, empty string or empty array."""
    return {name: value for name, value in elements.items() if value not in (None, "", [])}
