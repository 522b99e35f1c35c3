"""Scores patients with the fitted trees."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, repeat

import numpy as np
import xgboost
from msgspec import Struct
from numpy.typing import NDArray

from models.boosted.paths import Node, follow, trees_of
from models.boosted.stored import BoostedFit
from models.features.labels import main_factors
from models.features.schema import Features, day_of_stay
from models.patient.inputs import Inputs
from schemas.records.outputs import BoostedScore, digest
from schemas.settings.site import Site

Effects = list[tuple[str, float, float]]
"""Each item is a feature's name, its value, and what it adds to the log odds."""


class Row(Struct, gc=False):
    known: Features
    """These features are all that does not change with the clock alone."""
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

    def gains(self) -> dict[str, float]:
        """Return how much the splits on each feature improved the fit. A feature with no split is left out."""
        gains = self.booster.get_score(importance_type="total_gain")
        return {self.fit.features[int(column[1:])]: gain for column, gain in gains.items() if isinstance(gain, float)}

    def row(self, inputs: Inputs, explain: bool = True) -> Row:
        return Row(inputs.features, day_of_stay(inputs), explain)

    def score(self, rows: Sequence[Row], site: Site) -> list[BoostedScore]:
        """Score a batch, with repeated rows scored once. A row's score does not depend on the others in its batch."""
        if not rows:
            return []
        firsts: dict[tuple[object, ...], int] = {}
        keys = ((row.day, row.explain, *row.known, *row.known.values()) for row in rows)
        same_as = [firsts.setdefault(key, n) for n, key in enumerate(keys)]
        distinct = [rows[n] for n in firsts.values()]
        scores = dict(zip(firsts.values(), self._score_each(distinct, site), strict=True))
        return [scores[n] for n in same_as]

    def _score_each(self, rows: list[Row], site: Site) -> list[BoostedScore]:
        matrix = self._matrix(rows)
        raising: list[Effects] = [[] for _ in rows]
        if wanted := [n for n, row in enumerate(rows) if row.explain]:
            # Exact SHAP values would take some twenty times as long. These follow each row's path down each tree.
            explained = matrix[wanted]
            data = xgboost.DMatrix(explained, nthread=1)
            effects = self.booster.predict(data, pred_contribs=True, approx_contribs=True)[:, :-1] * self.fit.slope
            found = np.nonzero((effects > 0) & ~np.isnan(explained))
            for n, column, effect in zip(*(part.tolist() for part in (*found, effects[found])), strict=True):
                row, name = rows[wanted[n]], self.fit.features[column]
                raising[wanted[n]].append((name, row.day if name == "day" else row.known[name], effect))
        margins = self.booster.inplace_predict(matrix, predict_type="margin").tolist()
        return [self._scored(margin, found, site) for margin, found in zip(margins, raising, strict=True)]

    def _matrix(self, rows: list[Row]) -> NDArray[np.float32]:
        """A feature that the trees do not read goes to a spare column, which is then cut off."""
        spare, known = len(self._columns), [row.known for row in rows]
        matrix = np.full((len(rows), spare + 1), np.nan, np.float32)
        columns = np.fromiter(map(self._columns.get, chain.from_iterable(known), repeat(spare)), np.intp)
        values = np.fromiter(chain.from_iterable(map(dict.values, known)), np.float32)
        matrix[np.repeat(np.arange(len(rows)), list(map(len, known))), columns] = values
        matrix[:, self._columns.get("day", spare)] = [row.day for row in rows]
        return np.ascontiguousarray(matrix[:, :spare])

    def score_now(self, inputs: Inputs, site: Site) -> BoostedScore:
        """Score one patient for a band, which cannot wait for a batch."""
        (trees, base), features = self._paths, inputs.features | {"day": day_of_stay(inputs)}
        leaves, effects = follow(trees, features)
        raising = [(name, features[name], e * self.fit.slope) for name, e in effects.items() if e > 0]
        return self._scored(base + leaves, raising, site)

    @cached_property
    def _paths(self) -> tuple[list[Node], float]:
        """Return the trees, and the margin that XGBoost starts from."""
        trees, nothing_known = trees_of(self.booster, self.fit.features), np.full((1, len(self._columns)), np.nan)
        margin = float(self.booster.inplace_predict(nothing_known, predict_type="margin")[0])
        return trees, margin - follow(trees, {})[0]

    def _scored(self, margin: float, raising: Effects, site: Site) -> BoostedScore:
        risk = 1 / (1 + math.exp(-self.fit.intercept - self.fit.slope * margin))
        return BoostedScore(round(risk, 6), self.name, main_factors(raising, site))
