"""Writes a stay as FHIR R4 resources, one to a message."""

from base64 import b64encode
from collections.abc import Iterator
from typing import Any

import orjson

from models.simulation import codes
from models.simulation.clock import rfc3339
from models.simulation.codes import Code
from models.simulation.stay import (
    Admission,
    BoneReport,
    Diagnosis,
    Discharge,
    Dose,
    Entry,
    FallReport,
    NewDiagnoses,
    Note,
    Order,
    Placement,
    Procedure,
    Result,
    Results,
    Stay,
    Stop,
    Transfer,
)

Json = dict[str, Any]

SIMULATED_TAG = {"system": "urn:fallwatch", "code": "simulated"}
SYSTEMS = {
    "I10": "http://hl7.org/fhir/sid/icd-10-cm",
    "I10P": "http://www.cms.gov/Medicare/Coding/ICD10",
    "WC": "http://www.whocc.no/atc",
    "LN": "http://loinc.org",
    "SCT": "http://snomed.info/sct",
    "CDCREC": "urn:oid:2.16.840.1.113883.6.238",
    "L": "urn:fallwatch:local",
}
_TERMINOLOGY = "http://terminology.hl7.org/CodeSystem/"


def fhir_messages(stay: Stay) -> Iterator[tuple[int, bytes]]:
    server = _Server(stay)
    for number, entry in enumerate(stay.entries, 1):
        for resource in server.resources(entry, f"{stay.visit}-{number}"):
            resource["meta"] |= {"lastUpdated": rfc3339(entry.known), "tag": [SIMULATED_TAG]}
            yield entry.known, orjson.dumps(resource)


class _Server:
    """Holds how far the stay has got, since each move is a new version of its Encounter."""

    def __init__(self, stay: Stay) -> None:
        self._stay = stay
        self._moves = 0
        self._patient_id = f"{stay.patient.hospital.name.lower()}-p{stay.patient.number}"
        self._encounter_id = f"e{stay.visit[1:]}"
        self._subject = {"reference": f"Patient/{self._patient_id}"}
        self._visit = {"reference": f"Encounter/{self._encounter_id}"}

    def resources(self, entry: Entry, identifier: str) -> list[Json]:
        match entry:
            case Results(results=results):
                return [self._observation(f"{identifier}-{n}", entry, each) for n, each in enumerate(results, 1)]
            case Note():
                return [self._document(identifier, entry)]
            case Order():
                return [self._request(entry, "active", version=1)]
            case Stop(order=order):
                return [self._request(order, "stopped", version=2)]
            case Dose():
                return [self._administration(identifier, entry)]
            case Admission(diagnoses=diagnoses):
                conditions = [self._condition(each, entry.known) for each in diagnoses]
                return [self._patient(), self._encounter(discharged=False), *conditions]
            case Transfer():
                self._moves += 1
                return [self._encounter(discharged=False)]
            case Discharge():
                return [self._encounter(discharged=True)]
            case NewDiagnoses(diagnoses=diagnoses):
                return [self._condition(each, entry.known) for each in diagnoses]
            case Procedure(code=code):
                done = {"status": "completed", "code": _concept(code), "performedDateTime": rfc3339(entry.at)}
                return [self._in_stay("Procedure", identifier) | done]
            case BoneReport():
                return [self._bone_report(identifier, entry)]
            case FallReport():
                return [self._adverse_event(f"INC-{identifier}", entry)]
        raise TypeError(f"No FHIR resource is defined for {type(entry).__name__}.")

    def _in_stay(self, kind: str, identifier: str, version: int = 1) -> Json:
        return _resource(kind, identifier, version) | {"subject": self._subject, "encounter": self._visit}

    def _patient(self) -> Json:
        patient = self._stay.patient
        family, given = patient.name
        race = [
            {"url": "ombCategory", "valueCoding": _concept(patient.race)["coding"][0]},
            {"url": "text", "valueString": patient.race.text},
        ]
        return _resource("Patient", self._patient_id, patient.earlier_stays + 1) | {
            "extension": [{"url": "http://hl7.org/fhir/us/core/StructureDefinition/us-core-race", "extension": race}],
            "identifier": [
                {"type": _term("v2-0203", "MR"), "system": patient.hospital.mrn_system, "value": patient.mrn}
            ],
            "name": [{"family": family, "given": [given]}],
            "gender": patient.sex,
            "birthDate": patient.born.isoformat(),
        }

    def _encounter(self, *, discharged: bool) -> Json:
        stay, hospital = self._stay, self._stay.patient.hospital.name
        hospitalization = {"admitSource": _term("admit-source", stay.source.name)}
        if discharged:
            hospitalization["dischargeDisposition"] = _term("discharge-disposition", "exp" if stay.died else "home")
        visit_system = f"https://{hospital.lower()}.example/visit"
        return _resource("Encounter", self._encounter_id, 1 + self._moves + discharged) | {
            "identifier": [{"type": _term("v2-0203", "VN"), "system": visit_system, "value": stay.visit}],
            "status": "finished" if discharged else "in-progress",
            "class": {"system": f"{_TERMINOLOGY}v3-ActCode", "code": "IMP"},
            "serviceType": {"coding": [{"system": SYSTEMS["L"], "code": stay.service.name}]},
            "subject": self._subject,
            "period": _period(stay.admit, stay.discharge, ended=discharged),
            "hospitalization": hospitalization,
            "location": [
                location
                for i, placement in enumerate(stay.placements[: self._moves + 1])
                for location in _locations(placement, ended=discharged or i < self._moves)
            ],
            "serviceProvider": {"display": hospital},
        }

    def _condition(self, diagnosis: Diagnosis, known: int) -> Json:
        onset = {} if diagnosis.at is None else {"onsetDateTime": rfc3339(diagnosis.at)}
        return self._in_stay("Condition", f"{self._stay.visit}-{diagnosis.code.code}") | {
            "category": [_term("v2-0052", diagnosis.kind)],
            "code": _concept(diagnosis.code),
            **onset,
            "recordedDate": rfc3339(known),
        }

    def _observation(self, identifier: str, entry: Entry, result: Result) -> Json:
        code, value, unit = result
        quantity = {"value": value, "unit": unit, "system": "http://unitsofmeasure.org", "code": unit}
        return self._in_stay("Observation", identifier) | {
            "status": "final",
            "code": _concept(code),
            "effectiveDateTime": rfc3339(entry.at),
            "issued": rfc3339(entry.known),
            **({"valueString": value} if isinstance(value, str) else {"valueQuantity": quantity}),
        }

    def _bone_report(self, identifier: str, report: BoneReport) -> Json:
        return self._in_stay("DiagnosticReport", identifier) | {
            "status": "final",
            "code": _concept(codes.BONE_REPORT),
            "effectiveDateTime": rfc3339(report.at),
            "issued": rfc3339(report.known),
            "presentedForm": [_attachment("\n".join(report.lines))],
        }

    def _document(self, identifier: str, note: Note) -> Json:
        return _resource("DocumentReference", identifier, 1) | {
            "status": "current",
            "docStatus": "final",
            "type": _concept(codes.PROGRESS_NOTE),
            "subject": self._subject,
            "date": rfc3339(note.at),
            "content": [{"attachment": _attachment(note.text)}],
            "context": {"encounter": [self._visit]},
        }

    def _request(self, order: Order, status: str, version: int) -> Json:
        return self._in_stay("MedicationRequest", self._stay.order_id(order), version) | {
            "status": status,
            "intent": "order",
            "medicationCodeableConcept": _concept(order.drug),
            "authoredOn": rfc3339(order.at),
        }

    def _administration(self, identifier: str, dose: Dose) -> Json:
        return _resource("MedicationAdministration", identifier, 1) | {
            "status": "completed",
            "medicationCodeableConcept": _concept(dose.order.drug),
            "subject": self._subject,
            "context": self._visit,
            "effectiveDateTime": rfc3339(dose.at),
            "request": {"reference": f"MedicationRequest/{self._stay.order_id(dose.order)}"},
        }

    def _adverse_event(self, incident: str, report: FallReport) -> Json:
        return self._in_stay("AdverseEvent", incident) | {
            "extension": [
                {"url": "urn:fallwatch:harm_level", "valueCode": report.harm},
                {"url": "urn:fallwatch:assisted", "valueBoolean": report.assisted},
            ],
            "identifier": {"value": incident},
            "actuality": "actual",
            "event": _concept(codes.FALL),
            "date": rfc3339(report.at),
            "recordedDate": rfc3339(report.known),
        }


def _resource(kind: str, identifier: str, version: int) -> Json:
    return {"resourceType": kind, "id": identifier, "meta": {"versionId": str(version)}}


def _concept(code: Code) -> Json:
    return {"coding": [{"system": SYSTEMS[code.system], "code": code.code, "display": code.text}]}


def _term(table: str, code: str) -> Json:
    return {"coding": [{"system": _TERMINOLOGY + table, "code": code}]}


def _attachment(text: str) -> Json:
    return {"contentType": "text/plain", "data": b64encode(text.encode()).decode()}


def _period(start: int, end: int, *, ended: bool) -> Json:
    return {"start": rfc3339(start), "end": rfc3339(end)} if ended else {"start": rfc3339(start)}


def _locations(placement: Placement, *, ended: bool) -> list[Json]:
    period = _period(placement.start, placement.end, ended=ended)
    return [
        {
            "location": {"display": name},
            "status": "completed" if ended else "active",
            "physicalType": _term("location-physical-type", kind),
            "period": period,
        }
        for kind, name in (("wa", placement.ward), ("ro", placement.room), ("bd", placement.bed))
    ]
