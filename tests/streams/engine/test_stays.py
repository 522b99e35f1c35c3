from itertools import permutations

import pytest

from models.bundle import Bundle
from schemas.read.reader import Reader
from schemas.settings.site import Site
from streams.engine.engine import Engine
from streams.engine.intake import entries_of
from streams.engine.packing import pack_entries, unpack_entries
from streams.engine.publishing import Batch
from streams.engine.state import Handover
from tests.messages import Patient, Scored, latest, open_alerts, segment

P = Patient()
Q = Patient(mrn="700202", born="19500101", sex="M", visit="V2")


def stays(*messages, **options):
    records = latest(Scored(*messages, **options).of("risk"), "patient", "stay")
    return {key: (risk["status"], risk["ward"]) for key, risk in records.items() if risk["status"] != "merged"}


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ([P.adt("A02", 1, f3="5E"), P.adt("A02", 2, f3="6S"), P.adt("A12", 3, f3="")], ("admitted", "5E")),
        ([P.adt("A15", 1, f3="5E"), P.adt("A16", 2)], ("admitted", "4W")),
        ([P.adt("A07", 1, f2="O")], ("discharged", "4W")),
        ([P.adt("A07", 1, f2="O"), P.adt("A06", 2, f3="5E")], ("admitted", "5E")),
        ([P.adt("A21", 1), P.adt("A08", 2)], ("on_leave", "4W")),
        ([P.adt("A21", 1), P.adt("A52", 2)], ("admitted", "4W")),
        ([P.discharge(1), P.adt("A08", 2), P.adt("A02", 3)], ("discharged", "4W")),
        ([P.discharge(1), P.adt("A13", 2), P.adt("A08", 3, f45=P.stamp(1))], ("admitted", "4W")),
        ([P.discharge(1), P.adt("A13", 2), P.discharge(3)], ("discharged", "4W")),
        ([P.adt("A08", 2, f45=P.stamp(1))], ("discharged", "4W")),
        ([P.adt("A11", 1), P.adt("A08", 2)], ("cancelled", "4W")),
        ([P.adt("A11", 1), P.admit(2, f3="5E")], ("admitted", "5E")),
        ([P.adt("A04", 1, f2="O", f19="C1", f3="CLINIC"), P.adt("A03", 2, f2="O", f19="C1")], ("admitted", "4W")),
        ([P.adt("A03", 2, f2="O", f19="", f3="CLINIC")], ("admitted", "4W")),
        ([P.adt("A03", 2, f19="")], ("discharged", "4W")),
    ],
)
def test_each_trigger_has_its_effect_in_any_order_of_arrival(messages, expected):
    for order in permutations([P.admit(), *messages]):
        assert stays(*order)[P.key, "V1"] == expected


@pytest.mark.parametrize(
    "message",
    [
        P.adt("A04", 0),
        P.adt("A05", 0),
        P.adt("A14", 0),
        P.adt("A01", 0, f2="O"),
        P.adt("A08", 0, f44=P.stamp(48)),
        P.morse(85, 0),
    ],
)
def test_registrations_plans_and_results_admit_no_one(message):
    assert Scored(message).records == []


def test_a_patient_already_in_a_bed_is_scored_with_a_partial_history():
    risk = Scored(P.adt("A08", 0, f44=P.stamp(-100))).risk
    assert (risk["status"], risk["partial_history"], risk["admitted_at"]) == ("admitted", True, "2026-02-26T04:00:00Z")


def test_the_stay_begins_at_admission_and_not_at_arrival_in_emergency():
    arrival = {"f44": P.stamp(0)}
    messages = [P.adt("A04", 0, f2="E", f3="ED", **arrival), P.adt("A06", 5, **arrival), P.adt("A08", 6, **arrival)]
    assert Scored(*messages).risk["admitted_at"] == "2026-03-02T13:00:00Z"


def test_a_feed_with_no_visit_numbers_still_has_separate_stays():
    bare = Patient(visit="")
    found = stays(bare.admit(), bare.adt("A02", 1, f3="5E"), bare.adt("A03", 2, f3=""), bare.admit(50))
    assert sorted(found.values()) == [("admitted", "4W"), ("discharged", "5E")]


def test_a_bed_swap_moves_both_patients():
    other = [segment("PID", f3=f"{Q.mrn}^^^ELM^MR"), segment("PV1", f2="I", f3="4W^12^A", f19="V2")]
    found = stays(P.admit(), Q.admit(f3="5E^1^B"), P.adt("A17", 1, *other, f3="5E^1^B"))
    assert found == {(P.key, "V1"): ("admitted", "5E"), (Q.key, "V2"): ("admitted", "4W")}


def test_a_death_ends_the_stay():
    died = P.adt("A31", 5).replace(b"|19410314|F", b"|19410314|F" + b"|" * 21 + P.stamp(4).encode() + b"|Y")
    assert Scored(P.admit(), died).risk["discharged_at"] == "2026-03-02T12:00:00Z"


def test_a_renumbered_visit_is_one_stay():
    renamed = Patient(visit="V9")
    scored = Scored(
        P.admit(), P.morse(85, 1), renamed.adt("A50", 2, f"MRG|{P.mrn}^^^ELM^MR||||V1"), P.adt("A02", 3, f3="5E")
    )
    records = latest(scored.of("risk"), "stay")
    assert (records["V1"]["status"], records["V9"]["ward"], records["V9"]["band"]) == ("merged", "5E", "high")
    assert open_alerts(scored.of("alert")) == [(P.key, "high_risk")]


def test_a_stay_moved_to_another_patient_takes_its_facts_with_it():
    owner = Patient(mrn=Q.mrn, born=Q.born, sex="M")
    messages = [P.admit(), P.morse(85, 1), owner.adt("A45", 2, f"MRG|{P.mrn}^^^ELM^MR||||V1"), P.order("morphine", 3)]
    for order in permutations(messages):
        scored = Scored(*order)
        (risk,) = [risk for risk in latest(scored.of("risk"), "patient").values() if risk["status"] == "admitted"]
        assert (risk["patient"], risk["age"], risk["scales"]["morse"], risk["drugs"]) == (Q.key, 76, 85, ["morphine"])
        assert open_alerts(scored.of("alert")) == [(Q.key, "high_risk")]


def test_chained_merges_give_the_last_survivor_in_any_order():
    a, b, c = (Patient(mrn=mrn) for mrn in ("5", "9", "7"))
    messages = [a.admit(), a.merge_into(b, 1), b.merge_into(c, 2), a.merge_into(b, 3), b.morse(70, 4)]
    for order in permutations(messages):
        scored = Scored(*order)
        (risk,) = [risk for risk in latest(scored.of("risk"), "patient").values() if risk["status"] != "merged"]
        assert (risk["patient"], risk["scales"]["morse"]) == (c.key, 70)
        assert open_alerts(scored.of("alert")) == [(c.key, "high_risk")]


@pytest.mark.parametrize("retired", ["1", "9"])
def test_the_survivor_of_a_merge_keeps_its_alert_and_its_birth_date(retired):
    unknown = Patient(mrn=retired, born="19000101", visit="E1")
    scored = Scored(P.admit(), P.diagnose("F05", 1), unknown.merge_into(P, 2), unknown.adt("A31", 3))
    assert (scored.alerts, scored.risk["age"]) == ([("high_risk", "raised", "notify")], 84)


def test_a_secondary_identifier_holds_facts_until_a_message_links_it():
    site = Site(identity={"authorities": ["ELM"], "secondary": ["NHS"]})
    result = P.morse(85, 1).replace(b"700101^^^ELM^MR", b"4857^^^NHS^NH")
    link = P.adt("A31", 2).replace(b"700101^^^ELM^MR", b"4857^^^NHS^NH~700101^^^ELM^MR")
    assert [risk["band"] for risk in Scored(P.admit(), result, link, site=site).of("risk")] == ["moderate", "high"]


def test_a_resend_with_a_new_send_time_does_not_undo_a_correction():
    original = P.morse(85, 1)
    resend = original.replace(P.stamp(1).encode(), P.stamp(3).encode(), 1)
    for order in permutations([original, P.morse(15, 1, sent=2, status="C"), resend]):
        assert Scored(P.admit(), *order).risk["scales"]["morse"] == 15


@pytest.mark.parametrize(
    ("later", "total"),
    [
        ([P.morse(15, 1, sent=3)], 85),
        ([P.morse(40, 1, sent=3)], 40),
        ([P.morse(15, 1, sent=3, status="C")], 15),
        ([P.morse(85, 1, sent=3), P.morse(15, 1, sent=4)], 85),
        ([P.morse(85, 1, sent=3, status="D")], None),
    ],
)
def test_a_new_message_with_the_old_final_value_does_not_undo_a_correction(later, total):
    for order in permutations([P.morse(15, 1), P.morse(85, 1, sent=2, status="C"), *later]):
        assert Scored(P.admit(), *order).risk["scales"].get("morse") == total


def test_a_corrected_result_that_is_deleted_may_be_entered_anew():
    steps = [P.morse(15, 1, sent=n, status=status) for n, status in ((1, "F"), (3, "D"), (4, "F"))]
    assert Scored(P.admit(), steps[0], P.morse(85, 1, sent=2, status="C"), *steps[1:]).risk["scales"]["morse"] == 15


def test_a_fall_keeps_its_corrected_harm_when_the_first_report_is_sent_again():
    steps = [(6, "F", "Minor"), (7, "C", "Major"), (8, "F", "Minor")]
    reports = [P.report_fall(6, sent=n, status=s, rows=[f"OBX|2|ST|harm_level||{harm}"]) for n, s, harm in steps]
    for order in permutations(reports):
        assert [fall["harm"] for fall in Scored(P.admit(), *order).falls] == ["major"]


@pytest.mark.parametrize(("lists", "band"), [("add", "high"), ("replace", "moderate")])
def test_a_site_may_take_each_list_of_diagnoses_as_the_whole_list(lists, band):
    assert (
        Scored(P.admit(), P.diagnose("F05", 1), P.diagnose("I10", 2), site=Site(diagnosis_lists=lists)).risk["band"]
        == band
    )


def test_a_handover_repeated_after_a_crash_retires_the_old_identifier_again():
    """The crashed partition repeats its old records too, and one of those would otherwise be the last."""
    retired, survivor = Patient(mrn="9"), Patient(mrn="1", visit="V2")
    engine, reader, batch = Engine(Site(), Bundle()), Reader(Site()), Batch()
    for n, raw in enumerate([retired.admit(), retired.discharge(1), retired.merge_into(survivor, 2)]):
        for entry in entries_of(reader.read(raw), retired.time(2))[0]:
            engine.apply(entry, (n, 0), batch)
    (packed,) = pack_entries([entry for entry in batch.forwards if isinstance(entry, Handover)])
    for n in (10, 11):
        engine.apply(unpack_entries(packed)[0], (n, 0), batch := Batch())
        assert {(risk.patient, risk.status) for risk in batch.outputs} == {
            (retired.key, "merged"),
            (survivor.key, "discharged"),
        }


def test_an_update_that_is_dated_back_does_not_move_a_transfer_earlier():
    update = P.adt("A08", 5, f3="5E").replace(b"EVN|A08|", b"EVN|A08|" + P.stamp(5).encode() + b"||||", 1)
    update = update.replace(P.stamp(5).encode() + b"\rPID", P.stamp(2).encode() + b"\rPID")
    spells = Scored(P.admit(), P.adt("A02", 4, f3="5E"), update).risk["spells"]
    assert [(one["ward"], one["at"][11:13]) for one in spells] == [("4W", "08"), ("5E", "12")]


@pytest.mark.parametrize(
    "later",
    [
        [P.adt("A08", 2, f3="5E"), P.adt("A12", 60)],
        [*(P.adt("A08", hours, f3="5E") for hours in range(2, 42)), P.adt("A12", 60)],
        [P.adt("A02", 2, f3="6S"), P.adt("A12", 3, f3="5E"), P.adt("A12", 60)],
    ],
)
def test_a_cancelled_transfer_leaves_no_spell_however_often_its_bed_was_repeated(later):
    last = Scored(P.admit(), P.adt("A02", 1, f3="5E"), *later).of("risk")[-1]
    assert [spell["ward"] for spell in last["spells"]] == ["4W"]


def cancelling(transfer_hours, hours, ward):
    event = f"EVN|A12|{P.stamp(hours)}"
    return P.adt("A12", hours, f3=ward).replace(event.encode(), f"{event}||||{P.stamp(transfer_hours)}".encode())


@pytest.mark.parametrize(
    ("cancellations", "wards"),
    [
        ([cancelling(1, 5, "4W")], ["4W", "6S"]),
        ([cancelling(1, 5, "4W"), cancelling(1, 6, "4W")], ["4W", "6S"]),
        ([cancelling(3, 5, "5E"), cancelling(3, 6, "5E")], ["4W", "5E"]),
        ([cancelling(5, 5, "5E")], ["4W", "5E"]),
    ],
)
def test_a_cancellation_undoes_the_transfer_whose_time_it_gives_or_else_the_last(cancellations, wards):
    for order in permutations([P.adt("A02", 1, f3="5E"), P.adt("A02", 3, f3="6S"), *cancellations]):
        risk = Scored(P.admit(), *order).risk
        assert ([spell["ward"] for spell in risk["spells"]], risk["ward"]) == (wards, wards[-1])
