"""Decides which risk and fall records go out, and collects a batch's outputs."""

from datetime import datetime
from typing import TYPE_CHECKING, TypeVar

from msgspec import UNSET, Struct
from msgspec.structs import replace

from models.bundle import Bundle
from models.patient.emergency import lapsed
from models.patient.encounters import STAYS_KEPT
from models.patient.record import OF_STAYS
from models.patient.stays import Stay
from schemas.records.outputs import Alert, AnyOutput, DeadLetter, Fall, Risk, digest, stamp
from schemas.records.outputs.names import Names
from schemas.settings.site import Site, hours
from streams.engine.assessment import Assessment, Assessor, describe
from streams.engine.naming import names_of
from streams.engine.register import OF_CODED, OF_REGISTER, emptied, register_changes
from streams.engine.shared_numbers import ENDED_STAYS, withheld
from streams.engine.state import Addressed, PatientState

if TYPE_CHECKING:
    from models.boosted.model import Row

Retractable = TypeVar("Retractable", Alert, Fall)

ONLY_OF_NOW = frozenset({"observations", "medications", "signals", "resources"})
"""Most messages change only these sections, which bear on no fall and no other stay unless more are named."""


class Batch(Struct):
    """What has come of the entries applied so far."""

    outputs: list[AnyOutput] = []
    forwards: list[Addressed] = []
    """Entries for other patients, who may be on other partitions."""
    touched: dict[str, PatientState] = {}
    unscored: list[tuple[Risk, "Row"]] = []
    names: list[Names] = []
    """These are for the ward board alone, so they are not among the outputs."""
    dead_letters: list[DeadLetter] = []
    """These are the engine's own, which are among the outputs too."""

    def report(self, letters: list[DeadLetter]) -> None:
        self.outputs += letters
        self.dead_letters += letters


def publish(state: PatientState, assessor: Assessor, batch: Batch, site: Site, bundle: Bundle) -> Assessment | None:
    """Send what is new since the patient was last scored, and return the assessment of one who is in a bed.

    The current stay's record goes last, since it is the one that compaction keeps.
    """
    record, now = state.record, state.clock
    stay = lapsed(record.chart, record.stay, now)
    changed, state.unpublished = state.unpublished, set()
    displaced = not changed <= ONLY_OF_NOW and _publish_past(state, stay, changed, batch, site, bundle)
    state.in_bed, state.unread = stay is not None and stay.is_open, ()
    if stay is None:
        return None
    if state.published.named_in != stay.id:
        state.published.named_in = stay.id
        batch.names.append(names_of(state))
    if not stay.is_open:
        batch.outputs += _ended(state, stay, site, again=displaced)
        return None
    assessment = assessor.assess(record, stay, now, changed, state.stopped)
    if state.shared_until:
        assessment = withheld(assessment)
    if assessment.risk.unread:
        state.unread = tuple(dict.fromkeys(unread.kind for unread in assessment.risk.unread))
    if site.models.sets_band or state.published.cutoff:
        _note_model(state, assessment, site, bundle)
    latest, row = state.latest, assessment.row
    latest.update(stay)
    content = f"{assessment.content}{latest.digest}{' stale' if state.stale else ''}"
    if _is_new(state, assessment.risk, content) or displaced or now >= state.scored_at + hours(site.rescore_hours):
        state.scored_at = now
        name = digest([content, now, bundle.boosted and bundle.boosted.name])
        risk = replace(assessment.risk, id=name, as_of=now, stale=state.stale, spells=latest.spells)
        batch.outputs.append(risk)
        if row:
            batch.unscored.append((risk, row))
    return assessment


def _publish_past(
    state: PatientState, stay: Stay | None, changed: set[str], batch: Batch, site: Site, bundle: Bundle
) -> bool:
    """Send the falls and the other stays that have changed. Return whether one has displaced the current record."""
    record, earlier = state.record, state.published.falls
    may_differ = not changed.isdisjoint(OF_CODED if record.chart.codings else OF_REGISTER)
    falls = register_changes(state, state.clock, site, bundle) if may_differ else []
    for fall in falls:
        for version in (fall, earlier.get(fall.fall, fall)):
            state.described.pop(version.stay or "", None)
    if "merges" in changed or "person" in changed:
        if not state.shared_until or not changed.isdisjoint(("merges", "care", ENDED_STAYS)):
            state.described.clear()
        state.published.named_in = ""
    elif "care" in changed:
        state.described.clear()
    others = _other_stays(state, stay, site) if falls or not changed.isdisjoint(OF_STAYS) else []
    batch.outputs += [*falls, *others]
    return any(risk.patient == record.patient for risk in others)


def _note_model(state: PatientState, assessment: Assessment, site: Site, bundle: Bundle) -> None:
    """A patient whom a new model puts in the high band has not changed, so that alert interrupts no one."""
    cutoff = bundle.cutoffs[bundle.validated].high if site.models.sets_band and bundle.validated else 0.0
    stay = assessment.risk.stay
    if cutoff != state.published.cutoff and stay in state.published.stays and ["model"] in assessment.rules:
        state.published.notified.setdefault(f"{stay}/model/", state.clock)
    state.published.cutoff = cutoff


def restate(state: PatientState, batch: Batch, older: list[Risk | Fall | Alert]) -> None:
    """Send the patient's falls again, and make the next `publish` send each stay's record again.

    `older` records may have been written on top of current ones, so whatever is no longer true of them is retracted.
    """
    for record in older:
        if isinstance(record, Risk):
            if state.published.stays.setdefault(record.stay, (record.patient, ""))[0] != record.patient:
                state.published.retired_stays.append((record.patient, record.stay))
        elif isinstance(record, Alert):
            held = (held.raised for held in state.published.alerts.values() if held.raised.alert == record.alert)
            current = next(held, None) or retraction(record, "It had already been cleared", state.clock)
            batch.outputs.append(replace(current, priority="board"))
        elif record.fall not in state.published.falls:
            batch.outputs.append(retraction(record, "", state.clock))
    state.published.stays = {name: (patient, "") for name, (patient, _) in state.published.stays.items()}
    state.published.named_in = ""
    state.described.clear()
    batch.outputs += [replace(fall, as_of=state.clock) for fall in state.published.falls.values()]


def retraction(record: Retractable, reason: str, now: datetime) -> Retractable:
    """The record that clears an alert, or takes a fall off the register."""
    if isinstance(record, Alert):
        return replace(record, id="", state="cleared", priority="board", reason=reason, as_of=now, evidence=())
    return replace(emptied(record), id="", as_of=now)


def _other_stays(state: PatientState, current: Stay | None, site: Site) -> list[Risk]:
    """The last records of stays that have gone from this chart or this identifier, and of those that have ended."""
    record, published, described = state.record, state.published, state.described
    unchecked = [stay for stay in record.stays if described.get(stay.id) is not stay]
    gone, published.retired_stays = published.retired_stays, []
    if not described or len(published.stays) > len(record.stays) or any(s.id not in published.stays for s in unchecked):
        names = {stay.id for stay in record.stays}
        for name in [name for name, last in published.stays.items() if name not in names or last[0] != record.patient]:
            gone.append((published.stays.pop(name)[0], name))
            described.pop(name, None)
    records = [risk for patient, name in gone if (risk := _gone(state, patient, name))]
    if gone:
        published.no_score = [name for name in published.no_score if name in published.stays]
    for stay in unchecked:
        if stay is not current and not stay.is_open:
            records += _ended(state, stay, site)
    return records


def _gone(state: PatientState, patient: str, name: str) -> Risk | None:
    """Return the last record of a stay that has gone, or None if it has only been pushed out by later ones."""
    record, last = state.record, cancellation(state, patient, name, state.clock)
    moved = record.chart.reassignments.get(name)
    named = [stay.id for stay in record.stays if stay.is_named(name)]
    if moved or patient != record.patient or named:
        into = moved.to if moved else record.patient
        number = named[-1] if named and name not in named else moved and moved.becomes
        return replace(last, status="merged", merged_into=into, merged_stay=number or UNSET)
    is_full = len(record.stays) >= STAYS_KEPT
    return None if is_full else last


def cancellation(state: PatientState, patient: str, stay: str, now: datetime) -> Risk:
    """The record that takes a stay back, in the mode of its last record."""
    risk = Risk(patient=patient, stay=stay, status="cancelled", as_of=now)
    return replace(risk, band="none", band_basis="none") if stay in state.published.no_score else risk


def _ended(state: PatientState, stay: Stay, site: Site, again: bool = False) -> list[Risk]:
    """A part of a stay that is over before the stay itself arrives is not published as a stay of its own."""
    if (stay.awaits_whole and stay.id not in state.published.stays) or (
        state.described.get(stay.id) is stay and not again
    ):
        return []
    state.described[stay.id], risk = stay, describe(state.record, stay, site)
    if state.shared_until:  # the chart has only the latest person's
        risk.age = risk.sex = None
    is_new = _is_new(state, risk, content := digest(risk))
    return [replace(risk, id=digest([content, state.clock]), as_of=state.clock)] if is_new or again else []


def _is_new(state: PatientState, risk: Risk, content: str) -> bool:
    """Whether a record with this content says anything that the stay's last did not. It then becomes the last."""
    stay = risk.stay
    if (risk.band == "none") != (stay in state.published.no_score):
        state.published.no_score = sorted({*state.published.no_score} ^ {stay})
    before, state.published.stays[stay] = state.published.stays.get(stay), (state.record.patient, content)
    return before != (state.record.patient, content)


def finish(batch: Batch, bundle: Bundle, site: Site) -> None:
    """Call the boosted model once for the batch, and give an id to each output that has none."""
    if bundle.boosted and batch.unscored:
        scores = bundle.boosted.score([row for _, row in batch.unscored], site)
        for (risk, _), score in zip(batch.unscored, scores, strict=True):
            risk.boosted = score
    for output in batch.outputs:
        if not output.id:
            stamp(output)
