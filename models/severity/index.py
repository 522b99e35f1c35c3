"""Scores the chance of harm, in plain Python. The bundle stores `SeverityIndex` as JSON."""

import math

from msgspec import Struct

from models.patient.inputs import Inputs
from schemas.outputs import SeverityScore

PREDICTORS = ("age_decades", "female", "osteoporosis", "t_score_below_minus_1.5", "anticoagulant", "recent_procedure")


def predictors_of(inputs: Inputs) -> tuple[float, ...] | None:
    """None where the age is not known."""
    if inputs.age is None:
        return None
    t_score = inputs.value("t_score")
    return (
        (inputs.age - 75) / 10,
        inputs.sex == "female",
        "osteoporosis" in inputs.groups,
        0.0 if t_score is None else -1.5 - t_score,
        any("anticoagulant" in drug.classes for drug in inputs.drugs.values()),
        bool(inputs.procedures),
    )


class SeverityIndex(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    intercept: float
    weights: dict[str, float]
    high_from: float

    def score(self, inputs: Inputs) -> SeverityScore | None:
        if (values := predictors_of(inputs)) is None:
            return None
        log_odds = self.intercept + sum([self.weights[name] * x for name, x in zip(PREDICTORS, values, strict=True)])
        index = 1 / (1 + math.exp(-log_odds))
        return SeverityScore(round(index, 4), index >= self.high_from, self.name)
