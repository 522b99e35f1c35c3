"""One hospital's side: it grows trees on its own rows, which never leave this object."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import orjson
import xgboost
from msgspec.structs import replace
from scipy import sparse

from models.boosted.fitting import TrainingSet
from models.boosted.search import DEFAULT, FIXED, Trial
from models.dataset.digests import monthly_digests
from models.dataset.examples import Examples
from models.dataset.landmarks import judged_rows
from models.federated.messages import FOLDS, Grow, Trees
from models.stats.arrays import Floats
from models.stats.splits import patient_folds

TREES_A_TURN = 4
LEAST_RETRAINED = 10


class Candidate(NamedTuple):
    trees: Trees
    """These trees were fitted on everyone."""
    held_out: Floats
    """This is the margin of each judged row, from trees that never saw its patient."""
    settings: dict[str, float]


class Hospital:
    def __init__(self, examples: Examples, trials: list[Trial], seed: int) -> None:
        self.examples = examples
        self._rows, self._seed = examples.rows, seed
        self._leaks = examples.leaks
        self._set = TrainingSet(self._rows, seed)
        self._folds = patient_folds(self._rows["patient"], self._rows["ends_in_fall"], FOLDS, seed)
        self._choice = self._set.search(trials, self._folds >= 0, tuple(self._leaks))
        self._data: dict[tuple[int, tuple[str, ...]], xgboost.DMatrix] = {}
        self.falls = int(self._rows["ends_in_fall"].sum())
        self._digests = monthly_digests(self._rows)
        fits = (self._set.fit(self._choice, self._folds != fold, tuple(self._leaks)) for fold in range(FOLDS + 1))
        own = [Trees(fit.fit.features, fit.trees, examples.simulated, self._digests) for fit in fits]
        self.separate = self._candidate(own, self._choice.trial.settings)

    def retrained(self, other: Trees) -> Candidate:
        """Follow another hospital's trees with half as many as this one's model has, which may use its own features."""
        features = (*other.features, *(name for name in self.separate.trees.features if name not in other.features))
        settings, rounds = self._choice.trial
        start, more = _adapted(other, features, settings), max(rounds // 2, LEAST_RETRAINED)
        return self._candidate([self._grow(start, fold, settings, more) for fold in range(FOLDS + 1)], settings)

    def take_turn(self, request: Grow) -> Trees:
        """Add a few trees.

        The settings are never the coordinator's to choose, so it cannot ask for leaves of one patient.
        """
        settings = DEFAULT.settings | {"eta": DEFAULT.settings["eta"] * request.share}
        return self._grow(request.trees, request.fold, settings, TREES_A_TURN)

    def federated(self, by_fold: Sequence[Trees]) -> Candidate:
        return self._candidate(by_fold, DEFAULT.settings)

    def _grow(self, trees: Trees, fold: int, settings: dict[str, float], rounds: int) -> Trees:
        key = fold, trees.features
        if key not in self._data:
            sample = self._set.sample_with(self._read_here(trees), self._rows, self._folds != fold)
            self._data = {key: sample.data()}
        data, start = self._data[key], _booster(trees) if trees.model else None
        # Each hospital starts from its own fall rate, so that the trees learn who falls and not how many do.
        data.set_base_margin(margins := np.zeros(data.num_row()))
        if start:
            margins = start.predict(data, output_margin=True)
        weights, fell = data.get_weight(), data.get_label()
        offset = np.log((weights @ fell) / ((weights * (1 - fell)) @ np.exp(margins)))
        data.set_base_margin(np.full(data.num_row(), offset))
        seed = {"seed": self._seed, "seed_per_iteration": True}
        first = {} if start else {"base_score": 0.5}
        grown = xgboost.train(FIXED | settings | seed | first, data, rounds, xgb_model=start)
        simulated = trees.simulated or self.examples.simulated
        return Trees(trees.features, bytes(grown.save_raw("ubj")), simulated, trees.learnt_from | self._digests)

    def _candidate(self, by_fold: Sequence[Trees], settings: dict[str, float]) -> Candidate:
        judged = judged_rows(self._rows)
        margins = np.empty(judged.sum())
        for fold, trees in enumerate(by_fold[:FOLDS]):
            matrix = sparse.csr_matrix(self._rows.take(judged & (self._folds == fold)).matrix(self._read_here(trees)))
            margins[self._folds[judged] == fold] = _booster(trees).inplace_predict(matrix, predict_type="margin")
        return Candidate(replace(by_fold[FOLDS], features=self._read_here(by_fold[FOLDS])), margins, settings)

    def _read_here(self, trees: Trees) -> tuple[str, ...]:
        """Others' trees may read what records a fall here. Under another name it is always missing."""
        return tuple(f"left_out_{n}" if name in self._leaks else name for n, name in enumerate(trees.features))


def _booster(trees: Trees) -> xgboost.Booster:
    return xgboost.Booster({"nthread": 1}, model_file=bytearray(trees.model))


def _adapted(trees: Trees, features: tuple[str, ...], settings: dict[str, float]) -> Trees:
    """Rewrite a model for more features.

    XGBoost continues a model only with the columns, and the trees a round, that it was saved with.
    """
    model = orjson.loads(_booster(trees).save_raw("json"))
    forest = model["learner"]["gradient_booster"]["model"]
    forest["gbtree_model_param"]["num_parallel_tree"] = str(settings.get("num_parallel_tree", 1))
    for part in (model["learner"]["learner_model_param"], *(tree["tree_param"] for tree in forest["trees"])):
        part["num_feature"] = str(len(features))
    return replace(trees, features=features, model=orjson.dumps(model))
