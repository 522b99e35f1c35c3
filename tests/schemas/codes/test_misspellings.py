"""A misspelt drug beside a known one is shown as unread. The examples are model-written, and the rest is MIMIC's."""

import csv
import gzip

import pytest

from schemas.meaning.meanings import Meanings, nothing
from schemas.records.sent import Coding, Sent
from schemas.settings.site import Site
from tests.messages import Patient, Scored

MEANINGS = Meanings(Site())


def drug(label, *parts, code="X", meanings=MEANINGS):
    return meanings.drug(Sent((Coding(code, label),), tuple((Coding("", part),) for part in parts)), nothing)


@pytest.mark.parametrize(
    "label",
    [
        *("furosemide and lorazapam", "morphine 2 mg, then halperidol", "heparin + codiene", "fentanyl/midazolamm"),
        *("furosemide, Xanex", "warfarin and morfine", "sertraline with haloparidal", "metformin (lorazapam)"),
    ],
)
def test_a_misspelt_drug_beside_a_known_one_is_unread_and_is_not_guessed_at(label):
    read = drug(label)
    assert read.unread == "unknown_name"
    assert not {"lorazepam", "haloperidol", "codeine", "midazolam", "alprazolam"} & {*read.name.split("/")}


def test_so_is_one_that_is_part_of_a_known_mixture_or_is_beside_a_code():
    assert drug("morphine infusion", "morphine", "midazolem")[:3] == ("morphine", ("opioid",), "unknown_name")
    assert drug("paracetamol and codiene", code="N02BE01").unread


@pytest.mark.parametrize(
    "label",
    ["lorazepam (lorazapam)", "metoprolol, hold if systolic under 100", "heparin to each lumen", "furosemide (Xyzzol)"],
)
def test_another_spelling_of_the_same_drug_or_any_other_strange_word_is_no_alarm(label):
    assert not drug(label).unread


def test_a_code_or_the_site_file_settles_what_a_misspelt_label_is():
    assert not drug("lorazapam 1 mg", code="N05BA06").unread
    mapped = Meanings(Site(codes={"drugs": {"X": ["diuretic", "benzodiazepine"]}}))
    assert not drug("furosemide and lorazapam", meanings=mapped).unread


def test_the_risk_record_has_the_known_drug_and_says_that_part_was_not_read():
    patient = Patient()
    risk = Scored(patient.admit(), patient.order("furosemide and lorazapam", 1)).risk
    assert risk["unread"] == [{"kind": "drug", "detail": "part of a mixture with furosemide"}]


def test_no_known_drug_of_a_real_hospital_is_taken_for_a_misspelling(shared):
    with gzip.open(shared / "mimic" / "csv" / "hosp" / "prescriptions.csv.gz", "rt") as file:
        labels = {row["drug"] for row in csv.DictReader(file)}
    known = [label for label in labels if not MEANINGS.codebook().drug((Coding("X", label),)).unread]
    assert len(known) > 300
    assert [label for label in known if drug(label).unread] == []
