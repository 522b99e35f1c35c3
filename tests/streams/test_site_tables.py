"""The example in docs/reference/site-file.md adds a scale, a result and a factor with no change to the code."""

import json
import re
import tomllib

import pytest

from models.boosted.search import DEFAULT
from models.document.page import write_report
from models.progress import unwatched
from models.simulation import write_history
from models.training.runs import fit_and_judge
from schemas.settings.factors import FactorRow, Range
from schemas.settings.measures import Measure
from schemas.settings.site import Site
from streams.offline.training.history import replay_history
from tests.manual import blocks, text_of
from tests.messages import Patient, Scored, segment
from tests.streams.services.board.served import Served, page_of

SECTION = "site-file#your-own-measures-and-factors"
SITE = Site(**tomllib.loads(blocks(SECTION, "toml")[0]), stale_hours=8000)
ACTION = "Ask the dietitian to see the patient."
YOUNG = Patient(born="19800101")


def prealbumin(value, unit):
    result = segment("OBX", f1=1, f2="NM", f3="PALB", f5=value, f6=unit, f11="F", f14=YOUNG.stamp(1))
    return YOUNG.message("ORU^R01", 1, segment("OBR", f1=1, f4="LAB"), result)


@pytest.mark.parametrize(
    ("message", "hours", "band", "criteria"),
    [
        (YOUNG.result("ELM-FALLS", 60, 1), 2, "high", ["scale_high"]),
        (YOUNG.result("ELM-FALLS", 59, 1), 2, "moderate", ["scale_moderate"]),
        (YOUNG.result("ELM-FALLS", 29, 1), 2, "low", []),
        (prealbumin(120, "mg/L"), 72, "moderate", ["undernourished"]),
        (prealbumin(120, "mg/L"), 74, "unknown", []),
        (prealbumin(15, "mg/dL"), 2, "unknown", []),
        (YOUNG.diagnose("E44.0", 1), 2, "moderate", ["undernourished"]),
    ],
)
def test_each_sets_the_band(message, hours, band, criteria):
    risk = Scored(YOUNG.admit(), message, until=YOUNG.time(hours), site=SITE).risk
    assert (risk["band"], risk["criteria"]) == (band, criteria)


def test_the_board_shows_each_and_the_calculator_asks_for_each(tmp_path):
    board = Served(tmp_path, SITE)
    try:
        board.play(YOUNG.admit(), YOUNG.result("ELM-FALLS", 65, 1), prealbumin(12, "mg/dL"), until=2)
        [row], page, form = board.fetch("/wards/4W").rows, board.fetch(page_of(YOUNG)), board.fetch("/calculator")
        typed = board.fetch("/calculator", {"age": "46", "elm_scale": "65", "prealbumin": "12"})
        ticked = board.fetch("/calculator", {"age": "46", "conditions": ["undernourished"]})
    finally:
        board.close()
    assert "High" in row and "Elmfield 65" in row
    for text in (page.text, typed.text):
        assert all(words in text for words in ("Elmfield 65", "Poor nutrition", "Prealbumin 12", ACTION))
    assert all(f'"{name}"' in form.body for name in ("elm_scale", "prealbumin", "undernourished"))
    assert "Fall risk High" in typed.text and "Fall risk Moderate" in ticked.text and ACTION in ticked.text


@pytest.mark.slow
def test_each_enters_the_models_and_the_report(tmp_path):
    """The simulator's Morse totals are sent as the scale, and its heart rates, less 60, as the prealbumin."""
    [feed] = write_history(tmp_path, 1000, 1, format="hl7", reported_share=1, fall_rate=25).files
    sent = re.sub(rb"59460-6\^[^|]*", b"ELM-FALLS", feed.read_bytes())
    pulse = rb"8867-4\^[^|]*\|[^|]*\|(\d+)\|[^|]*"
    feed.write_bytes(re.sub(pulse, lambda found: b"PALB||%d|mg/dL" % max(int(found[1]) - 60, 0), sent))
    examples = replay_history([tmp_path], SITE)
    examples.falls.clear()  # the severity index is slow to fit, and reads none of them
    bundle, sections, _ = fit_and_judge(examples, SITE, [DEFAULT], 1, unwatched)
    write_report(tmp_path, "Report", sections, simulated=True)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    page = re.sub(r'src="[^"]*', "", (tmp_path / "report.html").read_text()).lower()

    wanted = {"elm_scale", "prealbumin", "has:undernourished"}
    assert wanted <= set(bundle.boosted.fit.features)
    assert wanted <= metrics["cox"]["forms"]["extended"]["log_hazard_ratios"].keys()
    assert metrics["auc"]["cox"] != metrics["auc"]["cox_without_elm_scale"]
    assert all(words in page for words in ("can the elmfield scale be dropped", "elmfield 60 or more", "prealbumin"))
    assert "poor nutrition" in page and "morse" not in page


@pytest.mark.parametrize("table", [Measure, FactorRow, Range])
def test_the_page_describes_every_key(table):
    text = text_of(SECTION)
    assert [key for key in table.model_fields if f"`{key}`" not in text] == []
