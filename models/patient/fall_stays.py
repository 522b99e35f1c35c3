"""Tells whether a change to a patient's stays can bear on their falls, which are costly to work out again."""

from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from models.patient.chart import Chart
from models.patient.falls import PatientFall
from models.patient.stays import LEAD_IN, Stay
from schemas.records.events import END_OF_TIME, UNDATED, FallCorrection
from schemas.settings.measures import POST_FALL_MEASURES


def bears_on_falls(chart: Chart, falls: list[PatientFall], before: list[Stay], after: list[Stay]) -> bool:
    """Return False only if the two lists of stays agree on everything up to a day after the last account of a fall."""
    if not before or not after:
        return True
    old, new = set(map(id, before)), set(map(id, after))
    last = max(_times(chart, falls), default=UNDATED)
    named = {note.stay for finding in chart.findings.values() if (note := chart.notes.get(finding.note))}
    named |= {verdict.stay for verdict in chart.verdicts.values()}

    def seen(stays: list[Stay], unchanged: set[int]) -> list[Stay]:
        return [
            _as_read(stay, last)
            for stay in stays
            if id(stay) not in unchanged and (stay.began_at - LEAD_IN <= last or any(map(stay.is_named, named)))
        ]

    return seen(before, new) != seen(after, old)


def _times(chart: Chart, falls: list[PatientFall]) -> Iterator[datetime]:
    """Yield the times at which falls, the accounts of them and the checks after them are looked up among the stays."""
    yield from [max(fall.at, fall.latest) for fall in falls]
    yield from [report.until or report.at for report in chart.reports.values()]
    yield from [fact.at for fact in chart.observations.values() if fact.measure in POST_FALL_MEASURES]
    for finding in chart.findings.values():
        yield chart.notes.get(finding.note, finding).at
        yield from (mention.span[1] if mention.span else finding.at for mention in finding.mentions)
    for verdict in chart.verdicts.values():
        yield from (account.at for account in verdict.accounts)
        yield (isinstance(verdict, FallCorrection) and verdict.fell_at) or verdict.at


def _as_read(stay: Stay, last: datetime) -> Stay:
    """Return the stay without its moves, its leave or a discharge after that time."""
    left_at = stay.discharged_at if (stay.discharged_at or END_OF_TIME) <= last else None
    status = stay.status if stay.status == "cancelled" else "admitted"
    leaves = [at for at in stay.leaves if at <= last]
    return replace(stay, status=status, discharged_at=left_at, places=stay.places_in(UNDATED, last), leaves=leaves)
