"""A hospital's own scale, measure and factor reach the models and the report with no change to the code."""

import json
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from models.boosted.search import DEFAULT
from models.cox.forms import forms_for
from models.dataset.examples import Suspect
from models.dataset.landmarks import Landmarks, features_of_scale
from models.document.page import write_report
from models.federated.runs import learn_from_others
from models.progress import unwatched
from models.simulation import write_history
from models.training.development import develop
from models.training.runs import fit_and_judge, judge_bundle
from schemas.settings.site import Site
from streams.offline.training.history import replay_history
from tests.messages import Patient, Scored

# The simulator's Morse totals and heart rates arrive as this hospital's own scale and measure.
SITE = Site(
    scales={"jhfrat": {"moderate": 30, "high": 60}},
    measures={"pulse": {}},
    factors={"wanders": {"action": "Walk with the patient."}},
    codes={"observations": {"59460-6": "jhfrat", "8867-4": "pulse"}},
)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    history, out = tmp_path_factory.mktemp("history"), tmp_path_factory.mktemp("report")
    write_history(history, 1000, 1, reported_share=1, fall_rate=25)
    examples = replay_history([history], SITE)
    examples.falls.clear()  # the severity index is slow to fit, and reads no scale
    names = examples.rows.names
    names[names.index("has:impaired_gait")] = "has:wanders"
    bundle, sections, _ = fit_and_judge(examples, SITE, [DEFAULT], 1, unwatched)
    write_report(out, "Report", sections, simulated=True)
    metrics, page = json.loads((out / "metrics.json").read_text()), (out / "report.html").read_text()
    text = re.sub(r'src="[^"]*', "", page)
    return SimpleNamespace(examples=examples, bundle=bundle, metrics=metrics, page=text.lower())


def metrics_of(sections):
    return {key: value for section in sections for key, value in section.metrics.items()}


def test_both_models_read_the_sites_own_scale_measure_and_factor(own):
    wanted = {"jhfrat", "pulse", "has:wanders"}
    assert wanted <= {term.feature for term in own.bundle.cox.fit.terms}
    assert wanted <= set(own.bundle.boosted.fit.features)
    assert wanted <= own.metrics["cox"]["forms"]["extended"]["log_hazard_ratios"].keys()
    assert all(words in own.page for words in ("jhfrat: 30 against 0", "pulse: ", "wanders"))


def test_the_report_compares_with_the_sites_scale_at_its_own_cut_off(own):
    totals = own.examples.rows.feature("jhfrat")[own.examples.rows.at_landmark]
    found = own.metrics["drop_jhfrat"]
    assert found["share_flagged"] == pytest.approx((totals[~np.isnan(totals)] >= 60).mean(), abs=1e-3)
    assert {"jhfrat", "cox_without_jhfrat", "boosted_without_jhfrat"} <= found["scores"].keys()
    assert own.metrics["auc"]["jhfrat"] > 0.6 and own.metrics["auc"]["cox"] != own.metrics["auc"]["cox_without_jhfrat"]
    assert "jhfrat" in own.metrics["roc"]["sensitivity"]
    assert "jhfrat" in own.metrics["decision_curves"]["net_benefit_per_1000"]
    assert own.metrics["data_quality"]["share_known"]["jhfrat"] > 0.9
    assert "can the jhfrat scale be dropped" in own.page and "jhfrat 60 or more" in own.page
    assert "morse" not in own.page and "drop_morse" not in own.metrics


def test_a_bundle_is_judged_with_the_sites_scale_left_blank(own):
    metrics = metrics_of(judge_bundle(own.bundle, own.examples, SITE, unwatched))
    assert metrics["auc"]["cox"] != metrics["auc"]["cox_without_jhfrat"] and metrics["drop_jhfrat"]


def test_the_trees_that_hospitals_share_read_the_sites_scale(own):
    bundle, sections = learn_from_others(own.examples, SITE, None, None, None, 1, unwatched)
    assert "jhfrat" in bundle.boosted.fit.features and "jhfrat" in metrics_of(sections)["data_quality"]["share_known"]


def test_live_scoring_reads_the_sites_scale_and_sets_a_measure_against_its_median(own):
    patient, terms = Patient(), {term.feature: term for term in own.bundle.cox.fit.terms}

    def hazard(total, pulse):
        results = patient.result("jhfrat", total, 1), patient.result("pulse", pulse, 1)
        return Scored(patient.admit(), *results, bundle=own.bundle, site=SITE).risk["cox"]["relative_hazard"]

    median = terms["pulse"].fill
    assert terms["pulse"].against_median and not terms["jhfrat"].against_median
    assert hazard(50, median) / hazard(0, median) == pytest.approx(np.exp(50 * terms["jhfrat"].betas[0]), rel=1e-2)


def test_a_feature_that_records_the_fall_enters_no_form_of_the_cox_model(own):
    suspects = [Suspect(name, name, "", left_out=True) for name in ("has:wanders", "service:MED", "service:SUR")]
    examples, rows = replace(own.examples, suspects=suspects), own.examples.rows
    found = develop(examples, Landmarks(rows, SITE), SITE, [DEFAULT._replace(rounds=2)], 1, unwatched)
    read = {term.feature for form in found.forms if form.fitted for term in form.fitted.fit.terms}
    assert "jhfrat" in read and read.isdisjoint({*examples.leaks, "published"})


def test_a_measure_in_words_has_no_slope_in_the_cox_model(own):
    site = Site(measures={"aid": {"answers": ["None", "Cane", "Frame"]}})
    assert "aid" not in forms_for(site, own.examples.rows)["extended"].features


def test_dropping_a_scale_that_is_summed_drops_its_items_but_not_age():
    items = {"feels_unsteady": 3, "age": {"cuts": [80], "points": [0, 2]}}
    site = Site(scales={"clinic": {"high": 4}}, points={"clinic": {"items": items}})
    assert features_of_scale("clinic", site) == ("clinic", "feels_unsteady")
