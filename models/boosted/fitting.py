"""Fits the trees."""

import numpy as np
import xgboost

from models.boosted.model import BoostedModel
from models.training.rows import BETWEEN, Rows, TooLittleData

FEWEST_FALLS = 50
SETTINGS = {"objective": "binary:logistic", "eta": 0.1, "max_depth": 2, "min_child_weight": 2, "nthread": 1}


def fit_boosted(rows: Rows, seed: int) -> BoostedModel:
    if (falls := int(rows["ends_in_fall"].sum())) < FEWEST_FALLS:
        raise TooLittleData(f"No boosted model: it needs {FEWEST_FALLS} falls in a bed, and the history has {falls}.")
    rows = rows.take((rows["clock"] != BETWEEN) & rows["followed"])
    names = [rows.names[column] for column in np.flatnonzero(np.bincount(rows.features.indices) >= 200)]
    data = xgboost.DMatrix(rows.matrix(names), label=rows.fell, nthread=1)
    return BoostedModel(xgboost.train(SETTINGS | {"seed": seed}, data, 80), names)
