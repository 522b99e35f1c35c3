"""Falls that only final coding tells of."""

import json
from itertools import permutations

import pytest

from schemas.codes.coded_falls import kind_of
from schemas.settings.site import Site
from tests.measure import FALL, HIP, POA, claim, coded, condition, encounter, patient, run, write
from tests.messages import Patient, Scored, latest, segment

ANN = Patient()
STAY = ANN.admit(), ANN.discharge(72)
PERSON = patient() | {"identifier": [{"system": "ELM", "value": "700101"}]}
QI_CORE = "http://hl7.org/fhir/us/qicore/StructureDefinition/qicore-encounter-diagnosisPresentOnAdmission"


def dg1(code, flag="N", kind="F", **fields):
    return segment("DG1", **{"f1": 1, "f3": f"{code}^^I10", "f6": kind, "f26": flag} | fields)


def billed(hours, *segments, who=ANN):
    return who.message("BAR^P05", hours, *segments)


def flag(value):
    return {"extension": [{"url": QI_CORE, "valueCodeableConcept": coded(value, POA)}]}


def verdict(fall, hours, confirmed, **more):
    at = ANN.time(hours).isoformat()
    named = {"type": "verdict", "patient": fall["patient"], "id": fall["fall"], "stay": fall["stay"]}
    return named | {"at": at, "known_at": at, "confirmed": confirmed, "accounts": fall["accounts"]} | more


def statuses(*messages, **options):
    return [fall["status"] for fall in Scored(*messages, notes=False, **options).falls]


@pytest.mark.parametrize(
    ("system", "kind", "codes"),
    [
        ("icd10", "fall", "W19.XXXA W010XXA W06 W18.30XA"),
        ("icd10", "injury", "S72.001A S06.5X0A S01.81XA S43.006A S14.109A M80.051A S72.0"),
        ("icd10", "", "W19.XXXD S72.001D S72.001S W18.40XA Z91.81 R29.6 S02.5XXA S00.83XA M96.661 L89.152 Y92.230"),
        ("icd9", "fall", "E888.9 E884.4"),
        ("icd9", "", "E887 V15.88 E929.3"),
    ],
)
def test_only_a_new_fall_or_injury_is_of_interest(system, kind, codes):
    assert {kind_of(code, system, "", ()) for code in codes.split()} == {kind}


def test_many_codes_and_repeats_are_one_untimed_fall_that_pages_no_one():
    coding = [billed(100, dg1(FALL)), billed(101, dg1(HIP), dg1("J18.9")), billed(102, dg1(FALL), dg1("S01.81XA"))]
    scored = Scored(*STAY, *coding, coding[0], until=ANN.time(24 * 90))
    [fall] = scored.falls
    assert len({record["fall"] for record in scored.of("fall")}) == 1
    assert [one["code"] for one in fall["coded"]] == [FALL, "S01.81XA", HIP]
    assert (fall["status"], fall["ward"], fall["harm"], fall["assisted"]) == ("doubtful", "4W", None, None)
    assert fall["between"] == ["2026-03-02T08:00:00Z", "2026-03-05T08:00:00Z"]
    assert not scored.of("alert")


def test_a_patient_who_moved_has_no_ward_for_it():
    [fall] = Scored(ANN.admit(), ANN.adt("A02", 5, f3="5E^1^A"), STAY[1], billed(100, dg1(FALL))).falls
    assert fall["ward"] is None


@pytest.mark.parametrize(
    ("segments", "expected"),
    [
        *(([dg1(FALL, value)], 0) for value in ("Y", "U", "W", "E", "1", "")),
        *(([dg1(FALL, kind=kind)], 0) for kind in "AW"),
        ([dg1(FALL, "n^No^HL70895", kind="")], 1),
        ([dg1(FALL, "Y"), dg1(HIP)], 1),
        ([dg1(HIP), dg1("Y04.0XXA")], 0),
        ([dg1(HIP), dg1("W22.03XA"), dg1(FALL)], 1),
        ([dg1("", f3="1912002^Fall^SCT")], 1),
        ([dg1("", f3="HF^History of falls^L")], 0),
    ],
)
def test_which_dg1s_make_a_fall(segments, expected):
    assert len(statuses(*STAY, billed(100, *segments))) == expected


@pytest.mark.parametrize(
    ("later", "lists", "expected"),
    [
        (dg1(FALL, "Y", f20=7), "add", []),
        (dg1(FALL, '""', f20=7), "add", []),
        (dg1("", "", f3="", f20=7, f21="D"), "add", []),
        (dg1("R55", f20=7, f21="U"), "add", []),
        (dg1("R55"), "replace", []),
        (dg1("R55"), "add", ["doubtful"]),
        (dg1(FALL, "", f20=7), "replace", ["doubtful"]),
    ],
)
def test_a_correction_takes_it_away_in_any_order_and_for_good(later, lists, expected):
    site, coding = Site(diagnosis_lists=lists), (billed(100, dg1(FALL, f20=7)), billed(101, later))
    for messages in permutations(coding):
        assert statuses(*STAY, *messages, site=site) == expected
    assert statuses(*STAY, *coding, Patient(visit="V2").admit(24 * 90), site=site) == expected


def test_a_report_of_the_same_stay_matches_whenever_it_comes():
    scored = Scored(*STAY, billed(100, dg1(FALL)), ANN.report_fall(30, sent=120))
    [fall], first = scored.falls, scored.of("fall")[0]
    assert (fall["status"], fall["between"], fall["coded"]) == ("reported", None, [{"code": FALL}])
    assert latest(scored.of("fall"), "fall")[first["fall"]]["same_as"] == fall["fall"]
    assert statuses(STAY[0], ANN.report_fall(30), STAY[1], billed(100, dg1(FALL))) == ["reported"]
    again = Patient(visit="V2")
    assert statuses(*STAY, again.admit(80), again.report_fall(90), billed(100, dg1(FALL))) == ["reported", "doubtful"]
    assert statuses(again.admit(80), billed(100, dg1(FALL))) == []


def test_it_is_no_feature_of_its_own_stay_even_once_confirmed_but_is_history_in_the_next():
    def factors(*messages):
        scored = Scored(ANN.admit(), *messages, until=ANN.time(101))
        return {factor["name"] for factor in scored.risk["factors"]}, scored.risk["falls"], scored.alerts

    coding = billed(20, dg1(FALL), dg1(HIP))
    [fall] = Scored(ANN.admit(), coding).falls
    assert factors(coding) == factors(coding, verdict(fall, 21, True)) == factors()
    assert factors(billed(20, dg1(FALL, "Y"), dg1(HIP, "Y")))[0] > factors()[0]
    assert factors(coding, STAY[1], Patient(visit="V2").admit(100))[0] > factors()[0]


def test_a_verdict_stands():
    story = [*STAY, billed(100, dg1(FALL))]
    [fall] = Scored(*story).falls
    confirmed, dismissed = ([*story, verdict(fall, 101, choice)] for choice in (True, False))
    [kept] = Scored(*confirmed, billed(102, dg1(FALL, "Y"))).falls
    assert (kept["fall"], kept["status"], kept["accounts"][0]["outdated"]) == (fall["fall"], "confirmed", True)
    assert statuses(*story, verdict(fall, 101, True, accounts=[]), billed(102, dg1(FALL, "Y"))) == ["confirmed"]
    assert statuses(*confirmed, ANN.report_fall(30, sent=120)) == ["reported"]
    assert statuses(*confirmed, ANN.merge_into(Patient(mrn="5"), 110)) == ["confirmed"]
    assert statuses(*dismissed, billed(102, dg1(FALL), dg1("W06.XXXA"))) == []
    assert statuses(*dismissed, billed(102, dg1(FALL), dg1(HIP))) == ["doubtful"]


BY_ENCOUNTER = encounter(diagnosis=[{"condition": {"reference": f"Condition/{FALL}"}, **flag("N")}])
IN_STAY = {"encounter": {"reference": f"Encounter/{BY_ENCOUNTER['id']}"}}
FELL, BILLED = condition(FALL, **IN_STAY), claim((FALL, "N"), (HIP, "N"))
REPLACES = [{"claim": {"reference": "Claim/claim"}, "relationship": coded("prior", "")}]


@pytest.mark.parametrize(
    ("resources", "correction"),
    [
        ([encounter(), BILLED], claim((FALL, "Y"), (HIP, "Y"))),
        ([encounter(), BILLED], BILLED | {"status": "cancelled"}),
        ([encounter(), BILLED], claim(("R55", "N"), id="new", related=REPLACES)),
        (
            [encounter(), BILLED],
            {"resourceType": "Bundle", "entry": [{"request": {"method": "DELETE", "url": "Claim/claim"}}]},
        ),
        ([encounter(), claim((f"Condition/{FALL}", "N")), FELL], FELL | {"code": coded("R55")}),
        ([encounter(), FELL | flag("N")], FELL),
        ([encounter(), FELL | flag("N")], FELL | flag("Y")),
        ([BY_ENCOUNTER, FELL], encounter()),
        ([BY_ENCOUNTER, FELL], FELL | {"verificationStatus": coded("entered-in-error", "")}),
    ],
)
def test_each_fhir_resource_makes_one_and_can_correct_it(resources, correction):
    for order in (resources, resources[::-1]):
        assert statuses(PERSON, *order, *order) == ["doubtful"]
        assert statuses(PERSON, *order, correction) == []


def test_a_bulk_export_with_every_source_gives_one_fall_and_no_factor(tmp_path):
    dated = {"onsetDateTime": "2026-03-03T09:00:00Z", "meta": {"lastUpdated": "2026-03-20T09:00:00Z"}}
    for resource in (PERSON, BY_ENCOUNTER, FELL | flag("N") | dated, BILLED | {"created": "2026-03-12"}):
        write(tmp_path / f"{resource['resourceType']}.ndjson", resource)
    records = [json.loads(line) for line in run("score", tmp_path).stdout.splitlines()]
    [fall] = latest([one for one in records if one["type"] == "fall"], "fall").values()
    assert [one["code"] for one in fall["coded"]] == [FALL, HIP]
    assert {factor["name"] for one in records if one["type"] == "risk" for factor in one["factors"]} == {"age_65"}


@pytest.mark.parametrize("column", ["poa", "poa = 'Y'"])
def test_a_warehouses_flags_are_read(tmp_path, column):
    (folder := tmp_path / "tables").mkdir()
    (folder / "coding.csv").write_text(f"mrn,code,poa\n1,{FALL},N\n1,{HIP},N\n2,{FALL},Y\n3,{FALL},\n")
    (tmp_path / "site.toml").write_text(f"""
        [tables]
        authority = "ELM"
        stays = '''SELECT DISTINCT mrn AS patient, mrn AS stay, '2026-03-02 08:00' AS admitted_at,
            '2026-03-05 08:00' AS discharged_at FROM coding'''
        diagnoses = "SELECT mrn AS patient, mrn AS stay, code, {column} AS on_admission FROM coding"
    """)
    records = map(json.loads, run("score", folder, "--site", tmp_path / "site.toml").stdout.splitlines())
    [fall] = latest([one for one in records if one["type"] == "fall"], "fall").values()
    assert (fall["patient"], [one["code"] for one in fall["coded"]]) == ("ELM|1", [FALL, HIP])


@pytest.mark.parametrize(("period", "falls", "unplaced"), [({"start": "2026-03-02"}, 1, 0), ({}, 0, 1)])
def test_a_claim_that_names_no_encounter_is_placed_only_by_its_billed_period(period, falls, unplaced):
    scored = Scored(PERSON, encounter(), BILLED | {"item": [], "billablePeriod": period, "created": "2026-03-04"})
    assert (len(scored.falls), len(scored.replay.loose_ends())) == (falls, unplaced)


@pytest.mark.parametrize(
    ("messages", "counts"),
    [
        ([billed(60, dg1(FALL, ""), dg1(HIP, "", kind=""))], False),
        ([ANN.message("ADT^A08", 60, dg1(FALL, ""))], False),
        ([PERSON, condition(FALL, recordedDate=ANN.time(60).isoformat(), category=[coded("billing", "")])], False),
        ([PERSON, condition(FALL, recordedDate=ANN.time(60).isoformat())], True),
        ([billed(60, dg1(FALL, "")), billed(61, dg1(FALL, "Y"))], True),
        ([billed(60, dg1(FALL, "U"))], True),
        ([billed(60, dg1(FALL, "", kind="W"))], True),
        ([billed(60, dg1("Z91.81", ""))], True),
        ([billed(40, dg1(FALL, ""))], True),
        ([billed(60, dg1(FALL, "")), billed(1, dg1(FALL, "", kind="A"))], True),
    ],
)
def test_a_fall_that_final_coding_names_late_is_no_factor_while_it_waits_for_its_flag(messages, counts):
    factors = {factor["name"] for factor in Scored(ANN.admit(), *messages, until=ANN.time(62)).risk["factors"]}
    assert (factors != {factor["name"] for factor in Scored(ANN.admit()).risk["factors"]}) == counts


@pytest.mark.parametrize(("kind_on_admission", "counts_from"), [("F", 60), ("A", 84)])
def test_a_late_fall_code_whose_flag_never_comes_is_not_lost(kind_on_admission, counts_from):
    pneumonia = dg1("J18.9", "", kind_on_admission)
    coding = [ANN.adt("A08", 1, pneumonia), *(ANN.adt("A08", at, pneumonia, dg1(FALL, "")) for at in (60, 70))]
    risks = Scored(ANN.admit(), *coding, until=ANN.time(90)).of("risk")
    first = next(risk for risk in risks if any(FALL in factor["detail"] for factor in risk["factors"]))
    assert first["as_of"] == f"{ANN.time(counts_from):%Y-%m-%dT%H:%M:%SZ}"
