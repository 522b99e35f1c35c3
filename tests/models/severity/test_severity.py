import subprocess
import sys
from datetime import timedelta

import msgspec
import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score, roc_curve

from models.bundle import Bundle, load_bundle, save_bundle
from models.dataset.examples import FallExample
from models.dataset.rows import TooLittleData
from models.features.view import view_at
from models.patient.drugs import Drug
from models.severity import views
from models.severity.comparison import bootstrap_interval
from models.severity.ensemble import Falls, fit_ensemble
from models.severity.fitting import fit_severity, index_of
from models.severity.learners import youden_threshold
from models.severity.report import severity_section
from models.stats.discrimination import auc
from schemas.records.events import Diagnosis, Observation, Procedure
from schemas.settings.site import Site
from tests.messages import START, Patient, Scored, segment

FACT = {"patient": "p", "id": "f", "at": START, "known_at": START}


def draw_falls(count, seed, noise=False, each=1):
    """Harm depends on every view, and on 1 of 40 diagnoses. A patient's `each` falls are all alike."""
    patient, rng, falls = Patient(), np.random.default_rng(seed), []
    record = Scored(patient.admit()).states[patient.key].record
    blank = view_at(record, record.stays[0], START, Site()).inputs
    for who in range(count // each):
        age, female, scanned, operated, thinned = int(rng.normal(74, 12)), *(rng.random(4) < [0.5, 0.25, 0.3, 0.2])
        codes = [f"K{n}.9" for n in rng.integers(10, 49, rng.integers(0, 5))] + ["M81.0"] * (rng.random() < 0.15)
        t_score, morse = round(rng.normal(-1.5, 1), 1), float(rng.choice([15, 35, 60]))
        measures = {"morse": morse} | ({"t_score": t_score} if scanned else {})
        inputs = msgspec.structs.replace(
            blank,
            age=age,
            sex="female" if female else "male",
            race=str(rng.choice(["a", "b"])),
            diagnoses=[Diagnosis(**FACT, code=code) for code in codes],
            procedures=[Procedure(**FACT, code=f"P{rng.integers(8)}")] * int(operated),
            measures={name: Observation(**FACT, measure=name, value=x, region="hip") for name, x in measures.items()},
            drugs={"x": Drug(("anticoagulant" if thinned else "diuretic",), START, False, [])},
        )
        effects = 0.04 * (age - 74), 0.4 * female, "M81.0" in codes, 0.6 * scanned * (-1.5 - t_score), 0.6 * operated
        chance = 0.2 if noise else float(expit(-2.4 + sum(effects) + 0.8 * thinned))
        harmed = rng.random() < chance
        harm = (("major" if harmed else "minor"), None) if who % 2 else (None, 6 if harmed else 5)
        falls += [FallExample(inputs, *harm, who, "ELM", chance)] * each
    return falls


@pytest.fixture(scope="module")
def fitted():
    table = Falls.of(draw_falls(5000, 1), with_race=False)
    ensemble = fit_ensemble(table, 1)
    return ensemble, index_of(ensemble, table), table


def test_on_5000_falls_it_comes_close_to_the_truth(fitted):
    index, new = fitted[1], draw_falls(6000, 2)
    harmful, risks = [fall.harmful for fall in new], [index.score(fall.inputs).index for fall in new]
    assert roc_auc_score(harmful, risks) > roc_auc_score(harmful, [fall.true_probability for fall in new]) - 0.03
    assert np.mean(risks) == pytest.approx(np.mean(harmful), abs=0.02)
    assert set(index.views) == {"demographics", "diagnoses", "procedures", "bone_density", "drugs"}


def test_live_scores_from_a_saved_bundle_are_the_fitted_models(fitted, tmp_path):
    ensemble, _, table = fitted
    new = draw_falls(300, 3)
    columns = ensemble.columns(Falls.of(new, with_race=False))
    for model in (ensemble, ensemble._replace(weights=np.linspace(0.1, 0.4, len(ensemble.weights)))):
        save_bundle(Bundle(severity=index_of(model, table)), tmp_path)
        index = load_bundle(tmp_path).severity
        assert [index.score(fall.inputs).index for fall in new] == pytest.approx(model.risks(columns), abs=1e-6)


def test_live_scoring_imports_no_numerical_library(fitted, tmp_path):
    save_bundle(Bundle(severity=fitted[1]), tmp_path)
    code = (
        "import sys, pathlib; from models.bundle import load_bundle; from tests.messages import *; "
        "risk = Scored(Patient().admit(), bundle=load_bundle(pathlib.Path(sys.argv[1]))).risk; "
        "print(risk['severity']['index'] > 0, {'numpy', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True).stdout == b"True set()\n"


def test_a_missing_view_gets_its_youden_threshold_and_a_flag(fitted):
    ensemble, _, table = fitted
    known = np.array([bool(row) for row in table.views["bone_density"]])
    columns = ensemble.stacked[:, ensemble.labels.index("bone_density: logistic") :][:, :3]
    false_positives, sensitivity, thresholds = roc_curve(table.harmful[known], columns[known, 0])
    youden = thresholds[np.argmax(sensitivity - false_positives)]
    assert youden_threshold(columns[known, 0], table.harmful[known]) == youden
    assert set(columns[~known, 0]) == {youden} and (columns[:, 2] == ~known).all()


def test_it_starts_from_age_and_sex_and_alerts_as_views_arrive(fitted):
    patient, bundle = Patient(born="19600101", sex="M"), Bundle(severity=fitted[1])
    messages = [
        patient.admit(),
        patient.morse(60, 1),
        patient.diagnose("M81.0", 2),
        patient.adt("A08", 3, segment("PR1", f1=1, f3="P1", f5=patient.stamp(3))),
        patient.result("38264-8^^LN", -3.5, 4),
    ]
    steps = [Scored(*messages[:n], bundle=bundle) for n in (2, 3, 4, 5)]
    indices = [step.risk["severity"]["index"] for step in steps]
    assert indices[0] > 0 and indices == sorted(set(indices))
    kinds = [[kind for kind, _, _ in step.alerts] for step in steps]
    assert kinds[0] == ["high_risk"] and "high_injury_risk" in kinds[-1]
    later = Scored(*messages, bundle=bundle, until=patient.time(4) + timedelta(days=11))
    assert later.risk["severity"]["index"] < indices[-1]


@pytest.mark.slow
def test_noise_scores_a_half_after_selection_even_when_patients_fall_again():
    falls = draw_falls(900, 4, noise=True, each=3)
    index, held_out = fit_severity(falls, 1)
    section = severity_section(index, falls, Site(), 1, held_out)
    results = section.metrics["severity"]["all_falls"]
    assert len(results) == 8 and all(abs(each.auc.value - 0.5) <= 3 * each.auc.se for each in results.values())
    assert "no better than chance" in section.finding and index.high_from is None


@pytest.mark.parametrize("seed", [4, 5, 6])
@pytest.mark.slow
def test_an_index_that_selection_alone_flatters_is_never_high(seed):
    table = Falls.of(falls := draw_falls(300, seed, noise=True), with_race=False)
    ensemble = fit_ensemble(table, 1, quick=True)
    assert auc(ensemble.risks(ensemble.stacked), table.harmful, table.patients).estimate.low > 0.5
    assert fit_severity(falls, 1, quick=True).model.high_from is None


def test_the_report_compares_it_overall_and_at_high_risk_and_finds_the_harmful_diagnosis(fitted):
    falls = draw_falls(700, 5)
    metrics = severity_section(fitted[1], falls, Site(), 1).metrics["severity"]
    for group, among in (("all_falls", falls), ("high_risk", [f for f in falls if f.inputs.value("morse") >= 45])):
        expected = roc_auc_score([f.harmful for f in among], [fitted[1].score(f.inputs).index for f in among])
        assert metrics[group]["index"].auc.value == pytest.approx(expected)
    results = metrics["all_falls"]
    assert results["morse"].index_gain.low > 0 and all(
        each.auc.value > 0.58 for n, each in results.items() if n != "morse"
    )
    assert min(metrics["most_harmful_diagnoses"], key=lambda each: each.p).category == "icd10 M81"


def test_the_bootstrap_interval_agrees_with_delongs():
    rng = np.random.default_rng(1)
    harmful, who = (rng.random(400) < 0.3).repeat(2), np.arange(400).repeat(2)
    scores = rng.normal(size=400).repeat(2) + harmful
    delong = auc(scores, harmful, who).estimate
    assert bootstrap_interval(scores, harmful, who, 1) == pytest.approx((delong.low, delong.high), abs=0.008)


@pytest.mark.slow
def test_a_new_view_is_one_definition_and_race_is_used_only_if_asked_for(monkeypatch):
    falls = [
        fall._replace(harm=None, harm_score=8 if (fall.inputs.race, fall.inputs.value("morse")) == ("a", 60) else 1)
        for fall in draw_falls(400, 6)
    ]
    monkeypatch.setitem(views.VIEWS, "morse", lambda inputs: (("morse", inputs.value("morse") / 30),))
    plain, asked = (fit_severity(falls, 1, quick=True, with_race=with_race).model for with_race in (False, True))
    assert "morse" in plain.views and "race" not in plain.views and "race" in asked.views
    assert plain.high_from and asked.high_from


def test_a_diagnosis_that_records_the_fall_changes_no_index():
    def bruised(fall):
        diagnoses = [*fall.inputs.diagnoses, Diagnosis(**FACT, code="S00.93")]
        return fall._replace(inputs=msgspec.structs.replace(fall.inputs, diagnoses=diagnoses))

    falls = draw_falls(400, 6)
    leaky = [bruised(fall) if fall.harmful else fall for fall in falls]
    clean, index = (fit_severity(some, 1, quick=True, barred=frozenset({"icd:S009"})).model for some in (falls, leaky))
    assert "diagnoses" in index.views and index.views == clean.views
    assert all(index.score(bruised(fall).inputs) == clean.score(fall.inputs) for fall in falls)


def test_too_few_falls_give_no_index():
    with pytest.raises(TooLittleData, match="needs 30 falls"):
        fit_severity(draw_falls(100, 1), 1)
