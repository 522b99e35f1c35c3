"""Calls the real advisor as an EHR would, about patients whom the real engine has scored."""

import json
from types import SimpleNamespace

from models.bundle import Bundle
from schemas.read.documents import text_digest
from schemas.records.events import Finding, Mention, Note
from schemas.settings.site import Site
from streams.engine.packing import pack_state
from streams.engine.state import Facts
from streams.services.board.audit import Audit
from streams.services.cds.advisor import Advisor
from streams.services.cds.calls import read_call
from streams.services.cds.mirror import Mirror
from tests import resources
from tests.messages import Patient, Scored

ISSUER, MRN = "https://ehr.example", "https://ehr.example/mrn"
SETTINGS = {
    "url": "https://cds.example/falls",
    "board_url": "https://board.example",
    "clients": [{"issuer": ISSUER, "keys_file": "keys.json"}],
}
OLD, YOUNG = Patient(), Patient("700202", born="19700101", visit="V2")


def site_with(**settings):
    return Site(**{"identity": {"aliases": {MRN: "ELM"}}, "cds": SETTINGS} | settings)


def number(value, **fields):
    return {"type": resources.coded("MR"), "system": MRN, "value": value, **fields}


def sent(patient, **fields):
    """The Patient that the EHR prefetches."""
    born = f"{patient.born[:4]}-{patient.born[4:6]}-{patient.born[6:]}"
    return {"resourceType": "Patient", "id": "e1", "identifier": [number(patient.mrn)], "birthDate": born} | fields


def draft(what, name="d1", **dosage):
    """`what` is a drug's name, or the fields that name it."""
    drug = {"medicationCodeableConcept": {"text": what}} if isinstance(what, str) else what
    steps = {"dosageInstruction": [dosage]} if dosage else {}
    return {"resourceType": "MedicationRequest", "id": name, "status": "draft", "intent": "order"} | drug | steps


def call(patient, *drafts, encounter=None, **context):
    """The hook follows from the drafts and `selections`. With no patient nothing is prefetched."""
    patient = sent(patient) if isinstance(patient, Patient) else patient
    hook = "order-select" if "selections" in context else "order-sign" if drafts else "patient-view"
    orders = {"draftOrders": {"resourceType": "Bundle", "entry": [{"resource": one} for one in drafts]}}
    return {
        "hook": hook,
        "hookInstance": "d1577c69-dfbe-44ad-ba6d-3e05e953b2ea",
        "context": {"userId": "Practitioner/7", "patientId": "e1"} | (orders if drafts else {}) | context,
        "prefetch": {name: one for name, one in (("patient", patient), ("encounter", encounter)) if one},
    }


def changelog(states):
    return [SimpleNamespace(key=key.encode(), value=state and pack_state(state)) for key, state in states.items()]


class Ehr:
    """It is `hours` after the start. `noted` has a patient, a time and the words in which a fall was found."""

    def __init__(self, folder, *messages, hours=4, site=None, bundle=None, noted=None):
        self.site, self.now, self.trouble = site or site_with(), OLD.time(hours), ""
        self.scored = Scored(*messages, until=self.now, site=self.site, bundle=bundle, notes=False)
        if noted:
            self._note(*noted)
        self.mirror, self.audit_file = Mirror(), folder / "audit.jsonl"
        self.mirror.take(changelog(self.scored.states))
        self.notes_trouble = ""
        follower = SimpleNamespace(
            mirror=self.mirror, trouble=lambda: self.trouble, notes_trouble=lambda: self.notes_trouble
        )
        self.advisor = Advisor(self.site, bundle or Bundle(), follower, Audit(self.audit_file), lambda: self.now)

    def _note(self, patient, hours, words):
        at = patient.time(hours)
        shared = {"patient": patient.key, "at": at, "known_at": at, "stay": patient.visit, "digest": text_digest(words)}
        finding = Finding(
            **shared,
            id="N1#1",
            note="N1",
            model="test",
            mentions=(Mention(words, 0.99, True, head_strike="head" in words),),
        )
        self.scored.replay._apply([Facts(patient.key, at, [finding, Note(**shared, id="N1")])])
        self.scored.replay._tick(self.now)

    def answer(self, body):
        return self.advisor.answer(read_call(json.dumps(body).encode(), body["hook"]), ISSUER)

    def cards(self, *about, **context):
        return self.answer(call(*about, **context))

    def topics(self, *about, **context):
        return [card["source"]["topic"]["code"] for card in self.cards(*about, **context)]

    def audited(self):
        return [json.loads(line) for line in self.audit_file.read_text().splitlines()]
