"""Chooses which outputs and flags the stack uses, by how each subset does under repeated cross-validation."""

import numpy as np

from models.stats.arrays import Floats, Ints, Mask
from models.stats.logistic import deviances, fit_many, standardised, with_intercept
from models.stats.splits import patient_folds


def choose(columns: Floats, is_flag: Mask, harmful: Mask, patients: Ints, repeats: int, folds: int, seed: int) -> Ints:
    """Add or drop one column at a time, while that lowers the held-out deviance. A view's flag follows its outputs.

    An output may also come in with its flag, since alone it is misled by the falls that lack the view.
    """
    dealt = np.array([patient_folds(patients, harmful, folds, seed + repeat) for repeat in range(repeats)])
    training = (dealt[:, None] != np.arange(folds)[:, None]).reshape(repeats * folds, -1).astype(float)
    everyone = np.ones(len(harmful))
    scaled, errors = standardised(columns, everyone)[0], {}

    def error(subset: frozenset[int]) -> float:
        if subset not in errors:
            places = sorted(subset)
            design, used = with_intercept(scaled[:, places]), np.ones((1, len(places) + 1), bool)
            [whole] = fit_many(design, harmful, everyone[None], used)
            # A learner that helps only when turned upside down is reading its folds, and not the patients.
            if (whole[1:][~is_flag[places]] <= 0).any():
                errors[subset] = np.inf
            else:
                slopes = fit_many(design, harmful, training, used, whole)
                held_out = np.take_along_axis((slopes @ design.T).reshape(repeats, folds, -1), dealt[:, None], axis=1)
                errors[subset] = deviances(held_out, harmful, everyone).mean()
        return float(errors[subset])

    chosen: frozenset[int] = frozenset()
    varied = np.flatnonzero(scaled.any(axis=0)).tolist()
    flags = np.flatnonzero(is_flag)
    pairs = [{column, flag} for column in varied if (flag := int(flags[flags.searchsorted(column)])) in varied]
    while True:
        best = min([chosen, *(chosen ^ {column} for column in varied), *(chosen | pair for pair in pairs)], key=error)
        if best == chosen:
            return np.array(sorted(chosen), int)
        chosen = best
