"""Chooses the trees' settings by random search, and their calibration, from cross-validation on a weighted sample."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xgboost
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from models.stats.arrays import Floats, Ints, Mask
from models.stats.splits import numbered, patient_folds

INNER_FOLDS = 3
PATIENCE = 15
FIXED = {"objective": "binary:logistic", "nthread": 1, "max_bin": 64}
LEAST_SLOPE = 0.01
"""Where the trees have learnt nothing, calibration flattens their ranking and never reverses it."""


class Trial(NamedTuple):
    settings: dict[str, float]
    rounds: int
    """This is an upper bound, since a search stops early."""


DEFAULT = Trial({"eta": 0.1, "max_depth": 2, "min_child_weight": 4, "colsample_bytree": 0.6, "lambda": 5}, 300)
ADDITIVE = Trial(DEFAULT.settings | {"eta": 0.2, "max_depth": 1}, DEFAULT.rounds)
"""Trees of one split have no interactions, which a few hundred falls can seldom tell from chance."""
# The paper gives no number of rounds, so this is XGBoost's default.
PAPER = Trial(
    {"eta": 0.0089, "num_parallel_tree": 97, "max_depth": 5, "min_child_weight": 3, "colsample_bytree": 0.578}, 10
)


class Choice(NamedTuple):
    trial: Trial
    intercept: float
    slope: float


class Sample(NamedTuple):
    matrix: sparse.csr_array
    fell: Mask
    weights: Floats
    patients: Ints

    def take(self, which: Mask | Ints) -> "Sample":
        return Sample(self.matrix[which], self.fell[which], self.weights[which], self.patients[which])

    def data(self) -> xgboost.DMatrix:
        return xgboost.DMatrix(sparse.csr_matrix(self.matrix), label=self.fell, weight=self.weights, nthread=1)


def random_trials(count: int, seed: int) -> list[Trial]:
    """Draw settings to try. The first two are always the default and the additive model."""
    rng = np.random.default_rng(seed)

    def between(low: float, high: float) -> float:
        return round(float(np.exp(rng.uniform(np.log(low), np.log(high)))), 3)

    def draw() -> dict[str, float]:
        return {
            "eta": between(0.08, 0.3),
            "max_depth": int(rng.integers(1, 6)),
            "min_child_weight": between(1, 30),
            "colsample_bytree": between(0.3, 1),
            "lambda": between(1, 100),
        }

    return [DEFAULT, ADDITIVE, *(Trial(draw(), DEFAULT.rounds) for _ in range(count - 2))][:count]


def choose(trials: list[Trial], sample: Sample, seed: int) -> Choice:
    """Return the shallowest trial that does about as well as the best on patients that it has not seen."""
    folds = patient_folds(sample.patients, sample.fell, INNER_FOLDS, seed)
    splits = [(sample.take(folds != k).data(), sample.take(folds == k).data()) for k in range(INNER_FOLDS)]
    tried, held_out_margins = [], []
    for trial in trials:
        margins, rounds = np.empty(len(folds)), 0
        for k, (training, held_out) in enumerate(splits):
            booster = xgboost.train(
                FIXED | trial.settings | {"seed": seed},
                training,
                trial.rounds,
                evals=[(held_out, "held_out")],
                early_stopping_rounds=PATIENCE,
                verbose_eval=False,
            )
            rounds += (best := booster.best_iteration + 1)
            margins[folds == k] = booster.predict(held_out, output_margin=True, iteration_range=(0, best))
        tried.append(Trial(trial.settings, round(rounds / INNER_FOLDS)))
        held_out_margins.append(margins)
    chosen = min(near_the_best(held_out_margins, sample), key=lambda n: tried[n].settings["max_depth"])
    return Choice(tried[chosen], *platt(held_out_margins[chosen], sample))


def near_the_best(margins: Sequence[Floats], sample: Sample) -> list[int]:
    """Return the trials whose log loss is within one standard error of the least, paired by patient, best first."""
    who, sign = numbered(sample.patients), np.where(sample.fell, -1, 1)
    losses = np.array([np.bincount(who, sample.weights * np.logaddexp(0, sign * one)) for one in margins])
    order = np.argsort(losses.sum(axis=1), kind="stable")
    excess = losses[order] - losses[order[0]]
    return list(map(int, order[excess.sum(axis=1) <= excess.std(axis=1) * np.sqrt(excess.shape[1])]))


def platt(margins: Floats, sample: Sample) -> tuple[float, float]:
    """Fit Platt's scaling. The slope comes first, and the intercept then makes the expected falls equal those seen."""
    spread = margins.std() or 1.0
    scaled = ((margins - margins.mean()) / spread)[:, None]
    fit = LogisticRegression(tol=1e-8).fit(scaled, sample.fell, sample_weight=sample.weights)
    slope = max(float(fit.coef_[0, 0] / spread), LEAST_SLOPE)
    falls = sample.weights[sample.fell].sum()
    intercept = brentq(lambda a: (sample.weights * expit(a + slope * margins)).sum() - falls, -1e4, 1e4)
    return round(intercept, 6), round(slope, 6)
