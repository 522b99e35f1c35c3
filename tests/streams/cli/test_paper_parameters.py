import json
from types import SimpleNamespace

import pytest
import xgboost
from typer.testing import CliRunner

from models.boosted.search import DEFAULT, PAPER
from models.bundle import load_bundle
from models.federated.hospital import Hospital
from models.federated.runs import trees_in
from models.simulation import write_history
from schemas.settings.site import Site
from streams.cli import app
from streams.offline.training.history import replay_history


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    history, out = tmp_path_factory.mktemp("history"), tmp_path_factory.mktemp("bundle")
    write_history(history, 200, 3, reported_share=1, fall_rate=20)
    CliRunner().invoke(
        app, ["train", str(history), "--out", str(out), "--paper-parameters", "--replay", "0"], catch_exceptions=False
    )
    return SimpleNamespace(history=history, out=out, examples=replay_history([history], Site()))


def test_the_papers_forest_is_fitted_calibrated_and_scored_live(paper):
    model, metrics = load_bundle(paper.out).boosted, json.loads((paper.out / "metrics.json").read_text())
    assert repr(model.fit.settings) == repr(PAPER.settings)  # 5 == 5.0, which XGBoost would refuse
    assert len(model.booster.get_dump()) == 97 * model.fit.rounds
    assert metrics["auc_intervals"]["boosted"]["low"] > 0.5
    assert metrics["calibration"]["boosted"]["observed_over_expected"] == pytest.approx(1, abs=0.2)
    inputs = [fall.inputs for fall in paper.examples.falls[:20]]
    batch = [score.risk_24h for score in model.score([model.row(each) for each in inputs], Site())]
    site = Site()
    assert [model.score_now(each, site).risk_24h for each in inputs] == pytest.approx(batch, abs=1e-4)


def test_a_hospital_continues_that_forest_with_its_own_single_trees(paper):
    other = trees_in(paper.out)
    retrained = Hospital(paper.examples, [DEFAULT], 1).retrained(other).trees
    before, after = (xgboost.Booster(model_file=bytearray(each.model)) for each in (other, retrained))
    rounds = after.num_boosted_rounds() - before.num_boosted_rounds()
    assert len(after.get_dump()) - len(before.get_dump()) == rounds > 0
