"""How long a signal's values count, and which of them a chart must keep to give the same features as all of them."""

from itertools import takewhile
from typing import Any

from models.patient.chart import Chart
from schemas.records.events import SignalValue

STEP = 6 * 3600
"""Time is cut into steps of this many seconds, and the values of one step lapse together."""
RECENT, HELD = 24 * 3600, 72 * 3600
"""A value counts toward the extremes, and toward the latest and the change, for this long after its step ends."""
ENDS_KEPT = 2
"""A step keeps this many of its first, last, lowest and highest values, so any one of them may be withdrawn."""


def step_end(at: Any) -> Any:
    """Return the end of the step that a time is in. Times are in seconds since 1970, alone or in an array."""
    return (at // STEP + 1) * STEP


def spare_values(chart: Chart, added: SignalValue) -> list[SignalValue]:
    """Return the values that had lapsed by the time of this one, and those that it has made redundant."""
    facts, end = chart.signals.values(), step_end(at := added.at.timestamp())
    lapsed = list(takewhile(lambda fact: step_end(fact.at.timestamp()) + HELD <= at, facts))
    own = [fact for fact in facts if fact.signal == added.signal and fact.withdrawn == added.withdrawn]
    step = [fact for fact in own if end - STEP <= fact.at.timestamp() < end] if len(own) > 4 * ENDS_KEPT else []
    if len(step) <= 4 * ENDS_KEPT:
        return lapsed
    orders = sorted(step, key=lambda one: (one.at, one.value)), sorted(step, key=lambda one: (one.value, one.at))
    kept = {fact.id for order in orders for fact in (*order[:ENDS_KEPT], *order[-ENDS_KEPT:])}
    return lapsed + [fact for fact in step if fact.id not in kept]
