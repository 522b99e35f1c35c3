"""The severity index's part of the report."""

import numpy as np

from models.evaluation.cells import SMALLEST_CELL, shown
from models.evaluation.discrimination import auc
from models.evaluation.splits import numbered, patient_folds
from models.report.sections import Section, Table, interval, number
from models.severity.fitting import fit_severity
from models.severity.index import SeverityIndex
from models.training.examples import FallExample
from models.training.rows import TooLittleData

TITLE = "Harm from a fall"
FOLDS = 10


def severity_section(index: SeverityIndex, falls: list[FallExample], seed: int, *, fitted_on_these: bool) -> Section:
    """`fallwatch train` calls this with the falls that the index was fitted on, and `fallwatch evaluate` with others."""
    falls = [fall for fall in falls if fall.harmful is not None and fall.inputs.age is not None]
    harmful, patients = np.array([f.harmful for f in falls], bool), numbered(np.array([f.patient for f in falls], int))
    if min(harmful.sum(), (~harmful).sum()) < SMALLEST_CELL:
        return Section(TITLE, ["Too few falls have their harm recorded to judge the severity index."])
    indices = [index] * len(falls)
    if fitted_on_these:
        folds = patient_folds(patients, harmful, FOLDS, seed)
        try:
            fits = [fit_severity([falls[i] for i in np.flatnonzero(folds != k)], seed) for k in range(FOLDS)]
        except TooLittleData:
            return Section(TITLE, ["The severity index was fitted, but on too few falls to hold any out and judge it."])
        indices = [fits[fold] for fold in folds]
    scores = [score.index for each, fall in zip(indices, falls, strict=True) if (score := each.score(fall.inputs))]
    area = auc(np.array(scores), harmful, patients).estimate
    row = number(len(falls)), number(shown(harmful.sum())), interval(area)
    return Section(
        TITLE,
        [
            "The severity index is the chance of moderate harm or worse if the patient falls.",
            Table("On held-out patients", ("Falls with known harm", "Harmful", "AUC (95% interval)"), [row]),
        ],
        {"severity": {"falls": len(falls), "harmful": shown(harmful.sum()), "auc": area}},
    )
