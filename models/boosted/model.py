"""Scores patients with the fitted trees."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xgboost

from models.features import Features, day_of_stay, features_of
from models.patient.inputs import Inputs
from schemas.outputs import BoostedScore, digest


class Row(NamedTuple):
    known: Features
    day: int


class BoostedModel:
    def __init__(self, booster: xgboost.Booster, features: list[str]) -> None:
        booster.set_param("nthread", 1)
        self.booster = booster
        self.features = features
        self.name = "boosted-" + digest(self.to_bytes())[:8]
        self._columns = {name: column for column, name in enumerate(features)}

    @classmethod
    def from_bytes(cls, stored: bytes, features: list[str]) -> "BoostedModel":
        return cls(xgboost.Booster(model_file=bytearray(stored)), features)

    def to_bytes(self) -> bytes:
        return bytes(self.booster.save_raw("ubj"))

    def row(self, inputs: Inputs) -> Row:
        return Row(features_of(inputs), day_of_stay(inputs))

    def score(self, rows: Sequence[Row]) -> list[BoostedScore]:
        matrix = np.full((len(rows), len(self.features)), np.nan, np.float32)
        for values, row in zip(matrix, rows, strict=True):
            for name, value in (row.known | {"day": row.day}).items():
                if name in self._columns:
                    values[self._columns[name]] = value
        return [BoostedScore(round(risk, 6), self.name) for risk in self.booster.inplace_predict(matrix).tolist()]
