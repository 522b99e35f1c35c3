import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from models.cox.fitting import (
    Fitted,
    at_risk_by_hour,
    falls_a_day,
    fit_cox,
    partial_likelihood,
    sandwich,
    score_residuals,
)
from models.cox.forms import FORMS
from models.cox.model import CoxFit
from models.cox.report import log_hazard_ratios
from models.cox.sample_size import cox_snell_r2, falls_needed, patients_needed
from models.cox.terms import Term
from models.dataset.rows import COLUMNS, Rows
from models.stats.splines import spline_basis
from schemas.settings.site import Site

DATA = {
    "heart": ("heart.csv", "start", "stop", "event"),
    "cgd": ("cgd.csv", "tstart", "tstop", "status"),
    "pbcseq": ("pbcseq_counting.csv", "tstart", "tstop", "death"),
}


@pytest.fixture
def golden(shared):
    return json.loads((shared / "cox" / "r_golden.json").read_text())


def columns(shared, name, predictors):
    file, start, stop, event = DATA[name]
    frame = pd.read_csv(shared / "cox" / file)
    return frame[list(predictors)].to_numpy(float), *frame[[start, stop]].to_numpy().T, frame[event].to_numpy(bool)


@pytest.mark.parametrize("name", DATA)
def test_fits_match_r(shared, golden, name):
    expected = golden[f"{name}_efron"]
    design, start, stop, event = columns(shared, name, expected["coef"])
    betas, covariance = partial_likelihood(design, start, stop, event, np.ones(len(event)))
    assert betas == pytest.approx(list(expected["coef"].values()), abs=1e-4)
    assert np.sqrt(covariance.diagonal()) == pytest.approx(list(expected["se"].values()), rel=1e-3)


@pytest.mark.parametrize("name", ["cgd", "pbcseq"])
def test_the_baseline_hazard_matches_r(shared, golden, name):
    expected = golden[f"{name}_breslow"]
    design, start, stop, event = columns(shared, name, expected["coef"])
    at_risk = at_risk_by_hour(start, stop, np.exp(design @ list(expected["coef"].values())), stop.max())
    cumulative = np.cumsum(np.bincount(stop[event] - 1, minlength=stop.max()) / at_risk)
    baseline = expected["basehaz_uncentered"]
    assert cumulative[np.array(baseline["time"]) - 1] == pytest.approx(baseline["cumhaz"], rel=1e-6)


def test_robust_standard_errors_match_r(shared, golden):
    expected = golden["cgd_efron"]
    design, start, stop, event = columns(shared, "cgd", expected["coef"])
    data, patients = (design, start, stop, event, np.ones(len(event))), pd.read_csv(shared / "cox" / "cgd.csv")["id"]
    betas, covariance = partial_likelihood(*data)
    robust = sandwich(score_residuals(*data, betas), patients.to_numpy(), covariance)
    assert np.sqrt(robust.diagonal()) == pytest.approx(list(expected["robust_se"].values()), rel=0.01)


def test_counting_each_patient_four_times_does_not_narrow_a_hazard_ratios_interval():
    rng, size = np.random.default_rng(1), 2500
    table = np.zeros(size, COLUMNS)
    table["patient"], table["stop"] = range(size), rng.integers(1, 200, size)
    table["ends_in_fall"] = rng.random(size) < 0.1
    rows = Rows(table, sparse.csr_array(np.c_[rng.integers(20, 100, size), rng.random(size) < 0.3]), ["age", "falls"])

    def error(rows):
        return log_hazard_ratios(fit_cox(FORMS["refitted"], rows, np.ones(len(rows), bool), 1), Site())["age"].se

    assert error(rows.take(np.arange(size).repeat(4))) == pytest.approx(error(rows), rel=0.1)


def test_spline_bases_match_r(golden):
    for spline in golden["rcs"].values():
        assert np.allclose([spline_basis(x, spline["knots"]) for x in spline["x"]], spline["basis"], atol=1e-9)


def test_a_column_that_others_imply_gets_no_coefficient():
    rng = np.random.default_rng(1)
    x = rng.integers(2, size=3000).astype(float)
    stop = np.ceil(rng.exponential(30 / 2**x)).astype(int)
    betas, _ = partial_likelihood(np.c_[x, 1 - x, np.ones(3000)], 0 * stop, stop, stop > 0, np.ones(3000))
    assert betas == pytest.approx([np.log(2), 0, 0], abs=0.1)


def test_sample_size_gives_the_cox_papers_figure():
    """Its 330 falls at 11.75 a parameter are 28 parameters."""
    assert patients_needed(28, 0.143) == 1619


def test_the_anticipated_r2_is_a_little_under_that_of_a_fit_with_that_concordance():
    rng = np.random.default_rng(1)
    x = rng.normal(size=20_000)
    times = rng.exponential(np.exp(-0.75 * x))
    order = np.argsort(times)[:2000]
    concordance = np.mean([(x[times > times[n]] < x[n]).mean() for n in order[::4]])
    risk_sets = np.cumsum(np.exp(0.75 * x[np.argsort(-times)]))[::-1][:2000]
    ratio = 2 * (0.75 * x[order] - np.log(risk_sets / np.arange(20_000, 18_000, -1))).sum()
    assert 0.6 < cox_snell_r2(concordance, 2000, 20_000) / (1 - np.exp(-ratio / 20_000)) < 1
    assert falls_needed(20, 0.7, 100, 10_000) > 2 * falls_needed(20, 0.8, 100, 10_000) > 300


def test_a_trend_over_the_years_and_one_patient_who_keeps_falling_leave_the_risks_calibrated():
    rng, size = np.random.default_rng(1), 60_000
    table = np.zeros(size, COLUMNS)
    table["start"] = 12 * rng.integers(10, size=size)
    table["stop"] = table["start"] + 12
    years, falls = rng.uniform(2024, 2027, size).round(2), (rng.random(size) < 0.02).astype(float)
    table["ends_in_fall"] = rng.random(size) < 0.005 * np.exp(0.6 * (years - 2025)) * 2.5**falls
    falls[:30] = np.arange(30)
    values = np.c_[rng.integers(20, 100, size), years, falls].ravel()
    features = sparse.csr_array((values, [0, 1, 2] * size, range(0, 3 * size + 1, 3)))
    rows, everyone = Rows(table, features, ["age", "years", "falls"]), np.ones(size, bool)
    fitted = fit_cox(FORMS["refitted"], rows, everyone, 1)
    ratios = log_hazard_ratios(fitted, Site())
    assert ratios["years"].value == pytest.approx(0.6 * 3, abs=0.5)
    assert ratios["falls"].value == pytest.approx(np.log(2.5), abs=0.4)
    expected = falls_a_day(fitted.fit, rows, everyone)[30:].sum() / 2
    assert expected == pytest.approx(table["ends_in_fall"].sum(), rel=0.02)


@pytest.mark.parametrize("highest", [-0.2, 0.4, 3])
def test_the_published_models_ratio_is_for_one_unit_whatever_range_the_history_covers(highest):
    fit = CoxFit("recalibrated", (Term("published", -2, highest, -0.5, betas=(0.9,)),), ((0, 0.003),), 1)
    ratio = log_hazard_ratios(Fitted(fit, np.array([[0.04]])), Site())["published"]
    assert (ratio.value, ratio.se) == pytest.approx((0.9, 0.2))
