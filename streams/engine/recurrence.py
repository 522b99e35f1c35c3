"""Tells when a condition that pages is news. Its diagnosis stands for the stay, but its screens come and go."""

from datetime import datetime

from msgspec.structs import replace

from models.band.factors import Evidence
from models.patient.inputs import Inputs
from models.patient.record import Record
from schemas.settings.site import Site, hours


def as_screened(name: str, found: Evidence, record: Record, inputs: Inputs, site: Site) -> tuple[Evidence, bool]:
    """Return a factor's evidence with any screen that has followed its diagnosis, and whether it may page.

    A positive screen is news though the diagnosis is old. A negative one lets a later positive one page afresh.
    """
    if not (inputs.diagnoses and (diagnosed_at := _diagnosed_at(name, record, inputs, site))):
        return found, True
    screens = [
        (limits.holds(fact.value), fact.at, site.measure_table[measure].words_for(fact.value))
        for measure, fact in inputs.measures.items()
        for factor, limits in site.triggers.by_measure.get(measure, ())
        if factor == name and fact.at > diagnosed_at
    ]
    if not screens:
        return found, True
    is_positive, at, words = max(screens)
    if is_positive:
        return replace(found, detail=f"{found.detail}, {words}", since=at), True
    if at < diagnosed_at + hours(site.alerts.recent_hours):  # the diagnosis may not have paged yet
        return found, True
    return replace(found, detail=f"{found.detail}, but {words}"), False


def _diagnosed_at(name: str, record: Record, inputs: Inputs, site: Site) -> datetime | None:
    """A diagnosis with no date takes that of each message that repeats it, so the first is used."""
    first_sent, by_group = record.chart.first_diagnosed, site.triggers.by_group
    own = (fact for fact in inputs.diagnoses if name in map(by_group.get, fact.groups))
    return max((min(fact.at, first_sent.get(fact.id, fact.at)) for fact in own), default=None)
