import re

import numpy as np
import pytest

from models.document.page import metrics_of, write_report
from models.document.sections import interval
from models.report.breakdown import _months
from models.report.ward_terms import more_of_100
from models.stats.estimates import Estimate
from schemas.settings.site import Site
from tests.models.report.histories import FIRST_MIDNIGHT, NAMES, NIGHTS, made_up, report_on

GOOD, USELESS = made_up(3, 900, 0.1, 2.5), made_up(3, 900, 0.1, 0.01)
LATER = {"validated": "cox", "trained_here": False}


@pytest.mark.parametrize(
    ("history", "options", "advice"),
    [
        (GOOD, {"validated": "cox"}, "Run the Cox model silently"),
        (GOOD, LATER, "Let the Cox model set the band"),
        (GOOD, LATER | {"doubts": ["It overlaps."]}, "Do not decide"),
        ((GOOD[0], GOOD[1] / 3), LATER, "Train the Cox model again"),
        (USELESS, {}, "Keep the rules"),
        (USELESS, LATER | {"site": Site(models={"sets_band": True})}, "Give the band back"),
        (made_up(3, 100, 0.1, 0.01), LATER, "Change nothing"),
        (GOOD[:1], {}, "Use the rules beside Morse"),
        (made_up(3, 100, 0.01, 2), LATER, "Change nothing"),
        (made_up(3, 100, 1e-9, 2)[:1], {}, "Change nothing"),
    ],
)
def test_the_report_opens_with_one_recommendation(history, options, advice):
    assert report_on(*history, **options)[0].finding.startswith(advice)


def test_a_report_that_says_not_to_decide_has_no_line_in_the_models_favour():
    sure, doubted = (report_on(*GOOD, **LATER, doubts=doubts) for doubts in ([], ["It overlaps."]))
    for sections, is_said in ((sure, True), (doubted, False)):
        said = " ".join([sections[0].metrics["recommendation"]["reason"], *(section.finding for section in sections)])
        assert {words in said for words in ("beat the", "can be dropped", "more of every 100")} == {is_said}


def test_the_first_page_is_in_ward_terms_beside_the_scale(tmp_path):
    rows, cover = GOOD[0].rows, report_on(*GOOD, validated="cox")[:1]
    scores, high = metrics_of(cover)["on_the_ward"]["scores"], rows.feature("morse") >= 45
    assert list(scores) == ["morse", "rules", "cox"]
    assert scores["morse"]["falls_flagged"]["value"] == pytest.approx(high[rows.fell].mean(), abs=1e-5)
    assert scores["rules"]["pages_a_shift"]["value"] == pytest.approx(30 * 0.5 / (3 * NIGHTS), abs=1e-5)
    write_report(tmp_path, "Report", cover, simulated=False)
    page = re.sub(r"<[^>]*>", " ", (tmp_path / "report.html").read_text().partition("<body>")[2])
    assert f" {30 * high.mean():.1f} " in page and "every stay" in page and "AUC" not in page


def test_first_falls_leave_out_each_patient_once_they_have_fallen():
    rows = GOOD[0].rows
    fell, high = (x.reshape(-1, NIGHTS) for x in (rows.fell, rows["rules"] == 3))
    first = fell & (fell.cumsum(axis=1) == 1)
    found = metrics_of(report_on(GOOD[0]))["first_falls"]["rules"]
    assert (found["flagged"], found["missed"]) == pytest.approx(((first & high).sum(), (first & ~high).sum()), abs=5)
    assert fell.sum() > first.sum() + 10


def test_a_disparity_is_a_finding_only_beyond_chance():
    examples, risks = GOOD
    by_chance = metrics_of(report_on(examples, risks))
    ratios = [pair["ratios"]["fnr"] for audit in by_chance["fairness"]["cox"].values() for pair in audit["pairs"]]
    assert (
        not all(ratio["within_80_percent_rule"] for ratio in ratios if ratio)
        and by_chance["disparities"]["found"] == []
    )
    sections = report_on(examples, np.where(examples.rows.feature("female") == 1, risks / 1000, risks))
    assert [one["trait"] for one in metrics_of(sections)["disparities"]["found"]] == ["sex"]
    assert any("larger share of falls where sex is Female" in section.finding for section in sections)


def test_a_large_gain_that_may_be_chance_is_not_called_about_as_many():
    unsure = "16 more of every 100 falls, which may be chance (1 fewer to 32 more)"
    assert more_of_100(Estimate(0.16, 0.08, -0.01, 0.32)) == unsure
    assert more_of_100(Estimate(0.01, 0.02, -0.03, 0.05)).startswith("about as many")


def test_the_report_says_what_was_assumed_and_stars_no_group_for_having_no_falls():
    examples, _ = made_up(3, 900, 0.1, 2.5)
    examples.counts["rows_undated"], young = 1200, examples.rows.feature("age") < 40
    examples.rows.table["ends_in_fall"][young], examples.rows.table["hours_to_fall"][young] = False, np.inf
    sections = report_on(examples)
    assert any("when 1,200 results" in section.finding for section in sections)
    assert all(group["cases"] for group in metrics_of(sections)["fairness"]["rules"]["age"]["groups"])


def test_a_difference_of_nothing_is_put_in_words():
    assert interval(Estimate(0, 0, -1e-9, 1e-9), "+.1%") == "No difference"
    assert interval(Estimate(-1e-9, 0, -0.01, 0.01), "+.1%") == "+0.0% (-1.0% to +1.0%)"


def test_each_hospitals_months_are_in_its_own_zone():
    examples, _ = made_up(3, 300, 0.1, 2)
    examples.rows.table["at"] = FIRST_MIDNIGHT
    is_west = examples.rows["stay"] < 100
    examples.rows.table["hospital"] = NAMES.index("hospital=hospital0") + is_west
    site = Site(facilities={"hospital1": {"timezone": "America/Los_Angeles"}})
    months, of_row = _months(examples.rows, site)
    assert (months, list(of_row == 0)) == (["2025-12", "2026-01"], list(is_west))
