"""Which draft orders bring a warning."""

from dataclasses import replace
from pathlib import Path

import pytest

from models.band.by_model import Cutoffs
from models.bundle import load_bundle
from streams.engine.packing import pack_state
from streams.services.cds.calls import Refusal
from tests import resources
from tests.messages import Patient, Scored, segment
from tests.resources import at, coded
from tests.streams.services.cds.ehr import OLD, YOUNG, Ehr, draft, site_with

RXNORM = "http://www.nlm.nih.gov/research/umls/rxnorm"
ZOLPIDEM = resources.resource("Medication", "m1", code={"text": "Zolpidem 5 mg tablet"})
DELIRIOUS, FELL, SCALED = (Patient(f"70030{n}", born="19700101", visit=f"W{n}") for n in range(3))


def refers(reference, **fields):
    return {"medicationReference": {"reference": reference, **fields}}


def dosed(mg, times=1):
    repeat = {"frequency": times, "period": 1, "periodUnit": "d"}
    return {"doseAndRate": [{"doseQuantity": {"value": mg, "unit": "mg"}}], "timing": {"repeat": repeat}}


def starting(hours):
    return {"timing": {"repeat": {"boundsPeriod": {"start": at(hours)}}}}


def removed(card):
    return [action["resourceId"] for one in card.get("suggestions", ()) for action in one["actions"]]


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    admissions = [one.admit() for one in (OLD, YOUNG, DELIRIOUS, FELL, SCALED)]
    news = [DELIRIOUS.diagnose("F05", 1), SCALED.morse(60, 1), FELL.report_fall(3), ZOLPIDEM | {"id": "in-feed"}]
    return Ehr(tmp_path_factory.mktemp("ward"), *admissions, *news)


@pytest.mark.parametrize(
    "orders",
    [
        [draft("zolpidem 5 mg tablet")],
        [draft({"medicationCodeableConcept": coded("39993", system=RXNORM)})],
        [draft(refers("#m1") | {"contained": [ZOLPIDEM]})],
        [draft(refers("Medication/m1")), ZOLPIDEM],
        [draft(refers("Medication/in-feed"))],
        [draft(refers("Medication/unsent", display="Ambien 10 mg"))],
        [draft("zolpidem", asNeededBoolean=True)],
        [draft("zolpidem", text="at night PRN")],
        [draft("zolpidem", **starting(72))],
        [draft("zolpidem", **starting(-24 * 365))],
        [draft("zolpidem", doseAndRate={"doseQuantity": {"value": 5}})],
        [draft("zolpidem") | {"intent": "proposal"}],
        [{"resourceType": "ServiceRequest", "id": "s1"}, draft("amoxicillin 500 mg", "d0"), draft("zolpidem")],
    ],
)
def test_a_sedative_that_would_make_the_patient_high_is_warned_of_however_it_is_written(ward, orders):
    [card] = ward.cards(OLD, *orders)
    assert card["summary"] == "A sedative would put this patient at high risk of a fall: zolpidem"
    assert "from moderate to high" in card["detail"] and "age 84" in card["detail"]
    assert removed(card) == ["MedicationRequest/d1"] and card["selectionBehavior"] == "any"
    assert ward.topics(YOUNG, *orders) == []


@pytest.mark.parametrize(
    "order",
    [
        draft("amoxicillin 500 mg capsule"),
        draft("furosemide 40 mg"),
        draft("warfarin 5 mg"),
        draft("morphine 0.1% gel", route={"text": "topical"}),
        draft("zolpidem") | {"doNotPerform": True},
        draft("zolpidem") | {"status": "stopped"},
        draft("zolpidem") | {"category": [coded("discharge")]},
        draft("zolpidem") | {"reportedBoolean": True},
    ],
)
def test_an_order_that_starts_no_sedative_in_hospital_brings_no_card(ward, order):
    assert ward.topics(OLD, order) == ward.topics(DELIRIOUS, order) == []


def test_a_patient_who_is_already_high_is_warned_about_only_for_delirium_or_a_rule_about_sedatives(ward, tmp_path):
    [card] = ward.cards(DELIRIOUS, draft("lorazepam 1 mg", asNeededBoolean=True))
    assert card["summary"] == "This patient has delirium, and a sedative may worsen it: lorazepam"
    assert "from the first dose" in card["detail"] and "band would go" not in card["detail"]
    assert ward.topics(SCALED, draft("lorazepam")) == []
    [card] = Ehr(tmp_path, OLD.admit(), OLD.morse(60, 3)).cards(OLD, draft("fentanyl patch", route={"text": "topical"}))
    assert card["summary"] == "This patient is at high risk of a fall, and a sedative would add to it: fentanyl"


def test_several_sedatives_are_one_card_and_order_select_speaks_only_of_those_selected(ward):
    orders = draft("zolpidem"), draft("oxycodone", "d2"), draft("amoxicillin", "d3"), draft("zolpidem", "d4")
    names = [f"MedicationRequest/d{n}" for n in (1, 2, 4)]
    assert [removed(card) for card in ward.cards(OLD, *orders)] == [names]
    assert [removed(card) for card in ward.cards(OLD, *orders, selections=names[2:])] == [names[2:]]
    assert ward.cards(OLD, *orders, selections=["MedicationRequest/d3"]) == []
    assert [removed(card) for card in ward.cards(OLD, *orders, selections=["d3"])] == [names]


def test_a_draft_with_no_id_cannot_be_removed_and_one_for_someone_else_is_refused(ward):
    [card] = ward.cards(OLD, draft("zolpidem", None))
    assert not card.keys() & {"suggestions", "selectionBehavior"}
    with pytest.raises(Refusal, match="subject"):
        ward.cards(OLD, draft("zolpidem") | {"subject": {"reference": "https://ehr.example/Patient/e2"}})


@pytest.mark.parametrize("hours", [30, 100], ids=["still new", "settled"])
def test_a_sedative_that_the_patient_has_is_warned_of_only_if_it_rises_markedly(tmp_path, hours):
    running = resources.order({"text": "oxycodone"}, dosageInstruction=[dosed(5, 2)])
    feed = resources.patient(), resources.encounter(), running, resources.morse(10, hours)
    ehr = Ehr(tmp_path, *feed, hours=hours)
    assert ehr.topics(None, draft("oxycodone", "r1", **dosed(5, 2)), patientId="p1") == []
    [card] = ehr.cards(None, draft("oxycodone", "r1", **dosed(10, 4)), patientId="p1")
    assert "a marked rise" in card["detail"]


def test_an_anticoagulant_is_warned_of_just_after_a_fall(ward):
    [card] = ward.cards(FELL, draft("apixaban 5 mg"))
    assert card["summary"] == "This patient fell on Mon 2 Mar at 11:00, and this is an anticoagulant: apixaban"
    assert (card["indicator"], removed(card)) == ("warning", ["MedicationRequest/d1"])
    assert ward.topics(FELL, draft("apixaban", **starting(74))) == ["anticoagulant"]
    assert ward.topics(FELL, draft("apixaban", **starting(76))) == []
    assert ward.topics(FELL, draft("heparin lock flush 10 units/mL")) == []


def test_a_head_strike_in_a_note_is_critical_even_for_a_drug_that_the_patient_has(tmp_path):
    noted = OLD, 3, "Patient fell and hit her head."
    ehr = Ehr(tmp_path, OLD.admit(), OLD.order("warfarin", 3), noted=noted)
    card, other = ehr.cards(OLD, draft("warfarin"), draft("zolpidem", "d2"))
    assert (card["indicator"], removed(other)) == ("critical", ["MedicationRequest/d2"])
    assert "may have fallen" in card["summary"] and "already has warfarin" in card["detail"]
    later = Ehr(tmp_path, OLD.admit(), OLD.report_fall(3), OLD.morse(10, 76), hours=76)
    assert later.topics(OLD, draft("warfarin")) == []


@pytest.mark.parametrize(
    "order", [draft("Zqxorvil 5 mg"), draft(refers("Medication/unsent")), draft({"medicationCodeableConcept": 7})]
)
def test_a_drug_that_cannot_be_identified_is_mentioned_only_where_it_could_matter(ward, order):
    assert [ward.topics(one, order) for one in (OLD, DELIRIOUS, FELL, YOUNG)] == [["unread_drug"]] * 3 + [[]]


def test_a_sedative_is_not_passed_in_silence_for_a_patient_of_unknown_age(tmp_path):
    ehr = Ehr(tmp_path, Patient(born="").admit(3))
    assert (ehr.topics(OLD, draft("zolpidem")), ehr.topics(OLD, draft("warfarin"))) == (["unchecked"], [])


def test_a_draft_changes_nothing_that_is_kept(ward):
    before = pack_state(ward.mirror.state(OLD.key))
    assert ward.topics(OLD, draft("zolpidem")) == ward.topics(OLD, draft("zolpidem")) == ["sedative"]
    assert pack_state(ward.mirror.state(OLD.key)) == before and ward.topics(OLD) == []
    assert "zolpidem" not in ward.audit_file.read_text()


def test_with_no_score_the_cards_speak_of_no_band_or_risk(tmp_path):
    feed = (
        OLD.admit(),
        YOUNG.admit(),
        DELIRIOUS.admit(),
        FELL.admit(),
        DELIRIOUS.diagnose("F05", 3),
        FELL.report_fall(3),
    )
    ehr = Ehr(tmp_path, *feed, YOUNG.morse(90, 3), site=site_with(mode="assessment"))
    cards = [*ehr.cards(OLD, draft("zolpidem")), *ehr.cards(DELIRIOUS), *ehr.cards(FELL)]
    assert [card["summary"] for card in cards] == [
        "A sedative would call for a review of this patient's falls care: zolpidem",
        "Review this patient's falls care: delirium",
        "This patient has fallen, and checks are outstanding",
    ]
    assert "Still to assess: vision" in cards[1]["detail"] and "injury check" in cards[2]["detail"]
    assert not any(word in card["detail"] for card in cards for word in ("band", "high", "risk"))
    assert ehr.topics(YOUNG) == ehr.topics(YOUNG, draft("zolpidem")) == []


def test_a_model_that_sets_the_band_judges_the_draft_as_it_would_the_signed_order(tmp_path):
    bundle = load_bundle(Path(__file__).parents[3] / "stored" / "format-2" / "bundle")
    site, feed = site_with(models={"sets_band": True}), [YOUNG.admit(), YOUNG.morse(10, 4)]
    before, after = (
        Scored(*feed, *orders, site=site, bundle=bundle).risk["cox"]["risk_24h"]
        for orders in ([], [YOUNG.order("zolpidem", 4)])
    )
    assert before < after

    def cards(high):
        judged = replace(bundle, validated="cox", cutoffs={"cox": Cutoffs(before / 2, high)})
        return Ehr(tmp_path, *feed, site=site, bundle=judged).cards(YOUNG, draft("zolpidem"))

    [card] = cards((before + after) / 2)
    assert card["summary"].startswith("SIMULATED. A sedative would put") and "24-hour risk" in card["detail"]
    assert cards(after * 1.1) == []


def test_a_drug_that_has_only_a_code_is_named_by_it(ward):
    [card] = ward.cards(OLD, draft({"medicationCodeableConcept": {"coding": [{"system": RXNORM, "code": "999999"}]}}))
    assert card["summary"].endswith("code 999999")


def test_a_card_gives_no_time_of_day_for_a_fall_that_has_none(tmp_path):
    fell = segment("OBX", f2="ST", f3="1912002^Fall^SCT", f5="Y", f11="F", f14="20260303")
    dated = OLD.message("ORU^R01", 30, segment("OBR", f1=1, f3="I2"), fell)
    [card] = Ehr(tmp_path, OLD.admit(), dated, hours=30).cards(OLD, draft("warfarin"))
    assert "fell on Tue 3 Mar, and" in card["summary"] and "a fall on Tue 3 Mar." in card["detail"]
    [card] = Ehr(tmp_path, OLD.admit(), OLD.morse(10, 3), noted=(OLD, 3, "She fell.")).cards(OLD, draft("warfarin"))
    assert "may have fallen by Mon 2 Mar at 11:00" in card["summary"]
