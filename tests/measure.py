"""FHIR resources for CMS1017, and its command run in this process."""

import json

from typer.testing import CliRunner

from streams.cli import app
from streams.offline.cms1017.value_sets import NEEDED

ICD, SCT = "http://hl7.org/fhir/sid/icd-10-cm", "http://snomed.info/sct"
POA = "https://www.cms.gov/Medicare/Medicare-Fee-for-Service-Payment/HospitalAcqCond/Coding"
INPATIENT, EMERGENCY, OBSERVATION = "32485007", "4525004", "448951000124107"
FALL, HIP, CUT = "W19.XXXA", "S72.001A", "S01.00XA"
MEMBERS = {
    "falls": (ICD, [FALL]),
    "major": (ICD, [HIP]),
    "moderate": (ICD, [CUT]),
    "on_admission": (POA, "YW"),
    "not_on_admission": (POA, "NU"),
    "inpatient": (SCT, [INPATIENT]),
    "emergency": (SCT, [EMERGENCY]),
    "observation": (SCT, [OBSERVATION]),
}
OF_ANN = {"subject": {"reference": "Patient/ann"}}


def value_set(name, codes=None, **expansion):
    system, usual = MEMBERS[name]
    contains = [{"system": system, "code": code} for code in (usual if codes is None else codes)]
    url = f"http://cts.nlm.nih.gov/fhir/ValueSet/{NEEDED[name].oid}"
    return {"resourceType": "ValueSet", "url": url, "expansion": {"contains": contains, **expansion}}


def bundle(resources, kind="collection"):
    return {"resourceType": "Bundle", "type": kind, "entry": [{"resource": one} for one in resources]}


def coded(code, system=ICD):
    return {"coding": [{"system": system, "code": code}]}


def patient(born="1950-01-01"):
    return {"resourceType": "Patient", "id": "ann", "birthDate": born}


def encounter(start="2026-03-02T10:00:00Z", end="2026-03-05T13:00:00Z", kind=INPATIENT, name="", **more):
    period = {"start": start, "end": end}
    own = {"id": name or kind, "status": "finished", "type": [coded(kind, SCT)], "period": period}
    return {"resourceType": "Encounter", **own, **OF_ANN, **more}


def event(**times):
    return {"resourceType": "AdverseEvent", "id": "event", "event": coded(FALL), **OF_ANN, **times}


def condition(code, **more):
    return {"resourceType": "Condition", "id": code, "code": coded(code), **OF_ANN, **more}


def claim(*diagnoses, points_to=None, of=INPATIENT, **more):
    """Each diagnosis is a code or a reference, and its flag."""
    listed = [
        {"sequence": n}
        | ({"diagnosisReference": {"reference": code}} if "/" in code else {"diagnosisCodeableConcept": coded(code)})
        | ({"onAdmission": coded(flag, POA)} if flag else {})
        for n, (code, flag) in enumerate(diagnoses, 1)
    ]
    sequences = points_to or [one["sequence"] for one in listed]
    item = {"encounter": [{"reference": f"Encounter/{of}"}], "diagnosisSequence": sequences}
    own = {"id": "claim", "status": "active", "use": "claim", "patient": OF_ANN["subject"]}
    return {"resourceType": "Claim", **own, "diagnosis": listed, "item": [item], **more}


def write(file, *documents):
    file.parent.mkdir(exist_ok=True)
    file.write_text("\n".join(map(json.dumps, documents)))
    return file


def run(*words):
    return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
