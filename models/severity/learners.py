"""The two learners of each view. Each gives log odds of harm, for its own falls out of fold."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from models.severity.views import Values
from models.stats.arrays import Floats, Ints, Mask
from models.stats.cells import SMALLEST_CELL
from models.stats.discrimination import counts_from_the_top
from models.stats.logistic import deviances, fit_one
from models.stats.splits import patient_folds

MOST_FEATURES = 500
PENALTIES = (0.03, 0.1, 0.3, 1.0)  # scikit-learn's C
LASSO = {"l1_ratio": 1, "solver": "liblinear", "intercept_scaling": 10, "tol": 1e-3, "max_iter": 5000}
WAVES = 64


class Learner(NamedTuple):
    model: Any
    out_of_fold: Floats
    kernel: RBFSampler | None = None
    intercept: float = 0.0
    slope: float = 1.0
    """The intercept and the slope are Platt's scaling of a margin."""

    def log_odds(self, matrix: Any) -> Floats:
        margins: Floats = self.model.decision_function(self.kernel.transform(matrix) if self.kernel else matrix)
        return self.intercept + self.slope * margins


def common_names(rows: Sequence[Values], patients: Ints) -> list[str]:
    """Return the names that enough patients share for a weight to say nothing of any one of them."""
    held = {(name, who) for row, who in zip(rows, patients.tolist(), strict=True) for name, _ in row}
    counts = Counter(sorted(name for name, _ in held))
    return sorted(name for name, count in counts.most_common(MOST_FEATURES) if count >= SMALLEST_CELL)


def matrix_of(rows: Sequence[Values], names: list[str]) -> sparse.csr_array:
    columns = {name: column for column, name in enumerate(names)}
    cells = [{columns[name]: value for name, value in row if name in columns} for row in rows]
    places = np.array([column for row in cells for column in row], np.int32)
    starts = np.cumsum([0, *map(len, cells)], dtype=np.int32)
    values = np.array([value for row in cells for value in row.values()], float)
    return sparse.csr_array((values, places, starts), shape=(len(rows), len(names))).sorted_indices()


def fit_logistic(matrix: Any, harmful: Mask, patients: Ints, folds: int, seed: int) -> Learner:
    """Fit a logistic regression with a LASSO penalty, since most of a view's codes have nothing to do with harm."""
    models = [LogisticRegression(C=c, random_state=seed, **LASSO) for c in PENALTIES]
    fold_of = patient_folds(patients, harmful, folds, seed)
    tried = _out_of_fold(models, matrix, harmful, fold_of)
    best = np.argmin(deviances(tried, harmful, np.ones(1)))
    return Learner(models[best].fit(matrix, harmful), tried[best])


def fit_support_vectors(matrix: Any, harmful: Mask, patients: Ints, folds: int, seed: int) -> Learner:
    """Fit support vectors with a Gaussian kernel by random Fourier features.

    Exact support vectors would be patients' rows, and slow.
    """
    cells = sparse.csr_array(matrix)
    spread = (cells.power(2).mean(axis=0) - cells.mean(axis=0) ** 2).sum()
    kernel = RBFSampler(gamma=0.25 / max(spread, 0.1), n_components=WAVES, random_state=seed)
    waves = kernel.fit_transform(matrix)
    model = LinearSVC(C=0.1, class_weight="balanced", dual=False, tol=1e-3)
    [margins] = _out_of_fold([model], waves, harmful, patient_folds(patients, harmful, folds, seed))
    intercept, [slope] = fit_one(margins[:, None], harmful, np.ones(len(margins)))
    if slope <= 0:  # it has learnt nothing, and must not be turned upside down
        intercept, slope = np.log(harmful.sum() / (~harmful).sum()), 0.0
    return Learner(model.fit(waves, harmful), intercept + slope * margins, kernel, float(intercept), float(slope))


def youden_threshold(scores: Floats, harmful: Mask) -> float:
    """Return the score from which sensitivity and specificity have the greatest sum."""
    values, cases, controls = counts_from_the_top(scores, harmful)
    return float(values[np.argmax(cases / cases[-1] - controls / controls[-1])])


def _out_of_fold(models: list[Any], matrix: Any, harmful: Mask, fold_of: Ints) -> Floats:
    """Return a row of margins for each linear model. The fits are so small that checking their input took longer."""
    margins = np.empty((len(models), len(harmful)))
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for fold in np.unique(fold_of):
            held = fold_of == fold
            known, outcome, unseen = matrix[~held], harmful[~held], matrix[held]
            for n, model in enumerate(models):
                model.fit(known, outcome)
                margins[n, held] = (unseen @ model.coef_.T + model.intercept_).ravel()
    return margins
