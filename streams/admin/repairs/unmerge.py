"""Splits a chart that a wrong merge made. Each fact still names the identifier that it arrived under."""

from collections import defaultdict
from datetime import UTC, datetime

from msgspec.structs import replace

from models.patient.chart import standing
from schemas.errors import UserError
from schemas.records.events import AnyFact, Merge
from schemas.records.outputs import AnyOutput
from schemas.settings.site import Site
from streams.admin.repairs.stored import Writer, stored_states
from streams.engine import sequence
from streams.engine.erasure import keys_of
from streams.engine.merging import UNDONE, holds
from streams.engine.publishing import cancellation, retraction
from streams.engine.state import Facts, PatientState, new_state
from streams.kafka import client, groups
from streams.kafka.layout import check_layout


def unmerge(site: Site, retired: str) -> None:
    """The whole chart is replaced last, so until then a second attempt finds all that the first did."""
    writer, now = Writer(site), datetime.now(UTC).replace(microsecond=0)
    check_layout(site)
    with client.admin(site) as admin:
        groups.require_stopped(admin, site)
    positions, merged = {}, None
    for state in stored_states(site):
        positions[state.key] = state.position
        merged = state if _wrong_merges(state, retired) else merged
    if merged is None:
        raise UserError("No merge retired that identifier. Give the one from MRG-1 in full, such as 'ELM|700101'.")
    wrong = _wrong_merges(merged, retired)
    retractions = _retractions(merged, now)
    sequence.number(merged, retractions, 0)
    emptied = {key: replace(new_state(key), position=positions.get(key, (-1, 0))) for key in keys_of(merged)}
    for state in emptied.values():
        state.published.notified = merged.published.notified
        sequence.carry_on(state, merged)
        for merge in wrong:  # the tombstone keeps a resend or a replay of the merge from counting
            if state.key in (merge.patient, merge.into):
                known_at = max(now, merge.known_at)
                state.record.chart.add(replace(merge, withdrawn=True, known_at=known_at, message=UNDONE))
    writer.entries(Facts(key, now, facts) for key, facts in _by_identifier(merged, wrong).items())
    writer.outputs(retractions)
    writer.states(state for state in emptied.values() if state.key != merged.key)
    writer.states([emptied[merged.key]])


def _wrong_merges(state: PatientState, retired: str) -> list[Merge]:
    return [merge for merge in standing(state.record.chart.merges) if merge.patient == retired]


def _by_identifier(merged: PatientState, wrong: list[Merge]) -> dict[str, list[AnyFact]]:
    """A stay that was moved here from a third patient goes to the survivor."""
    facts = defaultdict(list)
    for fact in merged.record.chart.versions(lambda fact: fact not in wrong):
        facts[fact.patient if holds(merged, fact.patient) else merged.record.patient].append(fact)
    return facts


def _retractions(merged: PatientState, now: datetime) -> list[AnyOutput]:
    told = merged.published
    return [
        *(retraction(held.raised, "A wrong merge was undone", now) for held in told.alerts.values()),
        *(retraction(fall, "", now) for fall in told.falls.values()),
        *(cancellation(merged, patient, stay, now) for stay, (patient, _) in told.stays.items()),
    ]
