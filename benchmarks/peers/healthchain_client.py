"""Makes CDS Hooks calls with HealthChain's models, and reads the answers with them. It runs in its own environment.

Each line of standard input has a `url`, a `token` and perhaps a `body`. HealthChain's sandbox client cannot send a
token, so the calls go by the HTTP library that it uses.
"""

import json
import sys

import httpx
from healthchain.models.hooks import OrderSelectContext, OrderSignContext, PatientViewContext
from healthchain.models.requests.cdsrequest import CDSRequest
from healthchain.models.responses.cdsdiscovery import CDSServiceInformation
from healthchain.models.responses.cdsresponse import CDSResponse

CONTEXTS = {"patient-view": PatientViewContext, "order-select": OrderSelectContext, "order-sign": OrderSignContext}

with httpx.Client(trust_env=False) as http:
    for line in map(json.loads, sys.stdin):
        headers = {"Authorization": f"Bearer {line['token']}"}
        if body := line.get("body"):
            request = CDSRequest(**body | {"context": CONTEXTS[body["hook"]](**body["context"])})
            sent = request.model_dump(exclude_none=True, serialize_as_any=True)
            response, model = http.post(line["url"], json=sent, headers=headers), CDSResponse
        else:
            response, model = http.get(line["url"], headers=headers), CDSServiceInformation
        answer = response.raise_for_status().json()
        # The models pass over fields that they do not know, so what they kept must be all that was sent.
        assert model.model_validate(answer).model_dump(mode="json", exclude_unset=True) == answer, answer
        print(json.dumps(answer))
