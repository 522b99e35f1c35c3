"""No count under ten can be had from a report, whether it is read off, subtracted, or multiplied out of a rate."""

from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from models.dataset.rows import NOON
from models.document.page import metrics_of
from models.document.sections import Table
from models.stats.cells import is_small, pooled, rounded_part
from models.stats.discrimination import blunted, counts_from_the_top
from tests.models.report.histories import made_up, report_on

COUNT_COLUMNS = {"Falls", "Midnights", "Patients", "Stays", "Count", "Flagged", "Missed"}


def published(counts):
    pools = pooled([(count,) for count in counts])
    return [(pool, sum(counts[n] for n in pool)) for pool in pools]


@given(st.lists(st.integers(0, 25), min_size=2, max_size=7))
def test_a_pooled_table_would_look_the_same_if_any_small_count_were_another(counts):
    table = published(counts)
    assert not is_small(*(total for _, total in table))
    assert sum(total for _, total in table) == (0 if is_small(sum(counts)) else sum(counts))
    for hidden in (n for n, count in enumerate(counts) if is_small(count)):
        moves = (pair for pair in permutations(range(len(counts)), 2) if hidden in pair and counts[pair[0]])
        others = ([count - (n == one) + (n == other) for n, count in enumerate(counts)] for one, other in moves)
        assert any(published(other) == table for other in others)


@example(first=41, later=3, step=5, splits=[(18, 0), (22, 3)])
@given(
    first=st.integers(40, 50),
    later=st.integers(1, 9),
    step=st.sampled_from([5, 10]),
    splits=st.lists(st.tuples(st.integers(10, 30), st.integers(0, 9)), min_size=1, max_size=3),
)
def test_first_falls_and_all_falls_leave_no_exact_number_of_later_ones(first, later, step, splits):
    parts = [(caught, first - caught) for caught, _ in splits]
    flagged = [caught + min(again, later) for caught, again in splits]
    wholes = [(caught, first + later - caught) for caught in flagged]

    def sizes_that_fit(row, whole):
        near = (
            range(shown - step // 2, min(shown + (step + 1) // 2, total + 1))
            for shown, total in zip(row, whole, strict=True)
        )
        return set(map(sum, product(*near)))

    if shown := rounded_part(parts, wholes, step):
        sizes = set.intersection(*map(sizes_that_fit, shown, wholes))
        assert first in sizes and len(sizes) > 1


def both_sides(share, whole):
    return () if share is None or whole is None else (round(share * whole), round((1 - share) * whole))


def worked_out(m):
    """Yield every count that the figures show or imply."""
    cohort, read, falls = m["cohort"], m["data_quality"], m["judged_falls"]
    for key in ("patients", "stays", "falls"):
        yield from (cohort[key], *(one[key] for one in cohort["hospitals"].values()))
    for key in ("stays", "falls"):
        yield cohort[key] and cohort[key] - sum(one[key] or 0 for one in cohort["hospitals"].values())
    yield read["falls_reported"] and read["falls_reported"] - (cohort["falls"] or 0)
    yield read["stays"] and read["stays"] - cohort["stays"]
    for table in (m["work_by_ward"], m["falls_by_ward"], m["by_month"]):
        for key, shares, whole in (
            ("falls", "falls_flagged", falls),
            ("midnights", "share_flagged", cohort["midnights"]),
        ):
            yield from (n for row in table for share in row[shares].values() for n in both_sides(share, row[key]))
            yield table and table[0][key] is not None and whole - sum(row[key] for row in table)
    for audit in (audit for audits in m.get("fairness", {}).values() for audit in audits.values()):
        yield from (n for group in audit["groups"] for n in both_sides(group["rates"]["fnr"], group["cases"]))
        yield falls - sum(group["cases"] or 0 for group in audit["groups"])
    for one in m["on_the_ward"]["scores"].values():
        yield from both_sides(one["falls_flagged"] and one["falls_flagged"]["value"], falls)
    for point in (point for points in m.get("thresholds", {}).values() for point in points):
        yield from both_sides(point["sensitivity"], falls)
        if None not in (point["ppv"], point["share_flagged"]):
            yield from both_sides(point["ppv"] * point["share_flagged"] * cohort["midnights"] / falls, falls)


def hidden_but_given_away(m):
    """Yield whatever is still shown that is worked out from a flag's hidden count."""
    for score, point in zip(("rules", "morse"), m.get("thresholds", {}).get("rules", ()), strict=False):
        if point["sensitivity"] is None:
            curves = m["roc"]["sensitivity"], m["precision_recall"]["ppv"]
            yield from (curve.get(score) for curve in curves)
            yield m.get("decision_curves", {}).get("net_benefit_per_1000", {}).get(score)
            if score == "rules":
                yield from (verdict["sensitivity_gain"] for verdict in m.get("against_rules", {}).values())
    scores = (m.get("drop_morse") or {}).get("scores", {})
    for one in scores.values():
        if None in (one["sensitivity"], scores["morse"]["sensitivity"]):
            yield one["sensitivity_gain"]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([40, 150, 400]), st.sampled_from([0.01, 0.05, 0.15]), st.booleans())
def test_no_small_count_can_be_worked_out_of_a_report(seed, stays, fall_rate, has_model):
    examples, risks = made_up(seed, stays, fall_rate, 1.5)
    sections = report_on(examples, risks if has_model else None)
    metrics = metrics_of(sections) | {"judged_falls": int(examples.rows.fell.sum())}
    assert [count for count in worked_out(metrics) if count and is_small(count)] == []
    assert not any(hidden_but_given_away(metrics))
    for table in (block for section in sections for block in section.blocks if isinstance(block, Table)):
        cells = [row[n] for row in table.rows for n, heading in enumerate(table.headings) if heading in COUNT_COLUMNS]
        assert not any(cell.isdigit() and is_small(int(cell)) for cell in cells), table.title


@pytest.mark.parametrize(("unjudged", "is_shown"), [(0, True), (3, False), (12, True)])
def test_all_falls_less_the_judged_ones_is_no_small_count(unjudged, is_shown):
    examples, _ = made_up(1, 400, 0.05, 1.5)
    examples.counts["falls_reported"] = falls = examples.counts["falls_in_stays"]
    examples.rows.table["clock"][np.flatnonzero(examples.rows.fell)[:unjudged]] = NOON
    found = metrics_of(report_on(examples))
    totals = found["cohort"]["falls"], found["data_quality"]["falls_reported"]
    assert totals == ((falls, falls) if is_shown else (None, None))
    assert all(bool(one["falls"]) == is_shown for one in found["cohort"]["hospitals"].values())


def test_the_falls_between_two_thresholds_are_no_exact_count():
    examples, risks = made_up(1, 900, 0.05, 1)
    fell, found = examples.rows.fell, metrics_of(report_on(examples, risks))
    for point in (point for point in found["thresholds"]["cox"] if point["sensitivity"]):
        shown, true = round(point["sensitivity"] * fell.sum()), (fell & (risks >= point["threshold"])).sum()
        assert shown % 10 == 0 and abs(shown - true) <= 6
    steps = np.diff(counts_from_the_top(blunted(risks, fell), fell)[1], prepend=0)
    assert len(steps) == fell.sum() // 10 and steps.min() == 10


def test_a_curve_does_not_show_where_the_first_few_falls_are():
    examples, risks = made_up(1, 400, 0.05, 1.5)
    top = np.flatnonzero(examples.rows.fell)[np.argsort(-risks[examples.rows.fell])[:9]]
    moved = risks.copy()
    moved[top] = 0.999
    one, other = (metrics_of(report_on(examples, each)) for each in (risks, moved))
    assert one["roc"]["sensitivity"]["cox"] == pytest.approx(other["roc"]["sensitivity"]["cox"])
    assert one["auc"]["cox"] < other["auc"]["cox"]
