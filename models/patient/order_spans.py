"""When each version of an order was in force, going by its changes, its stops and their releases."""

from datetime import datetime, timedelta
from typing import NamedTuple

from models.patient.chart import Chart
from models.patient.order_numbers import Stops, stops_for
from models.patient.order_versions import changes_in, made_at
from models.patient.ordering import comes_after
from schemas.records.events import END_OF_TIME, UNDATED, Medication

DOSE_LASTS = timedelta(hours=48)
STARTS_SOON = timedelta(hours=24)
"""An order that starts later than this after it is made counts from its start."""


class Span(NamedTuple):
    order: Medication
    start: datetime
    end: datetime
    decided_at: datetime
    """When the order was made, changed or released."""

    @property
    def is_for_later(self) -> bool:
        return not (self.order.as_needed or self.order.from_home) and self.start - self.decided_at > STARTS_SOON


def spans_of(chart: Chart, order: Medication, stops: Stops) -> list[Span]:
    """Return them oldest first. Only the first can end before it starts, as an order that is cancelled does."""
    versions = chart.history(order)
    spans = _as_changed(versions) if len(versions) > 1 else [Span(order, order.at, own_end(order), order.known_at)]
    if stops and (own := stops_for(order, stops)):
        events = sorted([version for stop in own for version in chart.history(stop)], key=made_at)
        for start, end in _pauses(events, versions):
            spans = [part for span in spans for part in _outside(span, start, end)]
    return [span for n, span in enumerate(spans) if not span.order.withdrawn and (not n or span.start < span.end)]


def end_of(chart: Chart, fact: Medication, stops: Stops) -> datetime:
    """Return when an order or a dose last stops counting."""
    if fact.status != "ordered":
        return own_end(fact)
    return max([span.end for span in spans_of(chart, fact, stops)], default=UNDATED)


def own_end(fact: Medication) -> datetime:
    """Return when it stops counting if nothing else changes or stops it."""
    if fact.status != "ordered":
        return END_OF_TIME if fact.running else (max(fact.at, fact.ends_at) if fact.ends_at else fact.at) + DOSE_LASTS
    return fact.at + DOSE_LASTS if fact.once else fact.ends_at or END_OF_TIME


def _as_changed(versions: list[Medication]) -> list[Span]:
    """A version that has started goes on until the next one starts. One that has not is replaced outright."""
    spans: list[Span] = []
    for changed_at, version in changes_in(versions):
        decided_at = changed_at if spans else version.known_at
        span = Span(version, max(version.at, changed_at), own_end(version), decided_at)
        if spans:
            last = spans.pop()
            if last.start <= changed_at or version.over:
                spans.append(last._replace(end=min(last.end, span.start, span.end)))
        spans.append(span)
    return spans


def _pauses(events: list[Medication], versions: list[Medication]) -> list[tuple[datetime, datetime]]:
    """Return each time from a stop until a release, or until the order was placed again with a later start."""
    starts = [UNDATED, *(version.at for version in versions)]
    placed = [one for one, before in zip(versions, starts, strict=False) if not one.amended and one.at > before]
    again = [one for one in placed if one is not versions[0] and _replaces_stop(one, events)]
    pauses: list[tuple[datetime, datetime]] = []
    since = None
    for event in sorted([*placed, *events], key=lambda one: (made_at(one), one in again)):
        if event.status == "stopped" and not event.withdrawn:
            since = min(since, event.at) if since and since <= made_at(event) else event.at
        elif since and (event.status == "stopped" or event.at > since or event in again):
            pauses += [(since, event.at)] if event.at > since else []
            since = None
    return [*pauses, (since, END_OF_TIME)] if since else pauses


def _replaces_stop(order: Medication, events: list[Medication]) -> bool:
    """Return whether an HL7 order was made at the same moment as a stop, and was sent with it or after it."""
    tied = [stop for stop in events if made_at(stop) == made_at(order)]
    return bool(order.message and tied) and all(one.message == order.message or comes_after(order, one) for one in tied)


def _outside(span: Span, start: datetime, end: datetime) -> list[Span]:
    if end <= span.start or span.end <= start:
        return [span]
    before = span._replace(end=start)
    if end >= span.end:
        return [before]
    return [before, Span(span.order, end, span.end, end)]
