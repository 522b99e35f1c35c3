"""One patient's inputs, scores, alerts and timeline at one moment."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from models.bundle import Bundle
from models.features.view import view_at
from models.patient.drugs import Drug
from models.patient.emergency import lapsed
from models.patient.falls import PatientFall
from models.patient.record import Record
from models.patient.stays import LEAD_IN, Stay
from schemas.errors import UserError
from schemas.records.events import END_OF_TIME, UNDATED, AnyFact, Reassignment
from schemas.records.keys import is_provisional
from schemas.records.outputs import Alert, Risk
from schemas.settings.site import Site
from streams.engine.state import PatientState
from streams.offline.explain.history import History
from streams.offline.explain.timeline import Happening, dated, timeline_of
from streams.offline.replay import Replay


class PatientNotFound(UserError):
    pass


class Measured(Struct):
    value: float
    at: datetime | None


class KnownInputs(Struct):
    age: int | None
    sex: str | None
    service: str | None
    source: str | None
    falls: int
    earlier_falls: int
    measures: dict[str, Measured]
    diagnoses: dict[str, tuple[str, ...]]
    """Each code is listed with its groups."""
    drugs: dict[str, Drug]
    as_needed: tuple[str, ...]
    procedures: list[str]


class Explanation(Struct):
    patient: str
    name: str | None
    other_ids: list[str]
    as_of: datetime | None
    stay: Stay | None
    risk: Risk | None
    """This is the stay's last record that has scores. Once the stay has ended, that is from before its end."""
    inputs: KnownInputs
    alerts: list[Alert]
    falls: list[PatientFall]
    timeline: list[Happening]


def explanation_of(history: History, site: Site, bundle: Bundle, until: datetime | None, notes: bool) -> Explanation:
    replay = Replay(site, bundle, notes=notes)
    outputs = [output for batch in replay.run(history.messages, until) for output in batch]
    state = _state(history.keys, replay.engine.states)
    record, keys = state.record, {state.key, *state.absorbed}
    own = [output for output in outputs if getattr(output, "patient", None) in keys]
    stay = lapsed(record.chart, record.stay, replay.clock)
    risks = [risk for risk in own if isinstance(risk, Risk) and stay and risk.stay == stay.id and risk.mapping]
    return Explanation(
        patient=record.patient,
        name=record.person.name or None,
        other_ids=sorted(key for key in keys - {record.patient} if not is_provisional(key)),
        as_of=dated(replay.clock),
        stay=stay,
        risk=risks[-1] if risks and stay and stay.status != "cancelled" else None,
        inputs=_inputs(record, stay, replay.clock, site),
        alerts=[held.raised for held in state.published.alerts.values()],
        falls=record.falls,
        timeline=timeline_of(_own_facts(history, keys), own),
    )


def _state(keys: list[str], states: dict[str, PatientState]) -> PatientState:
    found = {}
    for key in filter(states.__contains__, keys):
        while states[key].home:
            key = states[key].home
        found[key] = states[key]
    if not found:
        raise PatientNotFound(
            "No message that was known by then names that patient. Give the record number as the feed has it, with "
            "any leading zeros, alone or as 'AUTHORITY|NUMBER'. `fallwatch profile` lists the authorities."
        )
    if len(found) > 1:
        authorities = ", ".join(sorted(repr(key.partition("|")[0]) for key in keys))
        raise PatientNotFound(f"Several patients have that number, under {authorities}: give it as 'AUTHORITY|NUMBER'.")
    return found.popitem()[1]


def _own_facts(history: History, keys: set[str]) -> Iterator[AnyFact]:
    """A stay that was moved to another patient takes its facts with it."""
    facts = [fact for message in history.messages for fact in message.parsed.facts]
    moves = sorted((f for f in facts if isinstance(f, Reassignment) and not f.withdrawn), key=lambda f: f.known_at)
    owners = {move.id: move.to for move in moves}
    return (fact for fact in facts if owners.get(fact.stay, fact.patient) in keys and fact.arrived >= 0)


def _inputs(record: Record, stay: Stay | None, now: datetime, site: Site) -> KnownInputs:
    """For a patient with no stay, all that is on the chart is taken as one."""
    if stay is None:
        stay = Stay("", admitted_at=UNDATED + LEAD_IN)
    inputs = view_at(record, stay, min(now, stay.discharged_at or END_OF_TIME), site).inputs
    return KnownInputs(
        age=inputs.age,
        sex=inputs.sex or None,
        service=stay.service or None,
        source=stay.source or None,
        falls=inputs.fall_count if stay.id else 0,
        earlier_falls=len(inputs.earlier_falls),
        measures={name: Measured(fact.value, dated(fact.at)) for name, fact in sorted(inputs.measures.items())},
        diagnoses={fact.code: fact.groups for fact in inputs.diagnoses},
        drugs=inputs.drugs,
        as_needed=inputs.as_needed,
        procedures=sorted({fact.code for fact in inputs.procedures}),
    )
