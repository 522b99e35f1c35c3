"""Fits a Cox model with lifelines, and scores rows with it."""

import warnings
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from lifelines import CoxTimeVaryingFitter
from lifelines.exceptions import ConvergenceError
from msgspec.structs import replace
from sklearn.linear_model import PoissonRegressor

from models.cox.forms import Form, terms_of
from models.cox.model import CoxFit
from models.cox.published import FOLLOW_UP_HOURS
from models.cox.terms import Term
from models.dataset.rows import Rows, TooLittleData
from models.stats.arrays import Floats, Ints, Mask
from models.stats.splits import weighted_sample

CONTROLS_A_FALL = 25
FEWEST_CONTROLS, MOST_CONTROLS = 10_000, 200_000
FALLS_A_STEP = 150
"""Days are pooled until each step of the baseline has so many falls, so that it is good to about a twelfth."""


class Fitted(NamedTuple):
    fit: CoxFit
    covariance: Floats
    """This is the covariance of the terms' coefficients, in their order."""
    robust: Floats | None = None
    """This is their covariance once the sampling of rows, and patients who fall again, are allowed for."""


class _Fitter(CoxTimeVaryingFitter):  # type: ignore[misc]
    def _compute_cumulative_baseline_hazard(self, *_: object) -> pd.DataFrame:
        """lifelines spends a fifth of each fit on the sample's baseline, and `_baseline` gives that of every row."""
        return pd.DataFrame({"baseline hazard": [0.0]})


def followed_rows(rows: Rows) -> Mask:
    """Pick out the first 14 days of patients of known age."""
    return (rows["stop"] <= FOLLOW_UP_HOURS) & (rows.levels("age")[1] > 0)


def fit_cox(form: Form, rows: Rows, within: Mask, seed: int, without: tuple[str, ...] = ()) -> Fitted:
    """Fit one form to the rows `within`.

    lifelines takes time in proportion to rows times distinct event times, so it gets whole hours and a sample.
    """
    within, fell = within & followed_rows(rows), rows["ends_in_fall"]
    sample, weights = _case_cohort(rows, within, seed)
    terms = [term for term in terms_of(form, rows, within) if term.feature not in without]
    if not terms:
        raise TooLittleData("its predictors do not vary among the patients who fell, or record the falls")
    design = np.hstack([_design(term, rows, sample) for term in terms])
    start, stop = _whole_hours(rows, sample)
    used = start < stop
    data = design[used], start[used], stop[used], fell[sample][used], weights[used]
    betas, covariance = partial_likelihood(*data)
    robust = sandwich(score_residuals(*data, betas), rows["patient"][sample][used], covariance)
    ends = pairwise([0, *accumulate(len(term.basis(0)) for term in terms)])
    fitted = tuple(replace(t, betas=tuple(betas[a:b].round(8).tolist())) for t, (a, b) in zip(terms, ends, strict=True))
    fit, midnights = CoxFit(form.name, fitted, _baseline(fitted, rows, within), 1.0), within & rows.at_landmark
    if seen := rows.fell[midnights].sum():
        fit = replace(fit, day_factor=round(float(seen / cox_risks(fit, rows, midnights).sum()), 4))
    return Fitted(fit, covariance, robust)


def _case_cohort(rows: Rows, within: Mask, seed: int) -> tuple[Ints, Floats]:
    """Sample the rows, keeping all that end in a fall.

    Rows that follow a fall are few and weigh heavily, so they are sampled apart.
    """
    fell, (counts, codes) = rows["ends_in_fall"], rows.levels("falls")
    falls, after_a_fall = int((within & fell).sum()), (counts > 0)[codes]
    controls = min(max(CONTROLS_A_FALL * falls, FEWEST_CONTROLS), MOST_CONTROLS)
    parts = [weighted_sample(fell, within & side, falls, controls, seed) for side in (after_a_fall, ~after_a_fall)]
    return np.concatenate([sample for sample, _ in parts]), np.concatenate([weights for _, weights in parts])


def partial_likelihood(design: Floats, start: Ints, stop: Ints, event: Mask, weights: Floats) -> tuple[Floats, Floats]:
    """Return the coefficients and their covariance, with Efron's ties. A column that earlier ones imply gets 0."""
    centred = design - design.mean(axis=0)
    kept = np.flatnonzero(np.abs(np.diag(np.linalg.qr(centred, mode="r"))) > 1e-6 * (1 + np.abs(centred).max(axis=0)))
    frame = pd.DataFrame(design[:, kept], columns=[f"x{column}" for column in kept])
    frame = frame.assign(start=start, stop=stop, event=event, weight=weights)
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            warnings.filterwarnings("error", "Newton-Raphson failed")
            guess = _poisson_guess(centred[:, kept], stop - start, event, weights)
            fitter = _Fitter().fit(frame, "event", weights_col="weight", initial_point=guess)
    except (ConvergenceError, Warning, np.linalg.LinAlgError):
        raise TooLittleData("its fit did not converge") from None
    betas, covariance = np.zeros(design.shape[1]), np.zeros((design.shape[1],) * 2)
    betas[kept], covariance[np.ix_(kept, kept)] = fitter.params_, fitter.variance_matrix_
    return betas, covariance


def _poisson_guess(centred: Floats, hours: Ints, event: Mask, weights: Floats) -> Floats:
    """Guess the coefficients, in lifelines' own scale.

    lifelines has no line search, and from 0 it diverges when a few patients fall many times.
    """
    guess = PoissonRegressor(alpha=1e-8, solver="newton-cholesky", tol=1e-8)
    return guess.fit(centred / centred.std(axis=0, ddof=1), event / hours, weights * hours).coef_  # type: ignore[no-any-return]


def at_risk_by_hour(start: Ints, stop: Ints, hazards: Floats, hours: int) -> Floats:
    """Return the summed hazards of those at risk at hours 1, 2 and so on, which are Breslow's denominators."""
    entering, leaving = (np.bincount(edge, hazards, hours + 1) for edge in (start, stop))
    return np.cumsum(entering - leaving)[:hours]


def score_residuals(design: Floats, start: Ints, stop: Ints, event: Mask, weights: Floats, betas: Floats) -> Floats:
    """Return each row's weighted share of the partial likelihood's gradient, with Breslow's ties."""
    centred, hours = design - design.mean(axis=0), int(stop.max())
    hazards = weights * np.exp(centred @ betas)
    falls = np.bincount(stop[event] - 1, weights[event], hours)
    at_risk = np.where(falls > 0, at_risk_by_hour(start, stop, hazards, hours), np.inf)
    residuals: Floats = np.empty_like(centred)
    baseline = np.cumsum(np.r_[0, falls / at_risk])
    for n, values in enumerate(centred.T):
        means = at_risk_by_hour(start, stop, hazards * values, hours) / at_risk
        usual = np.cumsum(np.r_[0, means * falls / at_risk])
        expected = hazards * (values * (baseline[stop] - baseline[start]) - (usual[stop] - usual[start]))
        residuals[:, n] = event * weights * (values - means[stop - 1]) - expected
    return residuals


def sandwich(residuals: Floats, patients: Ints, covariance: Floats) -> Floats:
    """Return the robust covariance, which takes patients, and not rows, to be independent."""
    influence = pd.DataFrame(residuals).groupby(patients).sum().to_numpy() @ covariance
    return influence.T @ influence  # type: ignore[no-any-return]


def log_hazards(terms: tuple[Term, ...], rows: Rows, which: Mask) -> Floats:
    total = np.zeros(np.count_nonzero(which))
    for term in terms:
        values, codes = rows.levels(term.feature)
        total += np.array([term.effect(value) for value in values.tolist()])[codes[which]]
    return total


def falls_a_day(fit: CoxFit, rows: Rows, which: Mask) -> Floats:
    daily = np.array(fit.daily_baseline())
    days = np.minimum(rows["start"][which] // 24, len(daily) - 1).astype(int)
    return daily[days] * np.exp(log_hazards(fit.terms, rows, which))  # type: ignore[no-any-return]


def cox_risks(fit: CoxFit, rows: Rows, which: Mask) -> Floats:
    """Return each row's risk of a fall in the next 24 hours, as `CoxModel.score` gives it."""
    return -np.expm1(-falls_a_day(fit, rows, which) * fit.day_factor)  # type: ignore[no-any-return]


def _design(term: Term, rows: Rows, which: Ints) -> Floats:
    values, codes = rows.levels(term.feature)
    return np.array([term.basis(value) for value in values.tolist()]).take(codes[which], axis=0)


def _whole_hours(rows: Rows, which: Ints | Mask) -> tuple[Ints, Ints]:
    """A row is at risk at each whole hour that it covers, and a fall counts at the next whole hour."""
    start, stop = rows["start"][which].astype(int), rows["stop"][which]
    return start, np.where(rows["ends_in_fall"][which], np.maximum(np.ceil(stop), start + 1), stop).astype(int)


def _baseline(terms: tuple[Term, ...], rows: Rows, within: Mask) -> tuple[tuple[int, float], ...]:
    """Return Breslow's baseline from every row, averaged over each step with each hour weighted by who was at risk."""
    start, stop = _whole_hours(rows, within)
    hazards = np.exp(log_hazards(terms, rows, within))
    falls = np.bincount(stop[rows["ends_in_fall"][within]] - 1, minlength=FOLLOW_UP_HOURS).reshape(-1, 24).sum(axis=1)
    days_at_risk = at_risk_by_hour(start, stop, hazards, FOLLOW_UP_HOURS).reshape(-1, 24).mean(axis=1)
    firsts = [0]
    for day in range(1, len(falls)):
        if min(falls[firsts[-1] : day].sum(), falls[day:].sum()) >= FALLS_A_STEP:
            firsts.append(day)
    rates = np.add.reduceat(falls, firsts) / np.add.reduceat(days_at_risk, firsts)
    return tuple((first, float(f"{rate:.8g}")) for first, rate in zip(firsts, rates, strict=True))
