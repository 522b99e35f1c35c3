"""A record number that is plainly several people's is reported and has no band, and an ordinary one never is."""

import pytest

from streams.engine import folding
from tests.messages import Patient, Scored

ODILE = Patient()


def born_apart(n, hours):
    return Patient("999", born=f"{1930 + n % 60}0101").adt("A08", hours)


def in_beds_together(n, hours):
    return Patient("999", born="", visit=f"V{n}").admit(hours)


def under_one_visit(n, hours):
    patient = Patient("999", born="")
    return patient.admit(hours, f44=patient.stamp(-n / 60))


def falling_together(n, hours):
    return Patient("999").report_fall(hours, f"I{n}")


def reported(scored):
    return [letter["reason"] for letter in scored.of("dead_letter") if letter["code"] == "shared_record_number"]


@pytest.mark.parametrize(
    ("message", "cause", "most"),
    [
        (born_apart, "dates of birth", 6),
        (in_beds_together, "stays at once", 11),
        (under_one_visit, "admissions to one visit", 11),
        (falling_together, "fall reports", 51),
    ],
)
def test_a_shared_number_is_reported_once_and_others_are_paged_as_if_it_were_not_there(
    message, cause, most, monkeypatch
):
    own = [ODILE.admit(), ODILE.diagnose("F05", 0.25)]
    alone, folded, take = Scored(*own, until=ODILE.time(0.5)), [], folding._take
    monkeypatch.setattr(folding, "_take", lambda state, *rest: folded.append(state.key) or take(state, *rest))
    flood = [Patient("999").admit(), *(message(n, 0.2 if n < 250 else 0.3) for n in range(500))]
    scored = Scored(own[0], *flood[:251], own[1], *flood[251:], until=ODILE.time(0.5))

    [reason] = reported(scored)
    assert cause in reason and "999" not in reason
    assert folded.count("ELM|999") <= most + 21  # the rest, of two facts each, are folded 25 at a time
    assert [record for record in scored.records if record.get("patient") == ODILE.key] == alone.records
    assert ("high_risk", "raised", "notify") in alone.alerts
    last = [risk for risk in scored.of("risk") if risk["patient"] == "ELM|999"][-1]
    assert (last["band"], last["factors"], [one["kind"] for one in last["unread"]]) == ("unknown", [], ["patient"])


def test_a_number_is_reported_daily_for_as_long_as_it_is_misused_and_then_is_scored():
    misused = [Patient("999").admit(), *(born_apart(n, n) for n in range(0, 60, 3))]
    assert len(reported(Scored(*misused))) == 3  # at hours 9, 33 and 57
    assert Scored(*misused, Patient("999").morse(85, 70)).risk["band"] == "unknown"
    assert Scored(*misused, Patient("999").morse(85, 90)).risk["band"] == "high"


def test_a_fall_and_a_discharge_under_a_shared_number_are_not_lost():
    unknown = Patient("999", born="")
    misused = [unknown.admit(), *(born_apart(n, 0.1) for n in range(6))]
    scored = Scored(*misused, unknown.report_fall(0.2), unknown.report_fall(0.6, "I2"), unknown.discharge(0.7))
    assert len(reported(scored)) == 1 and [len(fall["reports"]) for fall in scored.falls] == [1, 1]
    assert scored.alerts.count(("post_fall", "raised", "notify")) == 2 and scored.risk["status"] == "discharged"


@pytest.mark.parametrize("shared_is_merged", [True, False])
def test_what_waits_under_a_shared_number_is_not_lost_in_a_merge(shared_is_merged):
    unknown = Patient("999", born="")
    merge = unknown.merge_into(ODILE, 0.2) if shared_is_merged else ODILE.merge_into(unknown, 0.2)
    misused = [unknown.admit(), *(born_apart(n, 0.1) for n in range(6))]
    assert len(Scored(*misused, unknown.report_fall(0.2), merge).falls) == 1


def test_a_birth_date_that_is_corrected_to_and_fro_is_one_persons():
    dates = ["19000101", "19410413", "19410314", "19140314", "19410314", "19000101", "19410314"]
    scored = Scored(ODILE.admit(), *(Patient(born=born).adt("A08", 1 + n) for n, born in enumerate(dates)))
    assert not reported(scored) and (scored.risk["age"], scored.risk["band"]) == (84, "moderate")


@pytest.mark.parametrize("is_discharged", [True, False])
def test_a_long_chart_is_one_persons_even_if_no_discharge_was_ever_sent(is_discharged):
    messages = []
    for day in range(60):
        patient = Patient(visit=f"V{day}")
        messages += [patient.admit(24 * day), patient.report_fall(24 * day + 1, f"I{day}")]
        if is_discharged and day < 59:
            messages.append(patient.discharge(24 * day + 6))
    scored = Scored(*messages)
    assert not reported(scored) and (scored.risk["band"], scored.risk["unread"]) == ("high", [])


def test_a_history_that_is_loaded_in_one_go_is_one_persons():
    stays = [Patient(visit=f"V{n}") for n in range(20)]
    admissions = [patient.admit(9000, f44=patient.stamp(400 * n)) for n, patient in enumerate(stays)]
    assert not reported(Scored(*admissions))


@pytest.mark.parametrize("has_admission_time", [True, False])
def test_people_who_share_a_visit_number_in_turn_are_reported_and_their_old_moves_are_dropped(has_admission_time):
    unknown, messages = Patient("999", born=""), []
    for n in range(0, 400, 4):
        admission = unknown.admit(n) if has_admission_time else unknown.admit(n, f44="")
        messages += [admission, unknown.adt("A02", n + 1, f3=f"{n % 3}W^1^A"), unknown.discharge(n + 2)]
    scored = Scored(*messages, unknown.admit(400))
    assert reported(scored) and scored.risk["band"] == "unknown"
    assert len(scored.risk["spells"]) < 60


@pytest.mark.parametrize(
    "messages",
    [
        [ODILE.admit(), *(ODILE.admit(n, f44=ODILE.stamp(0)) for n in range(1, 30))],
        [ODILE.admit(n, f44="") for n in range(30)],
        [*(one for n in range(0, 720, 24) for one in (ODILE.admit(n), ODILE.discharge(n + 6))), ODILE.admit(720)],
        [*(ODILE.adt("A04", n, f2="O", f44=ODILE.stamp(n)) for n in range(0, 120, 6)), ODILE.admit(120)],
    ],
    ids=["sent again", "sent again with no time", "admitted daily", "at a clinic"],
)
def test_one_person_may_have_many_admissions_under_one_visit_number(messages):
    scored = Scored(*messages)
    assert not reported(scored) and scored.risk["unread"] == []
