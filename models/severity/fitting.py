"""Fits the severity index to the falls whose harm is known."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from models.dataset.examples import FallExample
from models.dataset.rows import TooLittleData
from models.severity.comparison import held_out_risks
from models.severity.ensemble import PARTS, Ensemble, Falls, FittedView, fit_ensemble
from models.severity.index import SeverityIndex, Share, Wave
from models.severity.learners import WAVES, youden_threshold
from models.severity.views import names_behind
from models.stats.arrays import Floats
from models.stats.discrimination import auc
from models.stats.splits import numbered
from schemas.records.outputs import digest

FEWEST_OF_EACH = 30
FEWEST_PATIENTS = 15


class FittedSeverity(NamedTuple):
    model: SeverityIndex
    held_out: dict[str, Floats]
    """These are the usable falls' risks, by the index and its baselines as fitted without each patient."""


def usable(falls: list[FallExample]) -> list[FallExample]:
    return [fall for fall in falls if fall.harmful is not None and fall.inputs.age is not None]


def is_enough(falls: list[FallExample]) -> bool:
    sides = [[fall.patient for fall in falls if fall.harmful is side] for side in (True, False)]
    return all(len(side) >= FEWEST_OF_EACH and len(set(side)) >= FEWEST_PATIENTS for side in sides)


def fit_severity(
    falls: list[FallExample],
    seed: int,
    *,
    quick: bool = False,
    with_race: bool = False,
    barred: frozenset[str] = frozenset(),
) -> FittedSeverity:
    """The index may be high only if it beats chance with the whole fit repeated in each fold.

    The stack's own out-of-fold risks cannot show that: it was chosen on them, so on noise they often pass. It reads
    nothing that gives one of the `barred` features.
    """
    if not is_enough(falls := usable(falls)):
        raise TooLittleData(
            f"No severity index: it needs {FEWEST_OF_EACH} falls with moderate harm or worse and as many without, each "
            f"by {FEWEST_PATIENTS} patients, and the history has too few whose harm is recorded."
        )
    unread = tuple(sorted({name for fall in falls for name in names_behind(barred, fall.inputs)}))
    table = Falls.of(falls, with_race=with_race, unread=unread)
    held_out = held_out_risks(table, seed, quick=quick)
    beats_chance = auc(held_out["index"], table.harmful, numbered(table.patients)).estimate.low > 0.5
    index = index_of(fit_ensemble(table, seed, quick=quick), table, may_be_high=beats_chance)
    return FittedSeverity(replace(index, unread=unread), held_out)


def index_of(ensemble: Ensemble, falls: Falls, *, may_be_high: bool = True) -> SeverityIndex:
    """Return the ensemble in plain numbers. The index is high from its Youden threshold."""
    by_view = zip(ensemble.views.items(), ensemble.weights.reshape(-1, len(PARTS)), strict=True)
    shares = {name: _share(view, weights) for (name, view), weights in by_view if weights.any()}
    return SeverityIndex(
        name="severity-" + digest([ensemble.intercept, shares])[:8],
        intercept=ensemble.intercept,
        views=shares,
        selected=tuple(label for label, weight in zip(ensemble.labels, ensemble.weights, strict=True) if weight),
        high_from=youden_threshold(ensemble.risks(ensemble.stacked), falls.harmful) if may_be_high and shares else None,
    )


def _share(view: FittedView, weights: Floats) -> Share:
    (logistic, svm), (of_logistic, of_svm, _) = view.learners, weights
    offset = of_logistic * logistic.model.intercept_[0] + of_svm * (svm.intercept + svm.slope * svm.model.intercept_[0])
    slopes = zip(view.names, (of_logistic * logistic.model.coef_[0]).tolist(), strict=True)
    wave = None
    if of_svm and svm.kernel:
        heights = of_svm * svm.slope * np.sqrt(2 / WAVES) * svm.model.coef_[0]
        frequencies = dict(zip(view.names, map(tuple, svm.kernel.random_weights_.tolist()), strict=True))
        wave = Wave(tuple(heights.tolist()), tuple(svm.kernel.random_offset_.tolist()), frequencies)
    if_missing = float(weights @ [*view.thresholds, 1.0])
    return Share(if_missing, float(offset), {name: slope for name, slope in slopes if slope}, wave)
