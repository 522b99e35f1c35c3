"""Checks the worked examples against MIMIC's own CSV files, which are read here with no code of the product.

The tests check a few patients. To check all: python -m tests.streams.offline.mimic_tables FOLDER
"""

import csv
import gzip
import sys
from collections import defaultdict
from pathlib import Path

from tests.faulty import score
from tests.manual import ROOT

MORSE_ITEMS = {str(item) for item in range(227341, 227347)}
DELIRIUM = "228332"


def rows_of(file):
    with gzip.open(file, "rt", newline="") as stream:
        return list(csv.DictReader(stream))


def risks_of(folder, form):
    """Return each stay's records while its patient was in a bed."""
    scored, risks = score(folder / form, site=ROOT / f"docs/examples/mimic-{form}.toml"), defaultdict(list)
    assert not scored.of("dead_letter")
    for risk in scored.of("risk"):
        if risk["status"] == "admitted":
            risks[risk["stay"]].append(risk)
    return risks


def standing(risks, time):
    """Return the record that stood then, or the first."""
    return next((risk for risk in reversed(risks) if risk["as_of"] <= time.replace(" ", "T") + "Z"), risks[0])


def check_charts(folder):
    """Return how many stays, Morse totals and positive delirium assessments were checked in both forms."""
    stays = {row["hadm_id"]: row for row in rows_of(folder / "csv/hosp/admissions.csv.gz")}
    items, positive = defaultdict(dict), set()
    for row in rows_of(folder / "csv/icu/chartevents.csv.gz"):
        stay = stays[row["hadm_id"]]
        if stay["admittime"] <= row["charttime"] < max(stay["dischtime"], stay["deathtime"]):
            if row["itemid"] in MORSE_ITEMS:
                items[row["hadm_id"], row["charttime"]][row["itemid"]] = float(row["valuenum"])
            elif (row["itemid"], row["value"]) == (DELIRIUM, "Positive"):
                positive.add((row["hadm_id"], row["charttime"]))
    totals = {when: sum(points.values()) for when, points in items.items() if len(points) == len(MORSE_ITEMS)}
    tables, meds = risks_of(folder, "csv"), risks_of(folder, "meds")
    for risks in (tables, meds):
        assert risks.keys() == stays.keys()
        assert {when: standing(risks[when[0]], when[1])["scales"]["morse"] for when in totals} == totals
        for stay, time in positive:
            assert "delirium" in [factor["name"] for factor in standing(risks[stay], time)["factors"]]
    for stay in stays:
        assert tables[stay][-1]["drugs"] == meds[stay][-1]["drugs"]
        for time in {risk["as_of"][:-1] for risk in (*tables[stay], *meds[stay])}:
            one, other = standing(tables[stay], time), standing(meds[stay], time)
            for key in ("patient", "age", "sex", "admitted_at", "ward", "scale_at"):
                assert one[key] == other[key], key
            assert one["scales"].get("morse") == other["scales"].get("morse")
    return len(stays), len(totals), len(positive)


def check_omop(folder):
    """Return how many stays there are. The source of a visit that is no stay ends in a date."""
    visits = rows_of(folder / "omop/visit_occurrence.csv.gz")
    stays = {row["visit_occurrence_id"] for row in visits if "-" not in row["visit_source_value"]}
    risks = risks_of(folder, "omop")
    assert risks.keys() == stays and all(some[-1]["age"] and some[-1]["sex"] for some in risks.values())
    return len(stays)


if __name__ == "__main__":
    print("Stays, Morse totals and positive delirium assessments:", *check_charts(Path(sys.argv[1])))
    print("Stays in OMOP:", check_omop(Path(sys.argv[1])))
