"""Scores the chance of harm, in plain Python. The bundle stores `SeverityIndex` as JSON, with no patient's row."""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache, partial

from msgspec import Struct

from models.patient.inputs import Inputs
from models.severity.views import VIEWS, Values, without
from schemas.records.outputs import SeverityScore


class Wave(Struct, frozen=True, forbid_unknown_fields=True):
    """The support-vector learner's kernel, as a sum of cosines."""

    heights: tuple[float, ...]
    phases: tuple[float, ...]
    frequencies: dict[str, tuple[float, ...]]

    def at(self, values: dict[str, float]) -> float:
        angles = list(self.phases)
        for name, value in values.items():
            if frequencies := self.frequencies.get(name):
                angles = [angle + value * frequency for angle, frequency in zip(angles, frequencies, strict=True)]
        return sum([height * math.cos(angle) for height, angle in zip(self.heights, angles, strict=True)])


class Share(Struct, frozen=True, forbid_unknown_fields=True):
    """A share is what one view adds to the log odds: its two learners and its flag, as the stack weights them."""

    if_missing: float
    offset: float
    weights: dict[str, float]
    wave: Wave | None

    def log_odds(self, given: Values) -> float:
        if not given:
            return self.if_missing
        values = dict(given)
        linear = sum([self.weights.get(name, 0.0) * value for name, value in values.items()])
        return self.offset + linear + (self.wave.at(values) if self.wave else 0.0)


class SeverityIndex(Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    name: str
    intercept: float
    views: dict[str, Share]
    selected: tuple[str, ...]
    """These are the outputs and flags that the wrapper chose."""
    high_from: float | None
    """This is None where the index did no better than chance: it then raises no alert."""
    unread: tuple[str, ...] = ()
    """Training found that these record the fall, so they are taken out of every view."""

    def __post_init__(self) -> None:
        if not self.views.keys() <= VIEWS.keys():
            raise ValueError("It has a view that this release lacks.")

    @cached_property
    def _scorers(self) -> list[tuple[Callable[[Inputs], Values], Callable[[Values], float]]]:
        """Pair each view with its share, which is cached because most messages change no view."""
        return [(VIEWS[name], lru_cache(8192)(partial(self._added, share))) for name, share in self.views.items()]

    def _added(self, share: Share, given: Values) -> float:
        return share.log_odds(without(self.unread, given))

    def score(self, inputs: Inputs) -> SeverityScore | None:
        """Return the chance of harm if the patient falls, or None where the age is not known."""
        if inputs.age is None:
            return None
        log_odds = self.intercept
        for view, share in self._scorers:
            log_odds += share(view(inputs))
        index = 0.5 + 0.5 * math.tanh(log_odds / 2)
        return SeverityScore(round(index, 6), self.high_from is not None and index >= self.high_from, self.name)
