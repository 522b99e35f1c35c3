"""Scores patients with the fitted trees."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import xgboost

from models.boosted.stored import BoostedFit
from models.features import Features, day_of_stay, features_of
from models.patient.inputs import Inputs
from models.words import main_factors
from schemas.outputs import BoostedScore, digest


class Row(NamedTuple):
    known: Features
    """All that does not change with the clock alone."""
    day: int
    explain: bool


class BoostedModel:
    def __init__(self, trees: bytes, fit: BoostedFit) -> None:
        """`trees` is XGBoost's UBJSON. Raises ValueError if it is not, or if it has other features than `fit` names."""
        self.trees = trees
        self.fit = fit
        self.name = "boosted-" + digest([trees, fit])[:8]
        self.booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(trees))
        if self.booster.num_features() != len(fit.features):
            raise ValueError("The trees and the list of features differ in length.")
        self._columns = {name: column for column, name in enumerate(fit.features)}
        self._alone = lru_cache(16384)(self._score_alone)

    def row(self, inputs: Inputs, explain: bool = True) -> Row:
        return Row(features_of(inputs), day_of_stay(inputs), explain)

    def score(self, rows: Sequence[Row]) -> list[BoostedScore]:
        """A row's score does not depend on the others in its batch."""
        if not rows:
            return []
        columns, width = self._columns, len(self._columns)
        cells = [[(name, x) for name, x in (*row.known.items(), ("day", row.day)) if name in columns] for row in rows]
        matrix = np.full(len(rows) * width, np.nan, np.float32)
        places = [n * width + columns[name] for n, row in enumerate(cells) for name, _ in row]
        matrix[places] = [x for row in cells for _, x in row]
        matrix = matrix.reshape(len(rows), width)
        factors: list[tuple[str, ...]] = [()] * len(rows)
        if wanted := [n for n, row in enumerate(rows) if row.explain]:
            # Exact SHAP values would take some twenty times as long. These follow each row's path down each tree.
            data = xgboost.DMatrix(matrix[wanted], nthread=1)
            effects = self.booster.predict(data, pred_contribs=True, approx_contribs=True) * self.fit.slope
            for n, effect in zip(wanted, effects.tolist(), strict=True):
                factors[n] = main_factors([(name, x, e) for name, x in cells[n] if (e := effect[columns[name]]) > 0])
        margins = self.booster.inplace_predict(matrix, predict_type="margin").tolist()
        risks = (1 / (1 + math.exp(-self.fit.intercept - self.fit.slope * margin)) for margin in margins)
        return [BoostedScore(round(risk, 6), self.name, named) for risk, named in zip(risks, factors, strict=True)]

    def score_now(self, inputs: Inputs) -> BoostedScore:
        """For a band, which cannot wait for its batch. Most messages change no feature, and find their score kept."""
        return self._alone(tuple(features_of(inputs).items()), day_of_stay(inputs))

    def _score_alone(self, known: tuple[tuple[str, float], ...], day: int) -> BoostedScore:
        return self.score([Row(dict(known), day, True)])[0]
