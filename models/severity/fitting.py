"""Fits the severity index to the falls whose harm is known."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve

from models.severity.index import PREDICTORS, SeverityIndex, predictors_of
from models.training.examples import FallExample
from models.training.rows import TooLittleData
from schemas.outputs import digest

FEWEST_OF_EACH = 30


def fit_severity(falls: list[FallExample], seed: int, *, quick: bool = False) -> SeverityIndex:
    """A ridge logistic regression, which is high from its Youden threshold."""
    known = [(x, fall.harmful) for fall in falls if fall.harmful is not None and (x := predictors_of(fall.inputs))]
    values, harmful = np.array([x for x, _ in known], float), np.array([harm for _, harm in known], bool)
    if min(harmful.sum(), (~harmful).sum()) < FEWEST_OF_EACH:
        raise TooLittleData(
            f"No severity index: it needs {FEWEST_OF_EACH} falls with moderate harm or worse and as many without, "
            "and the history has too few whose harm is recorded."
        )
    model = LogisticRegression(random_state=seed).fit(values, harmful)
    false_positives, sensitivity, thresholds = roc_curve(harmful, model.predict_proba(values)[:, 1])
    weights = dict(zip(PREDICTORS, model.coef_[0].round(6).tolist(), strict=True))
    high_from = round(float(thresholds[1:][np.argmax((sensitivity - false_positives)[1:])]), 6)
    return SeverityIndex("severity-" + digest(weights)[:8], round(float(model.intercept_[0]), 6), weights, high_from)
