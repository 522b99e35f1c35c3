"""Wrong times, and versions that bear the same time."""

import ast
import random
import re
from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.messages import Patient, Scored, latest, segment
from tests.resources import at, coded, encounter, located, morse, patient, resource

P = Patient()
STAMP = re.compile(rb"\d{14}(?=\+0000)")
ISO = re.compile(r"\d{4}-\d\d-\d\dT[\d:]{8}")
ERRORS = [timedelta(days=days) for days in (365, -365, 730, 3653, -3653, 31, -31, 61)]
PLACEHOLDERS = [datetime.fromisoformat(day) for day in ("1900-01-01", "1970-01-01", "1899-12-30", "9999-12-31")]


def wrong(time, rng):
    return rng.choice([*(time + error for error in ERRORS), *PLACEHOLDERS])


def routine(rng, hours, ward):
    return rng.choice(
        [
            P.morse(rng.choice([10, 30]), hours),
            P.adt("A08", hours, f3=ward, f44=P.stamp(0)),
            P.adt("A08", hours, f3=ward, f45=P.stamp(100)),
            P.diagnose("I10", hours),
            P.order("furosemide", hours, f"O{hours}"),
            P.give("furosemide", hours),
            P.note("Slept well.", hours, f"D{hours}"),
            Patient(mrn="9", visit="V9").morse(10, hours),
        ]
    )


def assert_nothing_is_hidden(scored, key):
    risks = [risk for risk in scored.of("risk") if risk["patient"] == key and risk["stay"] in ("V1", "e1")]
    last_in_bed = [risk for risk in risks if risk["status"] == "admitted"][-1]
    assert (last_in_bed["scales"].get("morse"), last_in_bed["ward"], last_in_bed["falls"]) == (95, "ICU", 1)
    assert (risks[-1]["status"], risks[-1]["discharged_at"]) == ("discharged", "2026-03-03T08:00:00Z")
    assert ("post_fall", "raised", "notify") in scored.alerts


@settings(max_examples=400)
@given(st.integers())
@pytest.mark.slow
def test_one_wrong_time_in_hl7_never_hides_a_later_scale_transfer_fall_or_discharge(seed):
    """The mistake is in one field, or in every field of one message that holds that time."""
    rng = random.Random(seed)
    earlier = Patient(visit="V0")
    before = [earlier.admit(-2000), earlier.discharge(-1900)]
    messages = [P.admit(), *(routine(rng, hours, "4W") for hours in range(1, 5)), P.adt("A02", 5, f3="5E")]
    messages += [routine(rng, hours, "5E") for hours in range(6, 10)]
    n = rng.randrange(len(messages))
    stamp = rng.choice(list(STAMP.finditer(messages[n])))
    typed = f"{wrong(datetime.fromisoformat(f'{stamp[0][:8].decode()}T{stamp[0][8:].decode()}'), rng):%Y%m%d%H%M%S}"
    if rng.random() < 0.5 or not 1970 < int(typed[:4]) < 9999:
        messages[n] = messages[n][: stamp.start()] + typed.encode() + messages[n][stamp.end() :]
    else:
        messages[n] = messages[n].replace(stamp[0], typed.encode())
    later = [P.morse(95, 12), P.adt("A02", 13, f3="ICU"), P.report_fall(14), P.discharge(24)]
    assert_nothing_is_hidden(Scored(*before, *messages, *later, notes=False), P.key)


@settings(max_examples=200)
@given(st.integers())
def test_one_wrong_time_in_fhir_never_hides_them_either(seed):
    rng = random.Random(seed)
    numbered = rng.random() < 0.5

    def meta(hours):
        return {"lastUpdated": at(hours)} | ({"versionId": str(hours + 1)} if numbered else {})

    def stay(hours, *wards, end=None):
        return encounter(end=end, location=[located(display=w, start=h) for w, h in wards], meta=meta(hours))

    messages = [stay(0, ("4W", 0)), morse(10, 2, "o1", meta=meta(2)), stay(5, ("4W", 0), ("5E", 5))]
    messages += [morse(30, 6, "o2", meta=meta(6), issued=at(6))]
    n = rng.randrange(len(messages))
    text = repr(messages[n])
    stamp = rng.choice(list(ISO.finditer(text)))
    typed = wrong(datetime.fromisoformat(stamp[0]), rng).isoformat()
    messages[n] = ast.literal_eval(text[: stamp.start()] + typed + text[stamp.end() :])
    wards = ("4W", 0), ("5E", 5), ("ICU", 13)
    fall = resource("AdverseEvent", "f", event=coded("1912002"), date=at(14), subject={"reference": "Patient/p1"})
    later = [morse(95, 12, "o3", meta=meta(12)), stay(13, *wards), fall, stay(24, *wards, end=24)]
    assert_nothing_is_hidden(Scored(patient(), *messages, *later), "https://elm.example/mrn|810001")


@pytest.mark.parametrize("trigger", ["A02", "A03"])
def test_a_movement_dated_before_the_admission_happened_when_it_was_recorded(trigger):
    message = P.adt(trigger, 5, f3="5E", f45=P.stamp(-8760) if trigger == "A03" else "")
    message = message.replace(f"|{P.stamp(5)}\rPID".encode(), f"|{P.stamp(5)}||||{P.stamp(-8760)}\rPID".encode())
    risk = Scored(P.admit(), message).risk
    assert (risk["ward"], risk["discharged_at"]) == ("5E", "2026-03-02T13:00:00Z" if trigger == "A03" else None)


def test_a_message_dated_a_year_back_keeps_the_time_of_its_result():
    behind = P.morse(95, 5, sent=5 - 8760)
    assert Scored(P.admit(), P.morse(10, 1), behind).risk["scale_at"] == "2026-03-02T13:00:00Z"


@pytest.mark.parametrize("ids", [("zz", "aa"), ("aa", "zz"), ("9999999", "12"), ("7", "7")])
@pytest.mark.parametrize("values", [(10, 85), (85, 10)])
def test_of_two_versions_with_no_order_of_their_own_the_later_to_arrive_stands(ids, values):
    versions = [
        re.sub(rb"\|\d+\|P\|", f"|{name}|P|".encode(), P.morse(v, 1)) for name, v in zip(ids, values, strict=True)
    ]
    assert Scored(P.admit(), *versions).risk["scales"]["morse"] == values[1]


def test_an_update_that_really_moves_the_patient_outlasts_a_late_transfer():
    late = P.adt("A02", 3, f3="6N").replace(
        f"|{P.stamp(3)}\rPID".encode(), f"|{P.stamp(3)}||||{P.stamp(1)}\rPID".encode()
    )
    assert Scored(P.admit(), P.adt("A08", 2), late).risk["ward"] == "6N"
    assert Scored(P.admit(), P.adt("A08", 2, f3="7S"), late).risk["ward"] == "7S"


def statuses(*messages):
    return {stay: risk["status"] for stay, risk in latest(Scored(*messages).of("risk"), "stay").items()}


def test_an_overtaken_stay_stays_closed_after_a_merge_or_an_update_and_reopens_if_the_admission_is_cancelled():
    other, again = Patient(mrn="9", visit="V2"), Patient(visit="V2")
    both = {"V1": "discharged", "V2": "discharged"}
    assert statuses(P.admit(), other.admit(100), other.discharge(150), other.merge_into(P, 200)) == both
    assert statuses(P.admit(), again.admit(100), again.discharge(150), P.adt("A08", 200)) == both
    assert statuses(P.admit(), again.admit(100), again.adt("A11", 101)) == {"V1": "admitted", "V2": "cancelled"}


def test_a_standing_order_outlasts_any_number_of_other_orders():
    others = [P.order("senna", 2 + n / 100, f"S{n}") for n in range(520)]
    stopped = [P.message("ORM^O01", 9, segment("ORC", f1="DC", f2=f"S{n}")) for n in range(520)]
    assert Scored(P.admit(), P.order("warfarin", 1), *others, *stopped, P.morse(10, 10)).risk["drugs"] == ["warfarin"]


@pytest.mark.parametrize(("left", "updated"), [(P.stamp(2), 4), (P.stamp(1.9), 4), ("20260302", 30)])
def test_an_update_that_still_carries_a_cancelled_discharge_moves_the_patient_and_ends_nothing(left, updated):
    messages = [P.admit(), P.discharge(2), P.adt("A13", 3), P.adt("A08", updated, f3="5E", f45=left)]
    risk = Scored(*messages).risk
    assert (risk["status"], risk["ward"]) == ("admitted", "5E")
    assert Scored(*messages, P.adt("A08", 50, f45=P.stamp(49))).risk["status"] == "discharged"


@pytest.mark.parametrize("days", [1, 3, 20])
def test_a_message_some_days_ahead_hides_no_later_scale_transfer_or_page(days):
    start, ahead = P.admit(), P.morse(10, 1 + 24 * days)
    later = [P.morse(95, 7), P.adt("A02", 8, f3="ICU"), P.report_fall(9), P.discharge(24)]
    assert_nothing_is_hidden(Scored(start, ahead, *later), P.key)


def test_in_a_busy_feed_it_needs_no_news_of_the_same_stay():
    start, ahead, other = P.admit(), P.adt("A02", 72, f3="5E"), Patient(mrn="9", visit="V9")
    busy = [other.morse(10, n / 60) for n in range(1, 20)]
    assert Scored(start, ahead, *busy, P.adt("A02", 8, f3="ICU")).risk["ward"] == "ICU"


def test_a_message_that_overtook_earlier_ones_keeps_its_time():
    start, first, second, last = P.admit(), P.morse(10, 1), P.morse(30, 2), P.morse(95, 72)
    risk = Scored(start, last, first, second).risk
    assert (risk["scales"]["morse"], risk["unread"]) == (95, [])


def test_messages_a_year_behind_at_the_start_of_a_file_are_the_ones_that_are_moved():
    messages = [P.admit(), P.morse(10, 1), P.morse(95, 7 - 8760), P.adt("A02", 8 - 8760, f3="ICU")]
    scored = Scored(*messages, P.report_fall(9), P.discharge(24))
    assert_nothing_is_hidden(scored, P.key)
    assert {risk["admitted_at"] for risk in scored.of("risk")} == {"2026-03-02T08:00:00Z"}
    assert min(risk["as_of"] for risk in scored.of("risk")) == "2026-03-02T08:00:00Z"
