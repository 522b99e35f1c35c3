"""Whether those who had the outcome scored above those who did not."""

import numpy as np

from models.stats.arrays import Floats, Ints, Mask
from models.stats.cells import SMALLEST_CELL
from models.stats.estimates import Statistic

GRID = np.linspace(0, 1, 51)


def auc(scores: Floats, outcome: Mask, patients: Ints) -> Statistic:
    """Return the area under the ROC curve. With one row a patient, its error is DeLong's with n in place of n - 1."""
    levels = np.unique(scores, return_inverse=True)[1]
    cases, controls = (np.bincount(levels, side) for side in (outcome, ~outcome))
    controls_below = (np.cumsum(controls) - controls / 2) / controls.sum()
    cases_above = 1 - (np.cumsum(cases) - cases / 2) / cases.sum()
    area = (cases * controls_below).sum() / cases.sum()
    of_cases, of_controls = (controls_below - area) / cases.sum(), (cases_above - area) / controls.sum()
    return Statistic.by_patient(area, np.where(outcome, of_cases[levels], of_controls[levels]), patients)


def flag_share(scores: Floats, share: float) -> Floats:
    """Return each row's chance of a flag when that share is flagged. Rows that tie at the threshold draw lots."""
    threshold = np.quantile(scores, 1 - share, method="inverted_cdf")
    above, tied = scores > threshold, scores == threshold
    return above + tied * (share * len(scores) - above.sum()) / tied.sum()  # type: ignore[no-any-return]


def sensitivity(flags: Floats, outcome: Mask, patients: Ints) -> Statistic:
    """Return the share of the cases that are flagged. Its interval takes the threshold as given."""
    caught = flags[outcome].mean()
    return Statistic.by_patient(caught, outcome * (flags - caught) / outcome.sum(), patients)


def counts_from_the_top(scores: Floats, outcome: Mask) -> tuple[Floats, Floats, Floats]:
    """Return each distinct score, highest first, with the cases and the controls that score as much or more."""
    values, levels = np.unique(scores, return_inverse=True)
    cases, controls = (np.cumsum(np.bincount(levels, side)[::-1], dtype=float) for side in (outcome, ~outcome))
    return values[::-1], cases, controls


def blunted(scores: Floats, outcome: Mask) -> Floats:
    """Tie neighbouring scores together, so that there are never only a few cases between two thresholds."""
    values, cases, _ = counts_from_the_top(scores, outcome)
    cuts, place = [], np.searchsorted(cases, SMALLEST_CELL)
    while place < len(cases) and cases[-1] - cases[place] >= SMALLEST_CELL:
        cuts.append(values[place])
        place = np.searchsorted(cases, cases[place] + SMALLEST_CELL)
    return np.searchsorted(cuts[::-1], scores, "right").astype(float)


def roc_curve(scores: Floats, outcome: Mask) -> Floats:
    """Return the sensitivity at each false positive rate in GRID."""
    _, cases, controls = counts_from_the_top(scores, outcome)
    return np.interp(GRID, np.r_[0, controls / controls[-1]], np.r_[0, cases / cases[-1]])


def precision_curve(scores: Floats, outcome: Mask) -> Floats:
    """Return the PPV at each sensitivity in GRID after the first, with ties broken by lot."""
    _, cases, controls = counts_from_the_top(scores, outcome)
    caught = GRID[1:] * cases[-1]
    return caught / (caught + np.interp(caught, np.r_[0, cases], np.r_[0, controls]))  # type: ignore[no-any-return]


def average_precision(scores: Floats, outcome: Mask) -> float:
    _, cases, controls = counts_from_the_top(scores, outcome)
    return float((np.diff(cases, prepend=0) * cases / (cases + controls)).sum() / cases[-1])


def f1_threshold(scores: Floats, outcome: Mask) -> float:
    values, cases, controls = counts_from_the_top(scores, outcome)
    return float(values[np.argmax(cases / (cases + controls + cases[-1]))])
