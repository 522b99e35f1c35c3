"""Finds the chart of the patient whom a call is about. It never guesses: whatever disagrees is a doubt."""

from typing import NamedTuple

from schemas.meaning.meanings import Meanings
from schemas.read.fhir.context import Context, Json, codes_of, concept, short
from schemas.read.fhir.reader import WRONG_SHAPE
from schemas.read.parsed import Parsed, Unreadable
from schemas.read.times import LAST_PLACEHOLDER_BIRTH
from schemas.records.keys import PROVISIONAL, is_provisional
from streams.engine.merging import awaited_keys, holds
from streams.engine.state import PatientState
from streams.services.cds.calls import Call, Refusal
from streams.services.cds.mirror import Mirror

NOT_UNDER_WAY = ("planned", "finished", "cancelled", "entered-in-error")
MERGING = "This patient's records are being merged, or Fallwatch has not been told of a merge."
UNREADABLE = "The EHR's details of this patient could not be read."


class Found(NamedTuple):
    """With neither a state nor a doubt, Fallwatch has never heard of the patient."""

    state: PatientState | None = None
    doubt: str = ""


def find_patient(call: Call, mirror: Mirror, meanings: Meanings) -> Found:
    """A FHIR feed has linked the EHR's id to a chart. With an HL7 feed only the prefetched record number can."""
    name, sent = call.context.patient_id.removeprefix("Patient/"), call.prefetched("patient", "Patient")
    if sent and sent.get("id", name) != name:
        return Found(doubt="The EHR sent the details of a different patient.")
    url = f"{call.fhir_server.rstrip('/')}/Patient/{name}" if call.fhir_server else ""
    try:
        resource = {"resourceType": "Patient", "id": name}
        context = Context(resource, url, {}, meanings.site, meanings.codebook(), Parsed())
        found = _match(sent or {}, context, mirror)
    except (Unreadable, *WRONG_SHAPE):
        return Found(doubt=UNREADABLE)
    if not sent and found == Found() and (call.prefetch or {}).get("patient", "absent") is not None:
        raise Refusal(412, "Prefetch `patient`, since its record number is what finds the chart.")
    return found


def _match(sent: Json, context: Context, mirror: Mirror) -> Found:
    identifiers = sent.get("identifier") or []
    keys = context.keys(identifiers) or context.keys(_aliased(identifiers, context))
    charts = _charts([*keys, PROVISIONAL + context.name], mirror)
    former = [key for one in identifiers if one.get("use") == "old" for key in context.keys([one | {"use": None}])]
    if any(state.in_bed and key not in charts for key, state in _charts(former, mirror).items()):
        return Found(doubt=MERGING)
    if len(charts) > 1:
        return Found(doubt="This patient's identifiers belong to more than one of Fallwatch's charts.")
    if not charts:
        return Found()
    [state] = charts.values()
    doubt = _doubt_about(state, sent, keys)
    return Found(doubt=doubt) if doubt else Found(state)


def _aliased(identifiers: list[Json], context: Context) -> list[Json]:
    """An EHR may type its record number in its own words. The site's alias for the system then says what it is."""
    aliased = (one for one in identifiers if one.get("system") in context.site.identity.aliases)
    return [one | {"type": None} for one in aliased if not any(codes_of(one.get("type")))]


def _charts(keys: list[str], mirror: Mirror) -> dict[str, PatientState]:
    """A chart that has yet to be linked to a record number is not scored, and is left out."""
    states = filter(None, map(mirror.state, keys))
    return {state.key: state for state in states if state.home or not is_provisional(state.key)}


def _doubt_about(state: PatientState, sent: Json, keys: list[str]) -> str:
    is_retired = any(link.get("type") == "replaced-by" for link in sent.get("link") or ())
    if state.home or awaited_keys(state) or (is_retired and state.record.patient in keys):
        return MERGING
    if state.shared_until:
        return "This record number has been used for several people."
    own, theirs = state.record.person.birth_date, short(sent.get("birthDate"))[:10]
    is_comparable = bool(own) and theirs > LAST_PLACEHOLDER_BIRTH
    if is_comparable and not (own.startswith(theirs) or theirs.startswith(own)):
        return "The date of birth in the EHR is not the one that Fallwatch has under this patient's identifier."
    if keys and not is_comparable and not any(holds(state, key) for key in keys):
        return "The record number in the EHR is not the one that Fallwatch has for this patient."
    return ""


def is_in_hospital(call: Call, meanings: Meanings) -> bool | None:
    """Return whether the EHR's encounter is one that Fallwatch should be watching, or None if it does not say."""
    if not (encounter := call.prefetched("encounter", "Encounter")):
        return None
    if encounter.get("status") in NOT_UNDER_WAY:
        return False
    try:
        setting = meanings.codebook().setting(concept({"coding": [encounter["class"]]}))
    except (Unreadable, *WRONG_SHAPE):
        return None
    return setting != "outpatient" if setting else None
