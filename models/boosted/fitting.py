"""Fits the trees to the patients in a bed at noon and at midnight."""

from collections.abc import Sequence

import numpy as np
import xgboost
from scipy import sparse
from scipy.special import expit

from models.boosted.model import BoostedModel
from models.boosted.search import FIXED, Choice, Sample, Trial, choose
from models.boosted.stored import BoostedFit
from models.dataset.rows import BETWEEN, Rows, TooLittleData
from models.features.context import CONTEXT
from models.features.needs import FRESH, signal_of
from models.stats.arrays import Floats, Mask
from models.stats.cells import in_words
from models.stats.splits import numbered, weighted_sample

FEWEST_FALLS = 50
FEWEST_PATIENTS_A_FEATURE = 20
MOST_FEATURES = 1000
MOST_VALUES = 10_000_000
"""Where the rows with no fall hold more values, they are sampled, and weighted to keep falls as rare as they are."""
SEARCH_FALLS, SEARCH_OTHERS = 10_000, 40_000


class TrainingSet:
    def __init__(self, rows: Rows, seed: int) -> None:
        if (falls := (rows.fell & rows.at_landmark).sum()) < FEWEST_FALLS:
            raise TooLittleData(
                f"No boosted model: it needs {FEWEST_FALLS} falls by patients in a bed at the midnight before, "
                f"and the history has {in_words(falls)}."
            )
        usable = (rows["clock"] != BETWEEN) & rows["followed"]
        most = MOST_VALUES * len(rows) // rows.features.nnz
        self._rows, weights = weighted_sample(rows.fell, usable, len(rows), most, seed)
        kept = rows.take(self._rows)
        self._features = _common_features(kept)
        self._sample = Sample(kept.matrix(self._features), kept.fell, weights, kept["patient"].copy())
        self._seed = seed

    def sample_with(self, features: Sequence[str], rows: Rows, within: Mask) -> Sample:
        """Return the sample under a schema that is shared with other hospitals.

        `rows` is the history that this set was made from.
        """
        kept = within[self._rows]
        return self._sample.take(kept)._replace(matrix=rows.take(self._rows[kept]).matrix(features))

    def search(self, trials: list[Trial], within: Mask, without: tuple[str, ...] = ()) -> Choice:
        """Choose among the trials. `within` picks rows of the whole history, here and in `fit`."""
        sample = self._sample
        rows, weights = weighted_sample(sample.fell, within[self._rows], SEARCH_FALLS, SEARCH_OTHERS, self._seed)
        matrix = sample.matrix[rows][:, self._columns(without)]
        return choose(
            trials, sample.take(rows)._replace(matrix=matrix, weights=sample.weights[rows] * weights), self._seed
        )

    def _columns(self, without: tuple[str, ...]) -> list[int]:
        return [column for column, name in enumerate(self._features) if name not in without]

    def fit(self, choice: Choice, within: Mask, without: tuple[str, ...] = ()) -> BoostedModel:
        columns = self._columns(without)
        sample, (settings, rounds) = self._sample.take(within[self._rows]), choice.trial
        data = sample._replace(matrix=sample.matrix[:, columns]).data()
        booster = xgboost.train(FIXED | settings | {"seed": self._seed}, data, rounds)
        features = tuple(self._features[column] for column in columns)
        fit = BoostedFit(features, settings, rounds, choice.intercept, choice.slope)
        return BoostedModel(bytes(booster.save_raw("ubj")), fit)


def boosted_risks(model: BoostedModel, rows: Rows) -> Floats:
    """Return each row's risk of a fall in the next 24 hours, as `BoostedModel.score` gives it."""
    matrix = sparse.csr_matrix(rows.matrix(model.fit.features))
    margins = model.booster.inplace_predict(matrix, predict_type="margin")
    return expit(model.fit.intercept + model.fit.slope * margins.astype(float))  # type: ignore[no-any-return]


def _common_features(rows: Rows) -> list[str]:
    """Choose the features without a look at the falls.

    Of a diagnosis code and a group that always go together, the group stays.
    """
    features, who = rows.features, numbered(rows["patient"])
    present = sparse.csr_array((np.ones_like(features.data), features.indices, features.indptr), features.shape)
    belongs = sparse.csr_array((np.ones(len(who), np.float32), (who, np.arange(len(who)))))
    patients = np.bincount((belongs @ present).indices, minlength=len(rows.names))
    fingerprints = np.random.default_rng(0).random(len(rows)) @ present
    groups = {fingerprints[column] for column, name in enumerate(rows.names) if name.startswith("has:")}
    ranked = [
        name
        for column in np.argsort(-patients, kind="stable")
        if patients[column] >= FEWEST_PATIENTS_A_FEATURE
        and (name := rows.names[column]) not in CONTEXT
        and not name.startswith(FRESH)
        and not (name.startswith("icd:") and fingerprints[column] in groups)
    ]
    return sorted({*ranked[:MOST_FEATURES], *filter(signal_of, ranked)})
