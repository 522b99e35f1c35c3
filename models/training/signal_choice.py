"""Chooses which of a history's signals the boosted model is given, and adds their features to the rows.

Every common signal is tried on a sample, and only the few that tell are worked out for every row. The choice is made
again without each fold of patients, so the held-out scores owe nothing to it.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import xgboost
from scipy import sparse

from models.boosted.search import DEFAULT, FIXED
from models.dataset.examples import Examples, Suspect
from models.dataset.rows import Rows
from models.dataset.signals import Source, signal_blocks, widened, with_features
from models.features.needs import FRESH, OF_NUMBERS, signal_of
from models.judging.leaks import moments_around_falls, named_reason, suspects_among, suspects_in
from models.judging.results import FOLDS
from models.patient.windows import Series
from models.progress import Progress
from models.stats.arrays import Ints, Mask
from models.stats.splits import patient_folds, weighted_sample
from models.stats.tails import Group, evidence
from schemas.records.signals import Signal, question_of, signal_named
from schemas.settings.site import Site

FEWEST_PATIENTS = 20
MOST_SIGNALS, MOST_CHOSEN = 500, 32
SAMPLE_FALLS, SAMPLE_OTHERS = 4000, 16_000
TELLING = 13
"""A feature must reach this G statistic at some cut. There are many cuts, so a few in 100 do so by chance."""
ROUGH_RATE, ROUGH_ROUNDS = 0.25, 40
"""The trees that help with the choice are grown quickly."""


def with_chosen_signals(
    examples: Examples, sources: Sequence[Source], site: Site, seed: int, progress: Progress
) -> Examples:
    rows = examples.rows
    progress("Counting results", 0, None)
    signals, suspects = _common(sources)
    series = Series(signals)
    features = [feature for name in series.names for feature in _features_of(name)]
    around = moments_around_falls(rows, seed)
    sample = weighted_sample(rows.fell, rows.at_landmark, SAMPLE_FALLS, SAMPLE_OTHERS, seed)[0]
    moments, ends = np.concatenate([*around, rows.table[sample]]), np.cumsum([0, *map(len, around)])
    blocks = signal_blocks(sources, series, features, moments, partial(progress, "Trying each result"))
    matrix = widened(sparse.csr_array((len(moments), 0), dtype=np.float32), blocks, len(features))

    progress("Choosing results", 0, None)
    nearby = [matrix[start:end] for start, end in pairwise(ends)]
    found = suspects_among(features, nearby, lambda feature: signals[_row(feature)].title, are_signals=True)
    # Each row is listed once, and is left out whole if any of its features is.
    by_row = {_row(one.feature): one for one in sorted(found, key=lambda one: one.left_out)}
    suspects += [*by_row.values(), *suspects_in(rows, around, site)]
    barred = {row for row, one in by_row.items() if one.left_out}
    allowed = np.array([n for n, feature in enumerate(features) if _row(feature) not in barred], int)
    tried, own = matrix[ends[-1] :][:, allowed], rows.take(sample)
    folds = patient_folds(rows["patient"], rows["ends_in_fall"], FOLDS, seed)[sample]
    chosen = [{features[n] for n in allowed[_telling(tried, own, folds != k, seed)]} for k in range(FOLDS + 1)]

    used = sorted(set().union(*chosen))
    names = Series(filter(None, map(signal_of, used))).names
    examples = with_signals(examples, sources, [signals[name] for name in names], used, progress)
    counts = examples.counts + Counter(signals_tried=len({question_of(name) for name in signals}))
    return replace(examples, counts=counts, suspects=suspects, unchosen=[frozenset(used) - one for one in chosen])


def with_signals(
    examples: Examples, sources: Sequence[Source], signals: Sequence[Signal], features: list[str], progress: Progress
) -> Examples:
    """Add these features to the rows, with whether each signal was fresh."""
    series = Series(signal.name for signal in signals)
    features = [*features, *dict.fromkeys(FRESH + question_of(name) for name in series.names)]
    rows = with_features(examples.rows, sources, series, features, partial(progress, "Adding results to each row"))
    return replace(examples, rows=rows, signals=tuple(signals))


def _common(sources: Sequence[Source]) -> tuple[dict[str, Signal], list[Suspect]]:
    """Return the commonest signals with their questions, and those that their names rule out. No fall is looked at."""
    patients: Counter[str] = Counter()
    labels: dict[str, str] = {}
    for source in sources:
        for signal, count in source.found():
            patients[name := signal.name] += count
            labels[question_of(name)] = max(labels.get(question_of(name), ""), signal.label)
    signals: dict[str, Signal] = {}
    ruled_out: dict[str, Suspect] = {}
    for name in sorted((name for name, n in patients.items() if n >= FEWEST_PATIENTS), key=lambda n: (-patients[n], n)):
        signal, row = (signal_named(one, labels[question_of(name)]) for one in (name, question_of(name)))
        if why := named_reason(row):
            ruled_out.setdefault(row.name, Suspect(row.name, row.title, why, True, by_name=True))
        elif why := named_reason(signal):
            ruled_out[name] = Suspect(name, f"{row.title}: {signal.answer}", why, True, by_name=True)
        elif len(signals) < MOST_SIGNALS:
            signals |= {name: signal, row.name: row}
    return signals, list(ruled_out.values())


def _features_of(name: str) -> list[str]:
    if "=" not in name:
        return [f"{kind}:{name}" for kind in OF_NUMBERS]
    return [] if name == question_of(name) else [f"answer:{name}"]


def _row(feature: str) -> str:
    return question_of(feature.partition(":")[2])


def _telling(tried: sparse.csr_array, own: Rows, within: Mask, seed: int) -> Ints:
    """Return the columns that differ before a fall, between patients whom the rows' own features put at like risk.

    Of too many, keep those that trees gain most from.
    """
    tried, known, fell = tried[within], own.features[within], own.fell[within]
    if not (tried.shape[1] and fell.any() and not fell.all()):
        return np.empty(0, int)
    margins = _trees(known, fell, seed).inplace_predict(sparse.csr_matrix(known[~fell]), predict_type="margin")
    odds = np.exp(margins, dtype=float)
    matched = np.random.default_rng(seed).choice(np.flatnonzero(~fell), SAMPLE_OTHERS, p=odds / odds.sum())
    worth = 1 / (((odds / odds.sum()) ** 2).sum() + 1 / SAMPLE_OTHERS)  # as many independent rows would say as much
    cases, others = Group(tried[fell]), Group(tried[matched])

    def strength(column: int) -> float:
        cuts = np.concatenate([cases.cuts(column), others.cuts(column)])
        return float(evidence(cases.tails(column, cuts), others.tails(column, cuts).worth(worth)).max())

    telling = np.array([column for column in range(tried.shape[1]) if strength(column) >= TELLING], int)
    if len(telling) <= MOST_CHOSEN:
        return telling
    gains = _trees(sparse.hstack([tried[:, telling], known]), fell, seed).get_score(importance_type="total_gain")
    gain = np.array([gains.get(f"f{n}", 0.0) for n in range(len(telling))])
    return telling[np.argsort(-gain, kind="stable")[: min(MOST_CHOSEN, np.count_nonzero(gain))]]


def _trees(features: sparse.csr_array, fell: Mask, seed: int) -> xgboost.Booster:
    data = xgboost.DMatrix(sparse.csr_matrix(features), label=fell, nthread=1)
    return xgboost.train(FIXED | DEFAULT.settings | {"seed": seed, "eta": ROUGH_RATE}, data, ROUGH_ROUNDS)
