import json
import pickle
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import duckdb
import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from models.bundle import Bundle, load_bundle
from models.progress import unwatched
from models.simulation import write_history
from schemas.settings.site import Site
from streams.cli import app
from streams.feeds.files import sources_in
from streams.offline.training import rehearsal
from streams.offline.training.history import replay_history
from streams.offline.training.rehearsal import rehearse
from tests.messages import Patient, Scored

BUNDLE = Path(__file__).parents[3] / "stored/format-2/bundle"


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    folder = tmp_path_factory.mktemp("short")
    write_history(folder, 70, 4, fall_rate=30, reported_share=1)
    return folder


def run(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stderr


@pytest.mark.parametrize(("file", "model"), [("feed.ndjson", None), ("feed.hl7", "cox")])
def test_the_pages_counted_are_those_that_scoring_the_messages_sends(history, file, model):
    site, feed = Site(stale_hours=8000, models={"sets_band": True}), [history / "messages" / file]
    bundle = replace(load_bundle(BUNDLE), boosted=None, severity=None) if model else Bundle()
    examples = replay_history(feed, site, sample=1000)
    counted = rehearse(examples.sample, examples.ends_at, Site(), unwatched, bundle).pages
    raws = [raw for source in sources_in(feed, site, print) for raw, _ in source]
    alerts = Scored(*raws, site=site, bundle=bundle, notes=False).of("alert")
    sent = [datetime.fromisoformat(alert["as_of"]) for alert in alerts if alert["priority"] == "notify"]
    assert sorted(at for times in counted.values() for at in times) == sorted(at.timestamp() for at in sent)
    assert len(sent) > 5


def test_the_rules_are_audited_with_no_bundle_and_no_falls(tmp_path, monkeypatch):
    patients = [Patient(str(700100 + n), visit=f"V{n}") for n in range(24)]
    stays = [
        (one.admit(), one.diagnose("F05", 4) if n % 2 else b"", one.discharge(72)) for n, one in enumerate(patients)
    ]
    (tmp_path / "feed").write_bytes(b"\n".join(message for step in zip(*stays, strict=True) for message in step))
    monkeypatch.chdir(tmp_path)
    assert "too few falls" in run("evaluate", "feed")
    ward = json.loads((tmp_path / "evaluation/metrics.json").read_text())["on_the_ward"]["scores"]["rules"]
    assert (ward["share_flagged"], ward["falls_flagged"]) == (0.5, None)
    assert ward["pages_a_shift"]["value"] == pytest.approx(30 * 0.5 * 12 / (24 * 3))


def test_the_export_gives_the_reports_auc_and_the_card_its_figures(history, tmp_path):
    run("evaluate", history, "--models", BUNDLE, "--out", tmp_path, "--replay", 0)
    assert "patient data" in run("export", history, "--models", BUNDLE, "--out", tmp_path / "export")
    scores, events = (tmp_path / "export" / f"{name}.parquet" for name in ("scores", "events"))
    rows = duckdb.sql(f"""
        SELECT cox, cox_risk_24h, EXISTS (
            FROM '{events}' AS fall WHERE fall.Stay = score.Stay AND EventTime BETWEEN Time AND Time + INTERVAL 1 DAY
        ) AS fell FROM '{scores}' AS score""").df()
    auc = json.loads((tmp_path / "metrics.json").read_text())["auc"]["cox"]
    assert [roc_auc_score(rows.fell, rows[name]) for name in ("cox", "cox_risk_24h")] == pytest.approx([auc, auc], 1e-5)
    assert scores.stat().st_mode & 0o077 == 0
    local = json.loads((tmp_path / "model-card.json").read_text())["attributes"][26]
    assert f"Cox model {auc:.3f}" in local["known"] and "overlaps" in local["known"] and not local["for_the_site"]


def test_a_bundle_has_a_card_with_each_attribute_filled_in_or_left_for_the_site(trained):
    attributes = {one["number"]: one for one in json.loads((trained.out / "model-card.json").read_text())["attributes"]}
    assert list(attributes) == list(range(1, 32)) and all(a["known"] or a["for_the_site"] for a in attributes.values())
    assert f"{trained.metrics['auc']['cox']:.3f}" in attributes[21]["known"] and not attributes[21]["for_the_site"]
    assert [bool(attributes[n]["known"]) for n in (2, 23, 27)] == [False, False, False]
    assert "For the site to complete" in (trained.out / "model-card.html").read_text()


def test_only_the_patients_needed_are_replayed_and_sharing_them_out_changes_no_page(history, monkeypatch):
    monkeypatch.setattr(rehearsal, "FEWEST_NIGHTS", 100)
    examples = replay_history([history / "messages"], Site(), sample=None)
    patients = examples.rows["patient"][examples.rows.at_landmark].tolist()
    nights = [patients.count(patient) for patient in examples.sample]
    assert sum(nights[:-1]) < 100 <= sum(nights) < len(patients)
    bundle = load_bundle(BUNDLE)
    whole = rehearse(examples.sample, examples.ends_at, Site(), unwatched, bundle)
    monkeypatch.setattr(rehearsal, "PEOPLE_A_JOB", len(nights) // 2 + 1)
    assert rehearse(examples.sample, examples.ends_at, Site(), unwatched, pickle.loads(pickle.dumps(bundle))) == whole
    assert any(whole.pages.values())
