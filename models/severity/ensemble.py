"""The paper's multi-view ensemble: two learners a view, stacked by a logistic regression."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from models.dataset.examples import FallExample
from models.severity import learners
from models.severity.learners import Learner, matrix_of
from models.severity.views import VIEWS, Values, without
from models.severity.wrapper import choose
from models.stats.arrays import Floats, Ints, Mask
from models.stats.cells import SMALLEST_CELL
from models.stats.logistic import fit_one

PARTS = ("logistic", "support vectors", "missing flag")
"""These are the stack's columns for each view."""


class Falls(NamedTuple):
    views: dict[str, list[Values]]
    harmful: Mask
    patients: Ints

    @classmethod
    def of(cls, falls: Sequence[FallExample], *, with_race: bool, unread: Collection[str] = ()) -> "Falls":
        wanted = {name: view for name, view in VIEWS.items() if with_race or name != "race"}
        views = {name: [without(unread, view(fall.inputs)) for fall in falls] for name, view in wanted.items()}
        return cls(views, np.array([f.harmful for f in falls], bool), np.array([f.patient for f in falls], np.int64))

    def take(self, which: Mask) -> "Falls":
        rows = np.flatnonzero(which).tolist()
        views = {name: [values[row] for row in rows] for name, values in self.views.items()}
        return Falls(views, self.harmful[which], self.patients[which])


class FittedView(NamedTuple):
    names: list[str]
    learners: tuple[Learner, Learner]
    thresholds: tuple[float, ...]
    """Where the view is missing, each learner's output is its Youden threshold."""

    def columns(self, rows: list[Values], *, out_of_fold: bool = False) -> Floats:
        known = np.array([bool(row) for row in rows])
        columns = np.tile([*self.thresholds, 1.0], (len(rows), 1))
        if known.any():
            matrix = matrix_of([row for row in rows if row], self.names)
            outputs = [each.out_of_fold if out_of_fold else each.log_odds(matrix) for each in self.learners]
            columns[known] = np.column_stack([*outputs, np.zeros(known.sum())])
        return columns


class Ensemble(NamedTuple):
    views: dict[str, FittedView]
    stacked: Floats
    """These are the training falls' columns, out of fold."""
    intercept: float
    weights: Floats
    """A column that was not chosen has a weight of 0."""

    def columns(self, falls: Falls) -> Floats:
        return np.hstack([view.columns(falls.views[name]) for name, view in self.views.items()])

    def risks(self, columns: Floats) -> Floats:
        return expit(self.intercept + columns @ self.weights)  # type: ignore[no-any-return]

    @property
    def labels(self) -> list[str]:
        return [f"{view}: {part}" for view in self.views for part in PARTS]


def fit_ensemble(falls: Falls, seed: int, *, quick: bool = False) -> Ensemble:
    """`quick` cross-validates once in 5 folds, and not ten times in 10."""
    repeats, folds = (1, 5) if quick else (10, 10)
    views = {name: view for name in falls.views if (view := _fit_view(name, falls, folds, seed))}
    stacked = np.hstack([view.columns(falls.views[name], out_of_fold=True) for name, view in views.items()])
    is_flag = np.tile([False, False, True], len(views))
    chosen = choose(stacked, is_flag, falls.harmful, falls.patients, repeats, folds, seed)
    weights = np.zeros(len(is_flag))
    intercept, weights[chosen] = fit_one(stacked[:, chosen], falls.harmful, np.ones(len(stacked)))
    return Ensemble(views, stacked, intercept, weights)


def _fit_view(name: str, falls: Falls, folds: int, seed: int) -> FittedView | None:
    """Fit a view's learners. Return None where too few of the patients who have it were harmed, or too few were not."""
    known = falls.take(np.array([bool(row) for row in falls.views[name]]))
    rows, harmful, patients = known.views[name], known.harmful, known.patients
    if min(len(set(patients[harmful])), len(set(patients[~harmful]))) < SMALLEST_CELL:
        return None
    names = learners.common_names(rows, patients) or [":"]  # with no common code, its flag may still tell
    matrix = matrix_of(rows, names)
    both = (
        learners.fit_logistic(matrix, harmful, patients, folds, seed),
        learners.fit_support_vectors(matrix, harmful, patients, folds, seed),
    )
    return FittedView(names, both, tuple(learners.youden_threshold(each.out_of_fold, harmful) for each in both))
