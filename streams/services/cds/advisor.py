"""Answers one call. It gives no card only where it has looked at a current chart, or where none is expected."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

from models.bundle import Bundle
from models.judging.traits import overdue_at
from schemas.meaning.meanings import Meanings
from schemas.settings.site import Site, hours
from streams.engine.state import PatientState
from streams.services.board.audit import Audit, AuditFailed
from streams.services.board.board import patient_url
from streams.services.cds.calls import Call, Json, Refusal
from streams.services.cds.cards import Card, Frame, as_json, unchecked
from streams.services.cds.drafts import read_drafts
from streams.services.cds.follower import Follower
from streams.services.cds.order_cards import order_cards
from streams.services.cds.patient_card import patient_cards
from streams.services.cds.patients import find_patient, is_in_hospital
from streams.services.cds.trial import Trial

NOT_STAFF = ("Patient", "RelatedPerson")
"""An EHR may call `patient-view` from its patients' portal."""
NO_CHART = "Fallwatch has no chart under this patient's identifiers."
NO_STAY = "The EHR has this patient in hospital, and Fallwatch has no open stay for them."
STILL_ARRIVING = "Late messages about this patient are still arriving."
STALE = "Fallwatch's record of this patient is out of date."

log = logging.getLogger(__name__)


class Advice(NamedTuple):
    cards: list[Card]
    frame: Frame
    patient: str | None = None
    stay: str | None = None


class Advisor:
    def __init__(
        self,
        site: Site,
        bundle: Bundle,
        follower: Follower,
        audit: Audit,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        assert site.cds
        self._site, self._settings, self._meanings, self._bundle = site, site.cds, Meanings(site), bundle
        self._follower, self._audit, self._clock = follower, audit, clock

    def answer(self, call: Call, issuer: str) -> list[Json]:
        """An EHR shows nothing for an error, so a failure here is a card too. What is not audited is not shown."""
        now, context = self._clock(), call.context
        bare = Frame(f"{now.astimezone(self._site.zone):%Y-%m}")
        try:
            advice = self._advise(call, now, bare)
        except Refusal:
            raise
        except Exception:
            log.exception("a call could not be answered")
            advice = Advice([unchecked("Fallwatch failed on this patient's chart. Tell IT.", call.hook)], bare)
        cards = [as_json(card, advice.frame) for card in advice.cards]
        try:
            self._audit.record(
                context.user_id,
                call.hook,
                issuer=issuer,
                hook_instance=call.hook_instance,
                patient_id=context.patient_id,
                patient=advice.patient,
                stay=advice.stay,
                cards={card["uuid"]: card["source"]["topic"]["code"] for card in cards},
            )
        except AuditFailed:
            return [as_json(unchecked("Fallwatch cannot record who sees this patient. Tell IT.", call.hook), bare)]
        return cards

    def _advise(self, call: Call, now: datetime, bare: Frame) -> Advice:
        mirror, is_view = self._follower.mirror, call.hook == "patient-view"
        drafts = [] if is_view else read_drafts(call, mirror, self._meanings, now)
        is_for_staff = call.context.user_id.partition("/")[0] not in NOT_STAFF
        if not is_for_staff or not (is_view or any(draft.is_selected and draft.may_matter for draft in drafts)):
            return Advice([], bare)
        trouble, in_hospital = self._trouble(now), is_in_hospital(call, self._meanings)
        try:
            state, doubt = find_patient(call, mirror, self._meanings)
        except Refusal:
            if not trouble:
                raise
            state, doubt = None, ""  # the id may be one that the mirror has yet to read
        if not state:
            cause = doubt or ("" if in_hospital is False else trouble or NO_CHART)
            return Advice([unchecked(cause, call.hook)] if cause else [], bare)
        trouble = trouble or self._trouble_with(state, now)  # before the trial, which scores the copy afresh
        trial = Trial(state, self._meanings, self._bundle, now)
        cards = patient_cards(trial) if is_view else order_cards(trial, drafts, self._settings.after_fall_hours)
        if not trial.before:
            trouble = "" if in_hospital is False else trouble or (NO_STAY if in_hospital else "")
        elif any(draft.is_selected and draft.is_anticoagulant for draft in drafts):
            trouble = trouble or self._follower.notes_trouble()
        patient, stay = state.record.patient, state.record.stay.id if state.record.stay else None
        page = self._settings.board_url + patient_url(patient, stay) if stay and (trial.before or cards) else ""
        if trouble and not cards:
            cards = [unchecked(trouble, call.hook)]
        simulated = bool(trial.before and trial.before.risk.simulated)
        return Advice(cards, Frame(bare.month, page, trouble, simulated), patient, stay)

    def _trouble(self, now: datetime) -> str:
        is_silent = now - self._follower.mirror.heard_at > hours(self._site.stale_hours)
        return self._follower.trouble() or ("The hospital's messages have stopped arriving." if is_silent else "")

    def _trouble_with(self, state: PatientState, now: datetime) -> str:
        if state.behind:
            return STILL_ARRIVING
        is_overdue = now > overdue_at(state.scored_at, self._site)
        return STALE if state.in_bed and (state.stale or is_overdue) else ""
