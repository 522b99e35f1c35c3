"""The one definition of a signal's features. Training gives it many moments at once, and live scoring gives it one."""

from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.patient.chart import Chart, standing
from models.patient.signals import HELD, RECENT, step_end
from schemas.records.events import END_OF_TIME
from schemas.records.signals import question_of

KINDS = ("latest", "lowest", "highest", "change", "answer", "fresh")
"""A feature is named `KIND:SIGNAL`. A number has the first four, and an answer is 1 while it is the latest and then 0.

The last is for no model: it is 1 if a number or a question has a recent value, and 0 if it has only an older one.
"""
LATEST, LOWEST, HIGHEST, CHANGE, ANSWER, FRESH = range(len(KINDS))
FOR_EVER = int(END_OF_TIME.timestamp())
SPAN = 2**36
"""Any two times are fewer seconds apart than this."""

Array = NDArray[Any]


class Values(NamedTuple):
    """Each array has an item for each version of a value. Times are whole seconds since 1970."""

    owner: Array
    signal: Array
    """This is an index into `Series.names`."""
    value: Array
    at: Array
    known: Array
    until: Array
    """This is when it was corrected or withdrawn, or else `FOR_EVER`."""

    def take(self, which: Array) -> "Values":
        return Values(*(column[which] for column in self))


class Series:
    """Some signals in a fixed order, with the question of each answer among them."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = sorted({one for name in names for one in (name, question_of(name))})
        self._index = {name: n for n, name in enumerate(self.names)}
        self.question = np.array([self._index[question_of(name)] for name in self.names], np.int64)
        self.is_number = np.array(["=" not in name for name in self.names], bool)
        self.features = [f"{kind}:{name}" for name in self.names for kind in KINDS]

    def index_of(self, name: str) -> int:
        """Return its place, or its question's if it is an answer that is not listed, or else -1."""
        return self._index[name] if name in self._index else self._index.get(question_of(name), -1)


def windows(values: Values, series: Series, owners: Array, times: Array) -> tuple[Array, Array, Array]:
    """Return the features at each moment, from what was known by then. The moments are in order of owner and time.

    The three arrays give the index of a moment, the index of a feature in `series.features`, and its value.
    """
    moment, held = _held(values, owners, times)
    if not len(moment):
        return moment, moment, np.empty(0, np.float32)
    signals, at, value = values.signal[held], values.at[held], values.value[held].astype(np.float32)
    first = _starts(moment * len(series.names) + signals)
    last = np.append(first[1:], len(moment)) - 1
    recent = np.where(times[moment] < step_end(at) + RECENT, value, np.float32("nan"))
    lowest, highest = np.fmin.reduceat(recent, first), np.fmax.reduceat(recent, first)
    moment, signal = moment[first], signals[first].astype(np.int64)
    question, is_number = series.question[signal], series.is_number[signal]
    # A question's name starts those of its answers, so they are side by side.
    asked = _starts(moment * len(series.names) + question)
    asked_at = np.maximum.reduceat(at[last], asked)
    is_latest = at[last] == np.repeat(asked_at, np.diff(asked, append=len(moment)))
    is_recent = is_number & ~np.isnan(lowest)
    parts = [
        (LATEST, is_number, value[last]),
        (LOWEST, is_recent, lowest),
        (HIGHEST, is_recent, highest),
        (CHANGE, is_number & (at[last] > at[first]), value[last] - value[first]),
        (ANSWER, question != signal, is_latest),
    ]
    found = [(moment[has], signal[has] * len(KINDS) + kind, feature[has]) for kind, has, feature in parts]
    is_fresh = times[moment[asked]] < step_end(asked_at) + RECENT
    found.append((moment[asked], question[asked] * len(KINDS) + FRESH, is_fresh))
    moments, columns, features = map(np.concatenate, zip(*found, strict=True))
    return moments, columns, features


def _held(values: Values, owners: Array, times: Array) -> tuple[Array, Array]:
    """Pair each moment with the index of each value that counts then, in order of moment, signal, time and value."""
    places = np.searchsorted(owners, owners) * SPAN + times
    place = np.searchsorted(owners, values.owner)
    first = np.searchsorted(places, place * SPAN + values.known)
    ends = np.searchsorted(places, place * SPAN + np.minimum(values.until, step_end(values.at) + HELD))
    used = np.flatnonzero((ends > first) & (owners[np.minimum(place, len(owners) - 1)] == values.owner))
    used = used[np.lexsort((values.value[used], values.at[used], values.signal[used]))]
    counts = (ends - first)[used]
    moment = np.arange(counts.sum()) + np.repeat(first[used] - (np.cumsum(counts) - counts), counts)
    order = np.argsort(moment, kind="stable")
    return moment[order], np.repeat(used, counts)[order]


def _starts(groups: Array) -> Array:
    return np.flatnonzero(np.concatenate(([True], groups[1:] != groups[:-1])))


def signals_at(chart: Chart, now: datetime) -> tuple[dict[str, float], datetime]:
    """Return the features of one chart, and when time alone may next change them."""
    facts, second = standing(chart.signals), int(now.timestamp())
    series, zeros = _series(frozenset([fact.signal for fact in facts])), np.zeros(len(facts), np.int64)
    values = Values(
        owner=zeros,
        signal=np.array([series.index_of(fact.signal) for fact in facts], np.int64),
        value=np.array([fact.value for fact in facts], np.float32),
        at=np.array([fact.at.timestamp() for fact in facts], np.int64),
        known=zeros + second,
        until=zeros + FOR_EVER,
    )
    _, columns, features = windows(values, series, np.zeros(1, np.int64), np.array([second]))
    found = dict(zip(map(series.features.__getitem__, columns.tolist()), features.tolist(), strict=True))
    return found, datetime.fromtimestamp(step_end(second), UTC) if found else END_OF_TIME


_series = lru_cache(1024)(Series)
