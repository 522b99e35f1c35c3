import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from models.band.by_model import Cutoffs
from models.boosted.fitting import boosted_risks
from models.bundle import BundleError, load_bundle, save_bundle
from models.cox.fitting import cox_risks
from models.simulation import write_history
from schemas.errors import UserError
from schemas.settings.site import Site
from streams.cli import app
from streams.offline.training import evaluate, train
from streams.offline.training.history import replay_history
from streams.offline.training.notes import NoteTraining
from tests.manual import Page
from tests.messages import Patient, Scored
from tests.services import json_lines
from tests.streams.offline.training.recovery import standard_errors_off

ON = Site(models={"sets_band": True})


@pytest.fixture(scope="module")
def noise(tmp_path_factory):
    """Its final coding gives every fall away, days after the discharge."""
    folder = tmp_path_factory.mktemp("noise")
    write_history(folder, 1500, 2, noise=True, fall_rate=20, reported_share=1)
    return folder


def test_the_best_model_comes_near_the_true_hazard_and_well_above_morse(trained):
    auc = trained.metrics["auc"]
    assert auc["truth"] - 0.03 < max(auc["cox"], auc["boosted"]) < auc["truth"] + 0.01
    assert min(auc["cox"], auc["boosted"]) > auc["morse"] + 0.08
    assert trained.metrics["drop_morse"]["scores"]["cox_without_morse"]["sensitivity_gain"]["low"] > 0


def test_each_of_the_simulators_hazard_ratios_is_recovered(trained):
    assert {name: off for name, off in standard_errors_off(trained.metrics).items() if abs(off) > 3.5} == {}


def test_each_cox_form_is_validated_on_each_hospital_for_seven_days(trained):
    forms = trained.metrics["cox"]["forms"]
    assert list(forms) == ["recalibrated", "refitted", "extended"]
    for form in forms.values():
        assert [day["day"] for day in form["validation"]["days"]] == [1, 2, 3, 4, 5, 6, 7]
        assert list(form["validation"]["calibration"]) == ["ASH", "ELM", "OAK"]
    assert forms["extended"]["validation"]["auc"]["value"] > forms["refitted"]["validation"]["auc"]["value"]


def test_risks_are_calibrated_and_the_high_band_spends_the_alert_budget(trained):
    for model in ("cox", "boosted"):
        assert trained.metrics["calibration"][model]["observed_over_expected"] == pytest.approx(1, abs=0.12)
        high, moderate, *_ = trained.metrics["thresholds"][model]
        assert 3.5 < high["alerts_per_100_beds_a_day"] <= 4
        assert moderate["sensitivity"] == pytest.approx(0.9, abs=0.01)


def test_the_report_is_one_file_that_names_no_patient(trained):
    page = (trained.out / "report.html").read_text()
    assert "Simulated data" in page and f"{trained.metrics['auc']['cox']:.3f}" in page
    assert {link[:5] for link in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:", "#sect"}
    assert not re.search(r"Testpatient|V000\d|ELM\|7", re.sub(r'src="[^"]*', "", page))
    cases = [group["cases"] for group in trained.metrics["fairness"]["cox"]["age"]["groups"]]
    assert all(count == 0 or count >= 10 for count in cases)


def test_noise_scores_a_half_and_never_takes_the_band(noise, tmp_path):
    assert train([noise], tmp_path, Site(), trials=2, sample=0).validated is None
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert {"cox", "boosted", "morse", "rules", "truth"} <= metrics["auc"].keys()
    days = [
        day["combined"]
        for form in metrics["cox"]["forms"].values()
        for day in form.get("validation", {}).get("days", ())
    ]
    for area in (*metrics["auc_intervals"].values(), *filter(None, days)):
        assert abs(area["value"] - 0.5) <= 3 * area["se"]
    assert metrics["drop_morse"]["answer"] == "not_shown"


def test_evaluate_finds_out_a_bundle_that_does_not_work_here(trained, noise, tmp_path):
    save_bundle(replace(trained.bundle, validated="cox"), tmp_path)
    result = CliRunner().invoke(app, ["evaluate", str(noise), "--models", str(tmp_path), "--replay", "0"])
    assert "Leave sets_band off" in result.stderr and "overlaps the training period" in result.stderr
    metrics = json.loads((tmp_path / "evaluation" / "metrics.json").read_text())
    assert metrics["auc"].keys() == trained.metrics["auc"].keys()
    assert abs(metrics["auc"]["boosted"] - 0.5) < 3 * metrics["auc_intervals"]["boosted"]["se"]
    assert metrics["auc"]["boosted"] != metrics["auc"]["boosted_without_morse"]
    with pytest.raises(UserError, match="replace the training report"):
        evaluate([noise], tmp_path, tmp_path, Site())


@pytest.mark.slow
def test_the_risk_models_are_kept_when_the_note_encoder_cannot_be_loaded(tmp_path):
    write_history(tmp_path / "history", 300, 2, fall_rate=20, reported_share=1)
    site, told = Site(notes={"encoder": str(tmp_path / "missing")}), []
    train([tmp_path / "history"], tmp_path / "out", site, quick=True, notes=NoteTraining({}), warn=told.append)
    assert load_bundle(tmp_path / "out").boosted and not (tmp_path / "out" / "notes").exists()
    assert any("cannot be read from" in line and "hf download" in line for line in told)


def write_incidents(truth, file):
    """The simulated falls, as an incident system would export them."""
    rows = [
        {"MRN": number, "Assigning Authority": authority, "Incident Date": fall["at"], "Harm": fall["harm"]}
        for stay in json_lines(truth.read_text())
        for authority, number in [stay["patient"].split("|")]
        for fall in stay["falls"]
    ]
    pd.DataFrame(rows).to_excel(file, index_label="Incident ID")


def test_files_and_kafka_give_the_same_bundle_and_one_hospital_is_validated_by_time(services, tmp_path):
    write_history(tmp_path, 500, 3, format="hl7", fall_rate=20, reported_share=0)
    write_incidents(tmp_path / "truth.jsonl", tmp_path / "incidents.xlsx")
    feed = re.sub(
        rb"\^(OAK|ASH)(?=[|\r])|(?<=\|)(OAK|ASH)(?=\|)",
        lambda m: m[0][:-3] + b"ELM",
        (tmp_path / "messages/feed.hl7").read_bytes(),
    )
    with Page("analyst", tmp_path, services.site) as page:
        page.write("history/feed.hl7", feed)
        page.write("site.toml", "[incidents]")
        page.env["LOKY_MAX_CPU_COUNT"] = "2"  # the bundle does not depend on the number of cores either
        page.run("fallwatch train history/")
        page.env["LOKY_MAX_CPU_COUNT"] = "1"
        (tmp_path / "bundle").rename(tmp_path / "first")
        services.command("publish", tmp_path / "history", tmp_path / "incidents.xlsx", "--site", tmp_path / "site.toml")
        (tmp_path / "reference").mkdir()
        with Page("training#what-a-model-learns-from", tmp_path / "reference", services.site) as reference:
            reference.run("fallwatch tail", tmp_path)
        first, second = (
            {file.name: file.read_bytes() for file in (tmp_path / name).iterdir()} for name in ("first", "bundle")
        )
        write_history(tmp_path / "since-then", 300, 4, fall_rate=20)
        page.run("fallwatch evaluate")
    assert json.loads(page.read("bundle/evaluation/metrics.json"))["auc_intervals"]["boosted"]["low"] > 0.5
    assert first == second and "boosted.ubj" in first
    metrics = json.loads(first["metrics.json"])
    assert "truth" not in metrics["auc"]
    assert list(metrics["cox"]["forms"]["recalibrated"]["validation"]["calibration"]) == [f"Period {n}" for n in "123"]


def test_a_history_too_small_gets_a_message_and_no_bundle(tmp_path):
    write_history(tmp_path / "history", 100, 1)
    with pytest.raises(UserError, match=r"(?s)No Cox model.*needs 21 falls.*No boosted model.*longer history"):
        train([tmp_path / "history"], tmp_path / "out", Site(), sample=0)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "Nothing could be read"), (b"lorem ipsum", "Nothing could be read"), (Patient().morse(10, 1), "0 stays")],
)
def test_a_history_with_nothing_in_it_gets_a_message(tmp_path, content, message):
    (tmp_path / "feed").write_bytes(content)
    with pytest.raises(UserError, match=message):
        train([tmp_path / "feed"], tmp_path / "out", Site())


def test_a_folder_that_cannot_be_written_is_refused_before_reading(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="cannot be written"):
        train([tmp_path / "absent"], tmp_path / "file" / "out", Site())


def frail():
    patient = Patient(born="19330101", sex="M")
    conditions = (patient.diagnose(code, 1) for code in ("F03.90", "R26.81", "Z91.81"))
    return [patient.admit(), *conditions, patient.morse(20, 2)]


def well(patient=None):
    patient = patient or Patient(born="19960101")
    return [patient.admit(f10="SUR", f14="1"), patient.morse(45, 2)]


def test_live_scores_equal_those_that_were_judged(trained, tmp_path):
    messages, bundle = [*frail(), Patient(born="19330101", sex="M").discharge(60)], load_bundle(trained.out)
    (tmp_path / "feed").write_bytes(b"\n".join(messages))
    rows = replay_history([tmp_path / "feed"], Site()).rows
    row = rows.take(np.flatnonzero(rows.at_landmark)[:1])
    live = Scored(*messages[:-1], bundle=bundle).risk
    assert live["cox"]["risk_24h"] == pytest.approx(cox_risks(bundle.cox.fit, row, np.array([True]))[0], abs=1e-6)
    assert live["boosted"]["risk_24h"] == pytest.approx(boosted_risks(bundle.boosted, row)[0], abs=1e-6)
    assert live["cox"]["calibrated"] and live["simulated"] and live["severity"]


def test_a_record_that_is_not_low_names_the_models_main_factors(trained):
    assert "impaired gait" in Scored(*frail(), bundle=trained.bundle).risk["boosted"]["factors"]
    young = Patient(born="19960101")
    low = Scored(young.admit(), young.morse(0, 1), bundle=trained.bundle).risk
    assert (low["band"], low["boosted"]["factors"]) == ("low", [])


def test_the_score_that_sets_a_band_is_the_one_that_xgboost_gives(trained, tmp_path):
    write_history(tmp_path, 250, 5, format="fhir", fall_rate=40, reported_share=1)
    model, inputs = trained.bundle.boosted, [fall.inputs for fall in replay_history([tmp_path], Site()).falls]
    site = Site()
    batch = model.score([model.row(each) for each in inputs], site)
    alone = [model.score_now(each, site) for each in inputs]
    assert [score.risk_24h for score in alone] == pytest.approx([score.risk_24h for score in batch], abs=2e-6)
    assert [score.factors for score in alone] == [score.factors for score in batch] and len(inputs) > 100


def test_a_patients_score_does_not_depend_on_the_batch(trained):
    alone = Scored(*frail(), bundle=trained.bundle).risk
    others = [message for n in range(20) for message in well(Patient(str(800000 + n), visit=f"W{n}"))[:1]]
    assert Scored(*others, *frail(), bundle=trained.bundle).risk["boosted"] == alone["boosted"]


@pytest.mark.parametrize("model", ["cox", "boosted"])
def test_a_model_sets_the_band_only_if_it_is_validated_and_turned_on(trained, model):
    bundle = replace(trained.bundle, validated=model)
    for silent in (Scored(*well(), bundle=bundle), Scored(*well(), bundle=replace(bundle, validated=None), site=ON)):
        assert (silent.risk["band"], silent.risk["band_basis"]) == ("high", "rules")
    risk = Scored(*well(), bundle=bundle, site=ON).risk
    assert (risk["band"], risk["band_basis"]) == ("low", "model")
    scored = Scored(*frail(), bundle=bundle, site=ON)
    assert (scored.risk["band"], scored.risk["criteria"]) == ("high", ["model"])
    assert "impaired gait" in next(factor["detail"] for factor in scored.risk["factors"] if factor["name"] == "model")
    assert scored.alerts == [("high_risk", "raised", "notify")]


def test_under_a_model_delirium_and_a_fall_stay_high_and_an_unknown_age_is_never_low(trained):
    bundle = replace(trained.bundle, validated="cox", cutoffs={"cox": Cutoffs(0.9, 0.99)})
    patient = Patient(born="19960101")
    for message, criterion in ((patient.diagnose("F05", 3), "delirium"), (patient.report_fall(3), "fall_in_stay")):
        risk = Scored(patient.admit(), message, bundle=bundle, site=ON).risk
        assert (risk["band"], risk["criteria"]) == ("high", [criterion])
    assert Scored(Patient(born="").admit(), bundle=bundle, site=ON).risk["band"] == "unknown"


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("boosted.ubj", lambda content: content[:-9], "boosted.ubj does not match"),
        ("cox.json", lambda content: content.replace(b"0.", b"1.", 1), "cox.json does not match"),
        ("cox.json", None, "cox.json cannot be read"),
        ("manifest.json", None, "Give the folder that"),
        ("manifest.json", lambda content: content[:50], "is not a manifest"),
        ("manifest.json", lambda content: content.replace(b'"simulated": true', b'"simulated": false'), "checksum"),
        ("manifest.json", lambda content: content.replace(b'"format": 1', b'"format": 2'), "has format 2"),
        ("manifest.json", lambda content: content.replace(b'_version": 1', b'_version": 0'), "features version 0"),
    ],
)
def test_a_damaged_or_mismatched_bundle_is_refused(trained, tmp_path, name, change, message):
    file = shutil.copytree(trained.out, tmp_path / "copy") / name
    file.write_bytes(change(file.read_bytes())) if change else file.unlink()
    with pytest.raises(BundleError, match=message):
        load_bundle(file.parent)


def test_a_new_bundle_leaves_no_model_of_the_old_one(trained, tmp_path):
    (notes := tmp_path / "tuned").mkdir()
    (notes / "model.json").write_text("{}")
    save_bundle(trained.bundle, tmp_path / "out", notes)
    (tmp_path / "out" / "notes" / "model.json").write_text("{ }")
    with pytest.raises(BundleError, match=r"notes/model\.json does not match"):
        load_bundle(tmp_path / "out")
    save_bundle(replace(trained.bundle, boosted=None, severity=None), tmp_path / "out")
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == ["cox.json", "manifest.json", "needs.json"]


def test_no_bundle_loads_no_numerical_library():
    code = (
        "import sys, streams.offline.replay, models.bundle as b\nb.load_bundle(None); assert 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
