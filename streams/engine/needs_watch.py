"""Notices when an input of the model that sets the band has stopped arriving for every patient."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from models.bundle import Bundle
from models.features.needs import SETTLED_HOURS, stopped_for_all
from models.features.view import view_at
from models.patient.signals import step_end
from schemas.settings.site import Site
from streams.engine.state import PatientState

SETTLED = timedelta(hours=SETTLED_HOURS)


class NeedsWatch:
    """Whoever makes a tick puts the answer in it, so that replaying the log gives the same bands."""

    def __init__(self, site: Site, bundle: Bundle, states: Mapping[str, PatientState]) -> None:
        self._site, self._states = site, states
        self._needs = bundle.band_needs if site.models.sets_band else ()
        self._stopped: tuple[str, ...] = ()
        self._until = 0.0

    def stopped_at(self, now: datetime) -> tuple[str, ...]:
        """Look once in each step of time, since values lapse only between steps."""
        if self._needs and now.timestamp() >= self._until:
            beds = [(state.record, state.record.stay) for state in self._states.values() if state.in_bed]
            settled = [
                (record, stay)
                for record, stay in beds
                if stay and stay.setting == "inpatient" and now - stay.admitted_at >= SETTLED
            ]
            features = (view_at(record, stay, now, self._site).inputs.features for record, stay in settled)
            self._stopped = stopped_for_all(self._needs, features, len(settled), self._site)
            self._until = step_end(now.timestamp())
        return self._stopped
