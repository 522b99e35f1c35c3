"""Calls Fallwatch's CDS Hooks service as an EHR would, for a trial. It needs only `pip install pyjwt cryptography`.

python cds_client.py keys
python cds_client.py http://127.0.0.1:8490
python cds_client.py http://127.0.0.1:8490 patient-view 700101
python cds_client.py http://127.0.0.1:8490 order-sign 700101 'zolpidem 5 mg tablet'
"""

import json
import sys
import time
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen
from uuid import uuid4

import jwt
from cryptography.hazmat.primitives.asymmetric import ec

ISSUER = "https://ehr.example.org"
RECORD_NUMBERS = "https://ehr.example.org/mrn"
PRIVATE, PUBLIC = Path("trial-private-key.json"), Path("trial-keys.json")
KID = "trial"


def make_keys():
    key = ec.generate_private_key(ec.SECP384R1())
    PRIVATE.touch(mode=0o600)
    PRIVATE.write_text(jwt.algorithms.ECAlgorithm.to_jwk(key))
    public = jwt.algorithms.ECAlgorithm.to_jwk(key.public_key(), as_dict=True)
    PUBLIC.write_text(json.dumps({"keys": [public | {"kid": KID}]}))


def token(url):
    """Each call needs a new one, which names the very address that is called."""
    now = int(time.time())
    claims = {"iss": ISSUER, "aud": url, "iat": now, "exp": now + 300, "jti": str(uuid4())}
    return jwt.encode(claims, jwt.PyJWK.from_json(PRIVATE.read_text()), "ES384", {"kid": KID})


def hook_call(hook, record_number, *drugs):
    """The patient's FHIR id means nothing to an HL7 feed. The record number in the prefetch finds the chart."""
    number = {"type": {"coding": [{"code": "MR"}]}, "system": RECORD_NUMBERS, "value": record_number}
    context = {"userId": "Practitioner/trial", "patientId": "e1x7"}
    if hook != "patient-view":
        draft = {"resourceType": "MedicationRequest", "status": "draft", "intent": "order"}
        orders = [draft | {"id": f"d{n}", "medicationCodeableConcept": {"text": drug}} for n, drug in enumerate(drugs)]
        context["draftOrders"] = {"resourceType": "Bundle", "entry": [{"resource": order} for order in orders]}
        if hook == "order-select":
            context["selections"] = [f"MedicationRequest/{orders[-1]['id']}"]
    patient = {"resourceType": "Patient", "id": context["patientId"], "identifier": [number]}
    return {"hook": hook, "hookInstance": str(uuid4()), "context": context, "prefetch": {"patient": patient}}


def call(base, *words):
    url = f"{base}/cds-services" + (f"/fallwatch-{words[0]}" if words else "")
    body = json.dumps(hook_call(*words)).encode() if words else None
    headers = {"Authorization": f"Bearer {token(url)}", "Content-Type": "application/json"}
    try:
        with urlopen(Request(url, body, headers), timeout=10) as response:
            print(json.dumps(json.load(response), indent=2))
    except HTTPError as error:
        sys.exit(f"{error.code}: {error.read().decode()}")
    except OSError as error:
        sys.exit(f"{base} does not answer: {error}")


if __name__ == "__main__":
    if sys.argv[1:] == ["keys"]:
        make_keys()
    elif len(sys.argv) in (1, 3):
        sys.exit(__doc__)
    else:
        call(*sys.argv[1:])
