"""The records that keep the register of falls up to date."""

from datetime import datetime

from msgspec.structs import replace

from models.bundle import Bundle
from models.patient.checks import checks_after
from models.patient.falls import PatientFall
from models.patient.record import OF_FALLS, Record
from models.patient.retention import forgotten_before
from schemas.records.outputs import Before, Fall
from schemas.settings.site import Site
from streams.engine.before_fall import AROUND_FALLS, before_falls
from streams.engine.coded_falls import add_coded_falls
from streams.engine.state import PatientState

NOTES_LISTED = 20
OF_REGISTER = OF_FALLS | {AROUND_FALLS}
OF_CODED = OF_REGISTER | {"codings", "diagnoses", "movements"}
"""These sections bear on the register of a patient who has been coded."""


def register_changes(state: PatientState, now: datetime, site: Site, bundle: Bundle) -> list[Fall]:
    """A fall that has lost its evidence, or has turned out to be another of the falls, is published as dismissed."""
    if not state.record.falls and not state.published.falls and not state.record.chart.codings:
        return []
    before = before_falls(state, site, bundle)
    current = {fall.id: _record(fall, state.record, before.get(fall.id)) for fall in state.record.falls}
    is_coded = state.record.chart.codings or state.record.chart.verdicts
    matches = add_coded_falls(current, state.record, state.published.falls) if is_coded else {}
    published, state.published.falls = state.published.falls, current
    gone = [
        _retired(fall, state.record, matches.get(name))
        for name, fall in published.items()
        if name not in current and fall.at >= forgotten_before(state.record.chart)
    ]
    changed = [fall for name, fall in current.items() if _is_news(fall, published.get(name))]
    return [replace(fall, as_of=now) for fall in (*gone, *changed)]


def _is_news(fall: Fall, published: Fall | None) -> bool:
    """A record in stored format 1 has no accounts or facility, and is not sent again only to add them."""
    if published and not published.accounts:
        fall = replace(fall, accounts=(), facility=None, setting=published.setting, before=published.before)
    return published != fall


def _record(fall: PatientFall, record: Record, before: Before | None) -> Fall:
    return Fall(
        fall=fall.id,
        patient=record.patient,
        stay=fall.stay or None,
        ward=fall.ward or None,
        facility=fall.facility or None,
        setting=fall.setting if fall.stay else None,
        at=fall.at,
        status=fall.status,
        harm=fall.harm,
        harm_score=fall.harm_score,
        assisted=fall.assisted,
        evidence=tuple(fall.evidence),
        probability=fall.probability,
        model=fall.model or None,
        reports=tuple(fall.reports),
        notes=tuple(fall.notes[:NOTES_LISTED]),
        head_strike=fall.head_strike,
        injury=fall.injury,
        accounts=tuple(fall.accounts),
        may_be=fall.may_be or None,
        review=fall.review,
        corrected=fall.corrected,
        before=before,
        checks=checks_after(fall, record),
        huddle=fall.huddle,
    )


def _retired(fall: Fall, record: Record, match: str | None) -> Fall:
    """What staff wrote about a fall outlives a note that is withdrawn, unless it has gone with the fall to another."""
    falls = record.falls
    accounts = {account.id for account in fall.accounts}
    same_as = next((other.id for other in falls if any(account.id in accounts for account in other.accounts)), match)
    if same_as or not any(entry.fall == fall.fall for entry in record.chart.after_falls.values()):
        return replace(emptied(fall), same_as=same_as)
    return replace(emptied(fall), checks=fall.checks, huddle=fall.huddle)


def emptied(fall: Fall) -> Fall:
    """The record that takes a fall off the register."""
    unlisted = replace(fall, evidence=(), reports=(), notes=(), accounts=(), coded=())
    unlisted = replace(unlisted, before=None, checks=(), huddle=())
    return replace(unlisted, status="dismissed", may_be=None, review=None, corrected=None)
