"""Drug names and codes: model-written examples, the value sets of measure CMS1017, and the MIMIC-IV demo's names."""

import csv
import gzip
import re
from collections import Counter
from typing import get_args

import pytest

from schemas.codes.drug_labels import read_rows, vocabulary, written_vocabulary
from schemas.codes.drugs import SEDATIVES, DrugClass, atc_table, identify_drug, is_known_drug, rxnorm_ingredients

RXNORM = "http://www.nlm.nih.gov/research/umls/rxnorm"


@pytest.mark.parametrize(
    ("label", "name", "classes"),
    [
        ("Zomorph 10mg modified-release capsules", "morphine", "opioid"),
        ("MS Contin", "morphine", "opioid"),
        ("MSO4 2 mg in NS", "morphine", "opioid"),
        ("Panadeine Forte", "codeine", "opioid"),
        ("Co-codamol 30/500", "codeine", "opioid"),
        ("Tylenol #3", "codeine", "opioid"),
        ("Nurofen Plus", "codeine", "opioid"),
        ("Endocet", "oxycodone", "opioid"),
        ("OxycoDONE-Acetaminophen (5mg-325mg)", "oxycodone", "opioid"),
        ("Temaze", "temazepam", "benzodiazepine"),
        ("lorazépam2mg", "lorazepam", "benzodiazepine"),
        ("Diprivan", "propofol", "hypnotic"),
        ("phenobarbitone sodium", "phenobarbital", "antiepileptic hypnotic"),
        ("Stemetil", "prochlorperazine", "antipsychotic"),
        ("dothiepin", "dosulepin", "antidepressant"),
        ("Epilim Chrono", "valproate", "antiepileptic"),
        ("Hyzaar", "hydrochlorothiazide/losartan", "antihypertensive diuretic"),
        ("GTN spray", "nitroglycerin", "vasodilator"),
        ("Skelaxin", "metaxalone", "muscle_relaxant"),
        ("Betmiga", "mirabegron", "bladder"),
        ("Tylenol PM", "diphenhydramine", "antihistamine"),
        ("Marevan", "warfarin", "anticoagulant"),
        ("Brilinta", "ticagrelor", "antiplatelet"),
    ],
)
def test_a_brand_or_another_spelling_gives_its_ingredients_as_a_label_or_as_a_code(label, name, classes):
    assert identify_drug("X1", label, "L") == identify_drug(label, "", "L") == (name, tuple(classes.split()))


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("lorazepam 2 mg IV push, then saline flush", "lorazepam"),
        ("morphine 2 mg IV and flush", "morphine"),
        ("midazolam 1 mg followed by heparin flush", "midazolam"),
        ("lorazepam 1 mg before eye drops", "lorazepam"),
        ("quetiapine crushed in ice cream", "quetiapine"),
        ("heparin 5000 units IV, then flush", "heparin"),
        ("heparin 5000 units IV with saline flush", "heparin"),
        ("clonidine patch, topical", "clonidine"),
        ("nitroglycerin 2% topical ointment", "nitroglycerin"),
        ("diazepam rectal gel", "diazepam"),
        ("Heparin Flush (10 units/ml)", ""),
        ("heparin in saline flush", ""),
        ("heparin lock", ""),
        ("Heparin Dwell (1000 Units/mL)", ""),
        ("Hep-Lock", ""),
        ("alteplase 1 mg/mL infusion", "alteplase"),
        ("alteplase 8.1 mg bolus", "alteplase"),
        ("Alteplase (Catheter Clearance)", ""),
        ("alteplase 2 MG Injection", ""),
        ("Cathflo Activase", ""),
        ("timolol 0.5%", ""),
        ("betaxolol 0.5% ophth soln", ""),
        ("Betoptic", ""),
        ("doxepin 5% cream", ""),
        ("5-ASA", ""),
        ("Tylenol 3 g daily", ""),
        ("Tylenol 325 mg", ""),
        ("naloxone for morphine overdose", ""),
        ("phytonadione for reversal of warfarin", ""),
        ("senna for oxycodone-induced constipation", ""),
        ("oxycodone instead of morphine", "oxycodone"),
        ("lorazepam for alcohol withdrawal", "lorazepam"),
        ("diazepam withdrawal regimen", "diazepam"),
    ],
)
def test_only_what_reaches_the_body_is_in_a_class(label, name):
    assert identify_drug("", label, "")[0] == name
    assert is_known_drug("", label, "")


@pytest.mark.parametrize(
    ("code", "label", "classes"),
    [
        ("N01AX10", "", "hypnotic"),
        ("N01AH06", "", "opioid"),
        ("N07BC02", "", "opioid"),
        ("N02BF01", "", "antiepileptic"),
        ("N03AA02", "", "antiepileptic hypnotic"),
        ("N03AA03", "", "antiepileptic"),
        ("N05BB01", "", "antihistamine"),
        ("N05BE01", "", ""),
        ("N02BE01", "", ""),
        ("N05BA06", "give, then flush", "benzodiazepine"),
        ("B01AB01", "heparin flush", ""),
        ("B01AD02", "Alteplase 1mg/2mL", ""),
        ("S01ED02", "betaxolol", ""),
    ],
)
def test_an_atc_code_is_known_and_gives_its_class(code, label, classes):
    assert identify_drug(code, label, "WC")[1] == tuple(classes.split())
    assert is_known_drug(code, label, "WC")


@pytest.mark.parametrize(
    ("label", "rxnorm", "atc", "classes"),
    [
        ("glipizide 5 mg", "310490", "A10BB07", "sulfonylurea"),
        ("glipizide", "4821", "A10BB07", "sulfonylurea"),
        ("glipizide and metformin", "861731", "A10BD02", "sulfonylurea"),
        ("insulin glargine", "311041", "A10AE04", "insulin"),
        ("alteplase", "8410", "B01AD02", "anticoagulant"),
        ("timolol 10 MG Oral Tablet", "198284", "C07AA06", "antihypertensive"),
        ("aspirin", "1191", "N02BA01", "antiplatelet"),
        ("lisinopril and hydrochlorothiazide", "197885", "C09BA03", "antihypertensive diuretic"),
        ("atorvastatin and amlodipine", "", "C10BX03", "antihypertensive"),
        ("terazosin", "", "G04CA03", "antihypertensive"),
        ("bosentan", "", "C02KX01", "antihypertensive"),
        ("dantrolene", "", "M03CA01", "muscle_relaxant"),
        ("cinnarizine", "", "N07CA02", "antihistamine"),
        ("opium tincture", "", "A07DA02", "opioid"),
        ("scopolamine", "", "N05CM05", ""),
        ("lofexidine", "", "N07BC04", ""),
    ],
)
def test_a_drug_has_the_same_classes_by_name_by_rxnorm_and_by_atc(label, rxnorm, atc, classes):
    codings = [("", label, ""), (atc, "", "WC"), *([(rxnorm, "", RXNORM)] if rxnorm else [])]
    assert {identify_drug(*coding)[1] for coding in codings} == {tuple(classes.split())}
    assert all(is_known_drug(*coding) for coding in codings)


def test_every_class_has_codes_of_both_kinds():
    classes = vocabulary().classes
    by_rxnorm = {one for held in rxnorm_ingredients().values() for name in held for one in classes[name]}
    assert by_rxnorm == set().union(*atc_table().values()) == set(get_args(DrugClass))


def test_the_generated_tables_were_written_after_the_last_drug_was_given_a_class():
    """The generator leaves out the names that are written, so one that is in both shows that it must be run again."""
    assert not read_rows("drug_names.tsv").keys() & written_vocabulary().ingredients.keys()


def test_an_rxnorm_code_is_read_only_under_its_own_system():
    assert identify_drug("6470", "", RXNORM) == ("lorazepam", ("benzodiazepine",))
    assert is_known_drug("161", "", RXNORM)
    assert not any(is_known_drug(*coding) for coding in [("6470", "", "L"), ("161", "", "L"), ("1", "", RXNORM)])


@pytest.mark.parametrize(
    "label",
    [
        *("paracetamol", "cefalexin", "Lipitor 40 mg nocte", "polyethylene glycol", "timolol eye drops"),
        *("saline", "NaCl 0.9%", "LR", "D5 1/2NS", "Hartmann's solution", "potassium chloride replacement"),
        *("Jevity 1.5", "Ensure", "tube feeds", "packed red blood cells", "influenza vaccine"),
        "vancomycin 1,250 mg in sodium chloride 0.9 % 250 mL IVPB",
        "metformin (Xyzzol) 500 mg with the evening meal",
    ],
)
def test_a_product_in_no_class_is_known(label):
    assert is_known_drug("12345", label, "L") and is_known_drug(label, "", "L")
    assert identify_drug("12345", label, "L") == ("", ())


@pytest.mark.parametrize(
    "label",
    [
        *("", "00002751001", "NS1000", "lorazapam", "Xyzzol", "hydrochloride", "cinolazepam", "ethinamate"),
        *("Infusion", "tablet", "non-formulary", "study drug", "premix", "please ensure it is given"),
        *("Xyzzol in sodium chloride 0.9%", "lorazapam sodium", "study drug in saline", "PCA in NS", "saline (Xyzzol)"),
        *("acetaminophen/hydrocodne", "paracetamol (with codiene)", "oxy/APAP", "Xyzzol, then heparin flush"),
    ],
)
def test_a_name_that_could_hide_a_sedative_is_not_known(label):
    assert not is_known_drug(label, "", "L")


def test_a_code_that_looks_like_a_product_does_not_vouch_for_a_strange_label():
    assert not is_known_drug("NACL", "Xyzzol in saline", "L")


@pytest.mark.timeout(10)
@pytest.mark.parametrize("piece", ["(", "(a ", "cold ", "a", ", saline 1", "then "])
def test_a_very_long_label_is_read_quickly(piece):
    assert identify_drug("", piece * 30_000 + " Ativan", "")[0] == "lorazepam"
    assert not is_known_drug("", piece * 30_000 + " Xyzzol", "")


def test_the_tables_agree_with_each_other():
    known = vocabulary()
    assert set().union(*known.classes.values()) == set(get_args(DrugClass))
    assert set().union(*known.ingredients.values(), *rxnorm_ingredients().values()) == known.classes.keys()
    assert not known.ingredients.keys() & (known.neutral | known.diluents | known.doubtful | known.leading)
    assert not {name for name in known.ordinary if known.ingredients.get(name)} - {"heroin", "versed"}


def test_each_depressant_of_cms1017_has_a_class_and_the_same_one_by_name_and_by_code(shared):
    with (shared / "codes" / "cms1017-value-sets.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["value_set"] == "Central Nervous System Depressants"]
    by_name = [identify_drug("", row["display"], "") for row in rows]
    assert by_name == [identify_drug(row["code"], "", row["system"]) for row in rows]
    assert len(rows) > 400
    missed = [row["display"] for row, (name, _) in zip(rows, by_name, strict=True) if not name]
    assert [label for label in missed if not re.search("acamprosate|acetazolamide|Topical Cream", label)] == []


def mimic(shared, table):
    with gzip.open(shared / "mimic" / "csv" / f"{table}.csv.gz", "rt") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(("table", "column", "least"), [("prescriptions", "drug", 0.95), ("emar", "medication", 0.99)])
def test_nearly_all_of_a_real_hospitals_rows_are_known(shared, table, column, least):
    rows = Counter(row[column] for row in mimic(shared, f"hosp/{table}") if row[column])
    assert sum(count for name, count in rows.items() if is_known_drug(name, "", "")) / rows.total() > least


def test_the_sedatives_of_a_real_icu_are_found(shared):
    labels = {item["itemid"]: item["label"] for item in mimic(shared, "icu/d_items")}
    given = {labels[row["itemid"]] for row in mimic(shared, "icu/inputevents")}
    sedatives = {
        name for label in given for name, classes in [identify_drug(label, "", "")] if SEDATIVES & set(classes)
    }
    assert sedatives >= {"propofol", "dexmedetomidine", "fentanyl", "hydromorphone", "midazolam", "haloperidol"}
