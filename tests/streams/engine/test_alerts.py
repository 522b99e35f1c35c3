from pathlib import Path

import pytest

from models.bundle import Bundle, load_bundle
from schemas.settings.site import Site
from tests.faulty import fault, score
from tests.messages import Patient, Scored, open_alerts

P = Patient(born="19380101")
OTHER = Patient(mrn="2", born="19800101", visit="V2")
RAISED, NOTIFIED, CLEARED = (
    ("high_risk", "raised", "board"),
    ("high_risk", "raised", "notify"),
    ("high_risk", "cleared", "board"),
)


def heartbeat(first, last):
    """Messages about someone else, which keep the feed from going stale."""
    return [OTHER.result("X", 1, hours) for hours in range(first, last)]


def staff(kind, name, hours, **fields):
    at = P.time(hours).isoformat()
    return {"type": kind, "patient": P.key, "id": name, "at": at, "known_at": at, "stay": P.visit, **fields}


def test_the_nurses_own_scale_never_notifies_and_new_delirium_does():
    scored = Scored(P.admit(), P.morse(85, 1), P.diagnose("F05", 2), P.diagnose("F05", 3))
    assert scored.alerts == [RAISED, NOTIFIED]
    assert len({alert["alert"] for alert in scored.of("alert")}) == 1


def pages(scored):
    return [(alert["as_of"][8:13], alert["reason"]) for alert in scored.of("alert") if alert["priority"] == "notify"]


def test_what_the_quiet_period_holds_back_is_sent_when_it_ends():
    orders = [P.order(drug, hours, drug) for drug, hours in (("lorazepam", 1), ("morphine", 1.5), ("haloperidol", 14))]
    first, second, third = pages(Scored(P.admit(), *orders, until=P.time(40)))
    assert [first[0], second[0], third[0]] == ["02T09", "02T21", "03T09"]
    assert "morphine" not in first[1] and "morphine" in second[1] and "haloperidol" in third[1]


def test_a_page_that_was_held_back_is_dropped_if_it_no_longer_holds():
    orders = [P.order("lorazepam", 1, "1"), P.order("morphine", 2, "2"), P.order("morphine", 3, "2", control="CA")]
    assert len(pages(Scored(P.admit(), *orders, until=P.time(40)))) == 1


def test_the_quiet_period_never_holds_back_delirium():
    scored = Scored(P.admit(), P.order("lorazepam", 1), P.result("CAM", "Positive", 3, kind="ST"))
    assert [at for at, _ in pages(scored)] == ["02T09", "02T11"]
    assert any("CAM positive" in page["reason"] for page in score(fault("prn-page-silences-delirium")).pages)


@pytest.mark.parametrize(("back_at", "count"), [(10, 1), (40, 2)])
def test_delirium_that_returns_after_a_day_without_it_pages_again(back_at, count):
    screens = [P.result("CAM", answer, at, kind="ST") for answer, at in (("Positive", 1), ("Negative", 2))]
    assert len(pages(Scored(P.admit(), *screens, P.result("CAM", "Positive", back_at, kind="ST")))) == count


@pytest.mark.parametrize(
    ("screens", "paged_at"),
    [
        ({2: "Positive", 14: "Positive", 60: "Positive"}, ["02T09"]),
        ({14: "Negative", 26: "Positive"}, ["02T09"]),
        ({14: "Negative", 26: "Negative", 48: "Positive"}, ["02T09", "04T08"]),
    ],
)
def test_diagnosed_delirium_pages_again_when_it_returns_after_a_day_of_negative_screens(screens, paged_at):
    results = [P.result("CAM", answer, at, kind="ST") for at, answer in screens.items()]
    assert [at for at, _ in pages(Scored(P.admit(), P.diagnose("F05", 1), *results))] == paged_at


def test_a_positive_screen_pages_though_the_diagnosis_came_too_late_to():
    late = P.adt("A08", 30, f"DG1|1||F05^^I10||{P.stamp(1)}")
    [(at, reason)] = pages(Scored(P.admit(), late, P.result("CAM", "Positive", 32, kind="ST")))
    assert at == "03T16" and "diagnosis F05, CAM positive" in reason


def test_an_undated_diagnosis_that_is_only_repeated_does_not_page_again():
    first, again = (P.adt("A08", at, "DG1|1||F05^^I10") for at in (1, 60))
    assert len(pages(Scored(P.admit(), first, P.result("CAM", "Negative", 14, kind="ST"), again))) == 1


def test_true_delirium_pages_after_a_positive_screen_that_was_charted_in_error():
    wrong = [P.result("CAM", "Positive", 1, kind="ST"), P.result("CAM", "Negative", 1, kind="ST", sent=2, status="C")]
    assert len(pages(Scored(P.admit(), *wrong, P.result("CAM", "Positive", 7, kind="ST")))) == 2


def test_an_anticoagulant_that_is_charted_after_the_page_about_a_fall_pages_again():
    first, second = pages(Scored(P.admit(), P.report_fall(3), P.give("apixaban", 3.5)))
    assert "apixaban" not in first[1] and "apixaban" in second[1]


def test_the_reason_follows_the_evidence():
    start = [P.admit(), P.result("CAM", "Positive", 1, kind="ST")]
    negative = P.result("CAM", "Negative", 3, kind="ST")
    for others, reason in (([P.morse(85, 2)], "High risk of a fall: Morse 85"), ([], "No high criterion applies now")):
        last = Scored(*start, *others, negative).of("alert")[-1]
        assert (last["state"], last["priority"], last["reason"]) == ("raised", "board", reason)
        assert "CAM" not in str(last["evidence"])


def test_a_new_urgent_criterion_needs_seeing_again_even_in_the_quiet_period_and_a_new_total_does_not():
    start = [P.admit(), P.order("lorazepam", 1, "1")]
    start.append(staff("acknowledgement", Scored(*start).of("alert")[0]["alert"], 2, by="rn1", plan=""))
    assert Scored(*start, P.morse(85, 3)).of("alert")[-1]["seen"]
    last = Scored(*start, P.order("morphine", 3, "2")).of("alert")[-1]
    assert (last["seen"], last["priority"]) == (None, "board")


def test_the_first_page_about_a_fall_names_the_anticoagulant_and_the_head_strike():
    first = next(page for page in score(fault("warfarin-head-strike")).pages if page["fall"])
    assert first["kind"] == "suspected_fall"
    assert "anticoagulant: warfarin" in first["reason"] and "head strike" in first["reason"]


@pytest.mark.parametrize("simulated", [False, True])
def test_alerts_say_whether_the_models_are_simulated(simulated):
    bundle = load_bundle(Path("tests/stored/format-1/bundle")) if simulated else Bundle()
    alerts = Scored(P.admit(), P.report_fall(1), P.discharge(2), bundle=bundle).of("alert")
    assert {alert["simulated"] for alert in alerts} == {simulated}


def test_a_patient_near_the_cut_off_has_one_alert_which_clears_after_a_calm_day():
    scores = [P.morse(value, hours) for hours, value in enumerate((45, 40, 45, 40, 45, 40), 1)]
    scored = Scored(P.admit(), *scores, until=P.time(48))
    assert scored.alerts == [RAISED, CLEARED]
    raised, *_, cleared = scored.of("alert")
    assert (cleared["alert"], cleared["as_of"]) == (raised["alert"], "2026-03-03T14:00:00Z")


def test_a_correction_clears_the_alert_at_once():
    scored = Scored(P.admit(), P.morse(85, 1), P.morse(15, 1, sent=2, status="C"))
    assert (scored.alerts, scored.risk["scales"]["morse"]) == ([RAISED, CLEARED], 15)


def test_a_criterion_that_lapses_clears_the_alert_only_while_the_feed_is_alive():
    start = [P.admit(), P.order("lorazepam", 1)]
    assert Scored(*start, *heartbeat(2, 80)).alerts == [NOTIFIED, CLEARED]
    silent = Scored(*start, until=P.time(200))
    assert (silent.alerts, silent.risk["stale"]) == ([NOTIFIED], True)


def test_discharge_and_leave_clear_risk_alerts_and_a_return_does_not_notify_again():
    scored = Scored(P.admit(), P.diagnose("F05", 1), P.adt("A21", 2), P.adt("A22", 3), P.discharge(4))
    assert scored.alerts == [NOTIFIED, CLEARED, RAISED, CLEARED]
    assert [risk["status"] for risk in scored.of("risk")][-3:] == ["on_leave", "admitted", "discharged"]


def test_a_reported_fall_names_the_anticoagulant_and_waits_for_a_new_assessment():
    start = [P.admit(), P.order("apixaban", 1), P.morse(20, 2), P.report_fall(3)]
    (alert,) = [alert for alert in Scored(*start).of("alert") if alert["kind"] == "post_fall"]
    assert (alert["priority"], alert["evidence"]) == ("notify", ["anticoagulant: apixaban"])
    assert open_alerts(Scored(*start, P.morse(60, 4)).of("alert")) == [(P.key, "high_risk")]


def test_a_fall_that_is_reported_days_later_does_not_notify():
    assert ("post_fall", "raised", "board") in Scored(P.admit(), P.report_fall(3, sent=60)).alerts


def test_an_unreported_fall_becomes_undocumented_after_the_grace_even_after_discharge():
    start = [P.admit(), P.note("Found on the floor beside the bed at 1000.", 2.5), P.discharge(5)]
    assert open_alerts(Scored(*start, until=P.time(13.9)).of("alert")) == [(P.key, "suspected_fall")]
    alert = Scored(*start, until=P.time(24 * 60)).of("alert")[-1]
    assert (alert["kind"], alert["state"], alert["as_of"]) == ("undocumented_fall", "raised", "2026-03-02T22:00:00Z")
    assert alert["evidence"] == ["Found on the floor beside the bed at 1000."]


def test_a_late_report_clears_both_alerts_and_the_fall_keeps_its_id():
    scored = Scored(P.admit(), P.note("Found on the floor beside the bed at 1000.", 2.5), P.report_fall(2.2, sent=30))
    assert [fall["status"] for fall in scored.of("fall")] == ["suspected", "reported"]
    assert (len(scored.falls), scored.risk["falls"]) == (1, 1)
    assert open_alerts(scored.of("alert")) == [(P.key, "high_risk"), (P.key, "post_fall")]


def test_a_fall_is_not_undocumented_until_the_incident_export_is_complete_past_the_grace():
    site, start = Site(incidents={}), [P.admit(), P.note("Patient fell in the bathroom at 1000.", 2.5)]

    def kinds(*hours):
        exports = [{"type": "reports_complete", "until": P.time(until).isoformat()} for until in hours]
        return {kind for kind, *_ in Scored(*start, *exports, site=site, until=P.time(100)).alerts}

    assert "undocumented_fall" not in kinds() | kinds(13)
    assert "undocumented_fall" in kinds(13, 15)


def test_a_reviewer_confirms_or_dismisses_a_suspected_fall():
    start = [P.admit(), P.note("Patient fell in the bathroom at 1000.", 2.5)]
    (fall,) = Scored(*start).falls
    dismissed = Scored(*start, staff("verdict", fall["fall"], 3, confirmed=False))
    assert (open_alerts(dismissed.of("alert")), dismissed.risk["band"]) == ([], "moderate")
    confirmed = Scored(*start, staff("verdict", fall["fall"], 3, confirmed=True))
    assert (confirmed.falls[0]["status"], confirmed.risk["falls"]) == ("confirmed", 1)
    assert (P.key, "post_fall") in open_alerts(confirmed.of("alert"))


def test_staff_can_raise_a_patient_and_mark_the_alert_as_seen():
    start = [P.admit(), staff("concern", "c1", 1, reason="climbs out of bed")]
    (raised,) = Scored(*start).of("alert")
    assert raised["evidence"] == ["raised by staff: climbs out of bed"]
    seen = Scored(*start, staff("acknowledgement", raised["alert"], 2, by="rn1", plan="Low bed")).of("alert")[-1]
    assert (seen["alert"], seen["state"], seen["seen"]["plan"]) == (raised["alert"], "raised", "Low bed")
    assert Scored(*start, staff("concern", "c1", 2, withdrawn=True)).alerts == [RAISED, CLEARED]


def test_a_concern_from_the_board_can_be_withdrawn_after_the_stay_is_renumbered():
    renumbered = Patient(born=P.born, visit="V9").adt("A50", 2, f"MRG|{P.mrn}^^^ELM^MR||||V1")
    start = [P.admit(), staff("concern", "board/V1", 1), renumbered]
    assert (Scored(*start).risk["stay"], Scored(*start).risk["band"]) == ("V9", "high")
    scored = Scored(*start, staff("concern", "board/V9", 3, withdrawn=True) | {"stay": "V9"})
    assert (scored.risk["band"], open_alerts(scored.of("alert"))) == ("moderate", [])
