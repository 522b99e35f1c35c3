"""Fits the severity index to the falls whose harm is known."""

import numpy as np

from models.evaluation.arrays import Floats
from models.evaluation.discrimination import auc
from models.evaluation.splits import numbered
from models.severity.ensemble import PARTS, Ensemble, Falls, FittedView, fit_ensemble
from models.severity.index import SeverityIndex, Share, Wave
from models.severity.learners import WAVES, youden_threshold
from models.training.examples import FallExample
from models.training.rows import TooLittleData
from schemas.outputs import digest

FEWEST_OF_EACH = 30
FEWEST_PATIENTS = 15


def usable(falls: list[FallExample]) -> list[FallExample]:
    return [fall for fall in falls if fall.harmful is not None and fall.inputs.age is not None]


def is_enough(falls: list[FallExample]) -> bool:
    sides = [[fall.patient for fall in falls if fall.harmful is side] for side in (True, False)]
    return all(len(side) >= FEWEST_OF_EACH and len(set(side)) >= FEWEST_PATIENTS for side in sides)


def fit_severity(falls: list[FallExample], seed: int, *, quick: bool = False, with_race: bool = False) -> SeverityIndex:
    """`quick` cross-validates once in 5 folds, and not ten times in 10."""
    if not is_enough(falls := usable(falls)):
        raise TooLittleData(
            f"No severity index: it needs {FEWEST_OF_EACH} falls with moderate harm or worse and as many without, each "
            f"by {FEWEST_PATIENTS} patients, and the history has too few whose harm is recorded."
        )
    table = Falls.of(falls, with_race=with_race)
    return index_of(fit_ensemble(table, seed, 1, 5) if quick else fit_ensemble(table, seed), table)


def index_of(ensemble: Ensemble, falls: Falls) -> SeverityIndex:
    """The same model in plain numbers. It is high from its Youden threshold, if it beat chance out of fold."""
    by_view = zip(ensemble.views.items(), ensemble.weights.reshape(-1, len(PARTS)), strict=True)
    shares = {name: _share(view, weights) for (name, view), weights in by_view if weights.any()}
    risks = ensemble.risks(ensemble.stacked)
    beats_chance = auc(risks, falls.harmful, numbered(falls.patients)).estimate.low > 0.5
    return SeverityIndex(
        name="severity-" + digest([ensemble.intercept, shares])[:8],
        intercept=ensemble.intercept,
        views=shares,
        selected=tuple(label for label, weight in zip(ensemble.labels, ensemble.weights, strict=True) if weight),
        high_from=youden_threshold(risks, falls.harmful) if beats_chance else None,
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
