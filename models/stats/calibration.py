"""Whether predicted risks are the risks that were seen, and whether acting on them does good."""

import numpy as np
from msgspec import Struct
from sklearn.linear_model import PoissonRegressor

from models.stats.arrays import Floats, Mask
from models.stats.cells import SMALLEST_CELL
from models.stats.splines import spline_basis

POISSON_BINS = 200


class Calibration(Struct):
    observed_over_expected: float
    predicted: list[float]
    observed: list[float]


def calibration_by_tenths(risks: Floats, outcome: Mask) -> Calibration:
    """Compare the risks with the outcome in tenths. A tenth with too few cases to show is pooled with the next."""
    tenths = np.searchsorted(np.quantile(risks, np.arange(1, 10) / 10), risks)
    groups, group, held, left = [], 0, 0, outcome.sum()
    for cases in np.bincount(tenths, outcome):
        groups.append(group)
        held, left = held + cases, left - cases
        if min(held, left) >= SMALLEST_CELL:
            group, held = group + 1, 0
    pooled = np.array(groups)[tenths]
    predicted, observed = (np.bincount(pooled, values) / np.bincount(pooled) for values in (risks, outcome))
    return Calibration(float(outcome.sum() / risks.sum()), predicted.tolist(), observed.tolist())


def poisson_calibration(log_hazards: Floats, expected: Floats, events: Mask, days: Floats) -> Calibration:
    """Regress events on a spline of the linear predictor, offset by the log of those expected. Rates are per day.

    This is the Cox paper's method. Rows are first pooled into narrow bins, which leaves the likelihood much the same.
    """
    bins = np.searchsorted(np.unique(np.quantile(log_hazards, np.arange(1, POISSON_BINS) / POISSON_BINS)), log_hazards)
    totals = np.array([np.bincount(bins, each) for each in (log_hazards * expected, expected, events)])
    weighted, due, seen = totals[:, totals[1] > 0]
    centres = weighted / due
    knots = np.unique(np.quantile(centres, [0.1, 0.5, 0.9])).tolist()

    def design(values: Floats) -> list[list[float]]:
        return [spline_basis(x, knots) if len(knots) == 3 else [x] for x in values.tolist()]

    fit = PoissonRegressor(alpha=1e-8, max_iter=1000).fit(design(centres), seen / due, sample_weight=due)
    grid = np.linspace(np.quantile(log_hazards, 0.01), np.quantile(log_hazards, 0.99), 25)
    predicted = np.exp(grid) * expected.sum() / (days * np.exp(log_hazards)).sum()
    observed = predicted * fit.predict(design(grid))
    return Calibration(float(seen.sum() / due.sum()), predicted.tolist(), observed.tolist())


def net_benefit(flags: Mask, outcome: Mask, threshold: float) -> float:
    """Return the true flags a row, less false ones weighted by the threshold's odds (Vickers and Elkin 2006)."""
    true = np.count_nonzero(flags & outcome)
    return benefit_of(int(true), int(np.count_nonzero(flags) - true), threshold) / len(outcome)


def benefit_of(true: int, false: int, threshold: float) -> float:
    return float(true - false * threshold / (1 - threshold))
