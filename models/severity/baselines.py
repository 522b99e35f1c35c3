"""The five models that the paper compares its ensemble with.

The random forest here uses every output and flag, where the paper's had a selection of its own.
"""

import warnings

import numpy as np
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401  (it makes the next import work)
from sklearn.impute import IterativeImputer

from models.severity.ensemble import Ensemble, Falls
from models.severity.learners import common_names, fit_logistic, fit_support_vectors, matrix_of
from models.severity.views import Values
from models.stats.arrays import Floats, Mask
from models.stats.logistic import fit_one

BASELINES = {
    "forest": "Random forest on the outputs and flags",
    "all_learners": "Stack of every output and flag",
    "single_logistic": "One logistic regression, imputed",
    "single_svm": "One support-vector machine, imputed",
    "single_both": "Mean of those two",
}
FOLDS = 5


def baseline_risks(ensemble: Ensemble, training: Falls, test: Falls, seed: int) -> dict[str, Floats]:
    """Return each baseline's risks for `test`. `ensemble` was fitted on `training`."""
    harmful, columns = training.harmful, ensemble.columns(test)
    forest = RandomForestClassifier(100, min_samples_leaf=20, random_state=seed).fit(ensemble.stacked, harmful)
    intercept, slopes = fit_one(ensemble.stacked, harmful, np.ones(len(harmful)))
    known, unseen = _imputed(training, test, seed)
    logistic, svm = (
        expit(fit(known, harmful, training.patients, FOLDS, seed).log_odds(unseen))
        for fit in (fit_logistic, fit_support_vectors)
    )
    risks = (
        forest.predict_proba(columns)[:, 1],
        expit(intercept + columns @ slopes),
        logistic,
        svm,
        (logistic + svm) / 2,
    )
    return dict(zip(BASELINES, risks, strict=True))


def _imputed(training: Falls, test: Falls, seed: int) -> tuple[Floats, Floats]:
    """Join all the views as one, with each missing number predicted from the features that go with it most."""
    names = common_names(_joined(training), training.patients)
    imputer = IterativeImputer(max_iter=3, n_nearest_features=10, skip_complete=True, random_state=seed)
    # Chained equations with a fresh draw of predictors each pass wander, and are not meant to settle.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return imputer.fit_transform(_with_gaps(training, names)), imputer.transform(_with_gaps(test, names))


def _joined(falls: Falls) -> list[Values]:
    return [sum(views, ()) for views in zip(*falls.views.values(), strict=True)]


def _with_gaps(falls: Falls, names: list[str]) -> Floats:
    rows = _joined(falls)
    given: Mask = matrix_of([tuple((name, 1.0) for name, _ in row) for row in rows], names).toarray() > 0
    return np.where(given | [":" in name for name in names], matrix_of(rows, names).toarray(), np.nan)
