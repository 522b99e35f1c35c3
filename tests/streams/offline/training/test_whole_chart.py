"""What training learns from results that nobody has mapped, what it refuses to learn, and what follows live."""

import json
import random
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

from models.band.by_model import Cutoffs
from models.boosted.fitting import boosted_risks
from models.bundle import Needs, load_bundle, load_needs
from models.features.needs import Need
from schemas.settings.site import Site
from streams.cli import app
from streams.offline.training import train
from streams.offline.training.whole_chart import examples_for
from tests.messages import START, Patient, Scored, segment
from tests.streams.offline.training.test_history import written
from tests.streams.offline.training.test_signals import charted

ALBUMIN = "1751-7^Albumin^LN"
ON = {"sets_band": True}


def stay_of(rng, number):
    """Low albumin raises the hazard fivefold. Three rows follow a fall, whose report is late and may be timed late."""
    patient = Patient(str(number + 100), visit=f"V{number}", start=START + timedelta(days=number // 10))
    albumin = round(rng.gauss(3.3, 0.5), 1)
    fell = 20 + rng.expovariate(1 / 60 if albumin < 3 else 1 / 300)
    yield patient.admit()
    if number % 5 == 0:
        yield patient.diagnose("G20" if number % 2 else "E11.9", 0.5)
        yield patient.order("lorazepam", 0.7)
    for hours in (1, 31, 61):
        rows = [(ALBUMIN, albumin, "g/dL"), ("N1^Noise^L", rng.randrange(99), ""), ("P^Bed alarm^L", "On", "")]
        rows.append(("C^Checks due^L", int(fell < hours), ""))
        obx = (segment("OBX", f2="ST", f3=c, f5=x, f6=u, f11="F", f14=patient.stamp(hours)) for c, x, u in rows)
        yield patient.message("ORU^R01", hours, "OBR|1", *obx)
    if fell < 75:
        yield charted(patient, "X9^Pupils^L", "Equal", fell + 0.5)
        yield patient.adt("A08", fell + 1, segment("DG1", f1=1, f3="S00.93^^I10", f5=patient.stamp(fell + 1)))
        yield charted(patient, "X8^Review^L", 1, fell + 20)
        yield patient.report_fall(fell + rng.choice([0, 6, 9]), sent=fell + 30)
    yield patient.discharge(100)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder, out, rng, told = tmp_path_factory.mktemp("planted"), tmp_path_factory.mktemp("out"), random.Random(1), []
    messages = sorted((m for n in range(400) for m in stay_of(rng, n)), key=lambda m: m.split(b"|", 7)[6])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")
        bundle = train(written(folder, messages), out, Site(), quick=True, warn=told.append)
        yield SimpleNamespace(folder=folder, out=out, bundle=bundle, told=" ".join(told), messages=messages)


def test_the_bundle_asks_for_the_result_that_matters_and_for_nothing_that_follows_a_fall(planted):
    assert [signal.title for signal in load_needs(planted.out).signals] == ["Albumin (1751-7, loinc, g/dl)"]
    assert load_bundle(planted.out).needs == planted.bundle.needs
    assert "icd:S009" not in planted.bundle.boosted.fit.features
    assert all(name in planted.told for name in ("Pupils (X9", "Checks due (C", "diagnosis S00.9"))
    assert "Albumin" not in planted.told


def test_scoring_a_file_gives_the_risks_that_evaluation_does(planted, tmp_path):
    paths = written(tmp_path, [message for message in planted.messages if b"|V1\r" in message or b"|V1|" in message])
    printed = CliRunner().invoke(app, ["score", *map(str, paths), "--models", str(planted.out)]).stdout
    scores = [record["boosted"] for record in map(json.loads, printed.splitlines()) if record.get("boosted")]
    risks = boosted_risks(planted.bundle.boosted, examples_for(planted.bundle, paths, Site()).rows)
    assert all(np.abs(risk - np.array([score["risk_24h"] for score in scores])).min() < 2e-6 for risk in risks)
    assert len(set(risks)) > 1
    explained = CliRunner().invoke(
        app, ["explain", "101", *map(str, paths), "--models", str(planted.out), "--no-notes"]
    )
    assert explained.exit_code == 0 and "1751-7 " in explained.stdout


def in_charge(planted, **need):
    """Return the site and the bundle, with the boosted model setting the band."""
    needs = planted.bundle.needs
    if need:
        needs = Needs(needs.signals, {"boosted": (Need(needs.signals[0].name, **need),)})
    bundle = replace(planted.bundle, validated="boosted", cutoffs={"boosted": Cutoffs(0.01, 0.02)}, needs=needs)
    return {"site": Site(models=ON).with_signals(needs.signals), "bundle": bundle}


def test_the_rules_set_the_band_while_a_usual_result_comes_in_another_unit(planted):
    ann = Patient()
    results = [(2.5, 1, "g/dL"), (25, 40, "g/L"), (25, 70, "g/L"), (2.5, 100, "g/dL")]
    scored = Scored(ann.admit(), *(charted(ann, ALBUMIN, *result) for result in results), **in_charge(planted))
    risks = scored.of("risk")
    by_rules = [risk for risk in risks if risk["band_basis"] == "rules"]
    assert (risks[0]["band_basis"], risks[-1]["band_basis"]) == ("model", "model")
    assert by_rules[0]["as_of"] == "2026-03-05T12:00:00Z" and by_rules[-1] is risks[-2]
    assert all("model_inputs" in risk["missing"] and "Albumin" in risk["unread"][0]["detail"] for risk in by_rules)
    assert "Albumin 2.5 g/dl" in " ".join(risks[-1]["boosted"]["factors"])


@pytest.mark.parametrize(("tested", "basis"), [(0, "rules"), (1, "model")])
def test_the_rules_set_the_band_once_no_patient_has_a_result_that_half_had(planted, tested, basis):
    ward = [Patient(str(n + 100), visit=f"V{n}") for n in range(20)]
    messages = [*(one.admit() for one in ward), *(charted(one, ALBUMIN, 3, 20, "g/dL") for one in ward[:tested])]
    newcomer = Patient(visit="V99").admit(40)
    scored = Scored(*messages, newcomer, **in_charge(planted, weight=0.3, fresh=0.5, held=0.6))
    assert scored.of("risk")[0]["band_basis"] == "model"
    assert {risk["band_basis"] for risk in scored.of("risk")[-21:]} == {basis}


def test_a_profile_says_under_which_codes_and_units_the_feed_has_what_the_models_need(planted, tmp_path):
    def profile(code, unit, *options, site=""):
        (tmp_path / "site.toml").write_text(site)
        paths = written(tmp_path, [Patient().admit(), charted(Patient(), code, 3, 1, unit)])
        arguments = [*paths, "--models", planted.out, "--site", tmp_path / "site.toml", *options]
        return CliRunner().invoke(app, ["profile", *map(str, arguments)]).stdout

    def status(code, unit, **options):
        inputs = json.loads(profile(code, unit, "--json", **options))["model_inputs"]
        return next((one["status"], one["detail"]) for one in inputs if one["name"].startswith("Albumin"))

    assert status(ALBUMIN, "G/DL") == ("carried", "")
    assert status(ALBUMIN, "g/L") == ("other_form", "sent only as loinc, g/l (1)")
    assert status("1751-7^Albumin^L", "g/dL") == ("other_form", "sent only as local, g/dl (1)")
    assert status("ALB^Albumin^L", "g/dL") == ("other_code", "a row of that name has the code ALB")
    assert status("K^Potassium^L", "g/dL") == ("absent", "")
    assert status(ALBUMIN, "g/dL", site='[codes.observations]\n"1751-7" = "ignore"')[0] == "mapped"
    assert "or retrain: Albumin" in profile(ALBUMIN, "g/L") and "retrain: Albumin" not in profile(ALBUMIN, "g/dL")


def test_drugs_and_conditions_reach_the_boosted_model(planted):
    assert {"drug:benzodiazepine", "icd:E119", "has:parkinsonism"} <= set(planted.bundle.boosted.fit.features)
