"""Asks the engine about one patient now, and what draft orders would change. It works on a copy of their state."""

from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from models.bundle import Bundle
from models.patient.falls import PatientFall
from schemas.meaning.meanings import Meanings
from schemas.settings.site import hours
from streams.engine.alerts import UNREPORTED
from streams.engine.assessment import Assessment, Assessor
from streams.engine.folding import remap
from streams.engine.publishing import Batch, publish
from streams.engine.references import Resolver
from streams.engine.state import PatientState
from streams.services.cds.drafts import Draft


class Effect(NamedTuple):
    """These drafts would start or raise a sedative where that matters, and would leave the patient like this."""

    drafts: list[Draft]
    after: Assessment


class Trial:
    def __init__(self, state: PatientState, meanings: Meanings, bundle: Bundle, now: datetime) -> None:
        """The state is changed, and must be no one else's."""
        self.state, self.now = state, max(now, state.clock)
        self.whole_site, self._bundle = meanings.site, bundle
        self._assessor = Assessor(meanings.site, bundle)
        state.clock = self.now
        state.unpublished |= remap(state, Resolver(state, meanings), meanings)
        self.before = self._assess()
        """This is the patient's assessment with no draft, or None if they are not in a bed."""
        self.site = meanings.site.at(state.record.stay.facility if state.record.stay else None)

    def _assess(self) -> Assessment | None:
        return publish(self.state, self._assessor, Batch(), self.whole_site, self._bundle)

    def unreported_falls(self) -> list[PatientFall]:
        """List those of this stay, and those of the last `keep_days`, since a report may follow a discharge."""
        stay, since = self.before and self.before.risk.stay, self.now - timedelta(days=self.site.keep_days)
        falls = (fall for fall in self.state.record.falls if fall.status in UNREPORTED)
        return [fall for fall in falls if fall.stay == stay or fall.at > since]

    def fall_before(self, drafts: list[Draft], within_hours: float) -> tuple[list[Draft], PatientFall] | None:
        """Return the drafts that would start soon after a fall, and the latest fall, or the latest on the head."""
        falls = [fall for fall in self.state.record.falls if fall.counts or fall.status == "suspected"]
        falls = [fall for fall in falls if self.now < fall.latest + hours(within_hours)]
        until = max((fall.latest + hours(within_hours) for fall in falls), default=None)
        soon = [draft for draft in drafts if until and draft.starts_at < until]
        return (soon, max(falls, key=lambda fall: (fall.head_strike, fall.at))) if soon else None

    def sign(self, drafts: list[Draft]) -> Effect | None:
        """Add the drafts to the chart together, and say which selected ones call for a warning."""
        assert self.before
        self.state.unpublished |= self.state.record.fold([fact for draft in drafts for fact in draft.facts()])
        after = self._assess()
        if not after or not _matters(self.before, after):
            return None
        blamed = [draft for draft in drafts if draft.is_selected and _is_made_new(draft, self.before, after)]
        return Effect(blamed, after) if blamed else None

    def sign_as_sedatives(self, drafts: list[Draft]) -> Effect | None:
        """Say whether drugs that could not be identified would call for a warning if they were sedatives."""
        orders = [replace(one.order, id=f"{one.order.id}/guess", classes=("hypnotic",), unread="") for one in drafts]
        return self.sign([draft._replace(order=order) for draft, order in zip(drafts, orders, strict=True)])


def _matters(before: Assessment, after: Assessment) -> bool:
    """The patient has delirium, becomes high, or meets a rule about new sedatives that would page their nurse."""
    if "delirium" in after.factors:
        return True
    if after.risk.band not in ("high", "none"):
        return False
    return before.risk.band != after.risk.band or any("new_sedative" in rule for rule in after.rules)


def _is_made_new(draft: Draft, before: Assessment, after: Assessment) -> bool:
    """An order that only continues what the patient has, in hospital or at home, makes nothing new."""
    had, has = before.inputs.drugs.get(draft.order.drug), after.inputs.drugs.get(draft.order.drug)
    if not (draft.is_sedative and has and has.new_sedative):
        return False
    return not (had and had.new_sedative and had.new_at == has.new_at)
