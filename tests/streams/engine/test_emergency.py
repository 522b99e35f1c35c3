import pytest

from schemas.settings.site import Site
from tests import resources as fhir
from tests.faulty import fault, score
from tests.messages import Patient, Scored, latest, open_alerts

P = Patient(born="19380101")
IN_ED = {"f2": "E", "f3": "ED^3"}
OTHER = Patient(mrn="2", born="19800101", visit="V2")


class Visitor(Patient):
    """The same person as P, under the emergency visit's number."""

    def __init__(self, visit):
        super().__init__(born="19380101", visit=visit)

    def message(self, kind, hours, *segments, **pv1):
        return super().message(kind, hours, *segments, **IN_ED | pv1)

    def arrive(self, hours=0):
        return self.adt("A04", hours, f44=self.stamp(hours))


def statuses(scored):
    return {
        stay: risk["status"] for stay, risk in latest(scored.of("risk"), "stay").items() if risk["patient"] == P.key
    }


def test_a_fall_while_waiting_is_found_and_follows_the_patient_to_the_ward():
    printed = score(fault("ed-fall-lost"))
    (fall,) = printed.falls
    assert (fall["status"], fall["setting"], fall["ward"]) == ("suspected", "emergency", "ED")
    assert [printed.in_bed[key] for key in ("band", "setting", "ward")] == ["high", "inpatient", "5 WEST"]
    assert "apixaban" in next(page for page in printed.pages if page["fall"])["reason"]


def test_an_emergency_patient_has_a_band_and_no_model_that_was_fitted_on_inpatients():
    visitor = Visitor("E1")
    risk = Scored(visitor.arrive(), visitor.morse(60, 1)).risk
    assert [risk[key] for key in ("setting", "status", "band", "cox")] == ["emergency", "admitted", "high", None]


@pytest.mark.parametrize("number", ["V1", "E1", ""])
@pytest.mark.parametrize("discharged", [False, True])
@pytest.mark.parametrize("dated_from", [0, 30])
def test_falls_drugs_and_assessments_follow_into_the_stay(number, discharged, dated_from):
    visitor = Visitor(number)
    charted = [visitor.arrive(), visitor.order("apixaban", 1), visitor.morse(35, 2), visitor.report_fall(3)]
    left = [visitor.discharge(29)] if discharged else []
    scored = Scored(*charted, *left, P.admit(30, f44=P.stamp(dated_from)))
    risk, (fall,) = scored.risk, scored.falls
    assert [risk[key] for key in ("stay", "setting", "falls", "drugs")] == ["V1", "inpatient", 1, ["apixaban"]]
    assert risk["scales"]["morse"] == 35
    assert risk["cox"]
    assert [fall[key] for key in ("stay", "setting", "ward")] == ["V1", "emergency", "ED"]
    assert [stay for stay, status in statuses(scored).items() if status == "admitted"] == ["V1"]
    assert open_alerts(scored.of("alert")) == [(P.key, "high_risk"), (P.key, "post_fall")]


def test_a_visit_last_week_is_no_part_of_the_stay():
    visitor = Visitor("E1")
    risk = Scored(visitor.arrive(), visitor.report_fall(1), visitor.discharge(4), P.admit(170)).risk
    assert (risk["falls"], "fall_history" in [factor["name"] for factor in risk["factors"]]) == (0, True)


@pytest.mark.parametrize("days", [5, 60])
def test_a_visit_that_was_never_discharged_is_no_part_of_a_much_later_stay(days):
    visitor = Visitor("E1")
    scored = Scored(visitor.arrive(), visitor.order("apixaban", 1), visitor.report_fall(1), P.admit(24 * days))
    assert [scored.risk[key] for key in ("stay", "falls", "drugs", "band")] == ["V1", 0, [], "moderate"]
    assert latest(scored.of("risk"), "stay")["E1"]["discharged_at"] == "2026-03-05T08:00:00Z"


def test_a_wait_of_days_in_the_department_leads_to_the_stay():
    visitor = Visitor("E1")
    scored = Scored(visitor.arrive(), visitor.report_fall(1), visitor.adt("A08", 60), P.admit(150))
    assert [scored.risk[key] for key in ("stay", "falls")] == ["V1", 1]


def test_the_fall_that_brought_the_patient_in_is_not_a_fall_in_the_department():
    visitor = Visitor("E1")
    note = visitor.note("Brought in by ambulance after a fall at home this morning.", 0.5)
    scored = Scored(visitor.arrive(), note, visitor.report_fall(-2, sent=1))
    assert scored.risk["falls"] == 0
    assert not [alert for alert in scored.of("alert") if alert["fall"]]


def test_an_admitted_patient_is_a_boarder_until_moved_to_a_ward():
    scored = Scored(Visitor("V1").arrive(), P.adt("A06", 3, f3="ED^3"), P.report_fall(5), P.adt("A02", 9))
    assert list(dict.fromkeys(risk["setting"] for risk in scored.of("risk"))) == ["emergency", "boarder", "inpatient"]
    assert scored.falls[0]["setting"] == "boarder"


def test_a_visit_that_is_never_closed_ends_after_three_silent_days_and_may_still_become_a_stay():
    visitor = Visitor("V1")
    start = [visitor.arrive(), visitor.morse(60, 20)]
    others = [OTHER.result("X", 1, hours) for hours in range(21, 110)]
    assert statuses(Scored(*start, *others[:65])) == {"V1": "admitted"}
    lapsed = Scored(*start, *others)
    assert (statuses(lapsed), open_alerts(lapsed.of("alert"))) == ({"V1": "discharged"}, [])
    assert statuses(Scored(*start, *others, P.admit(111))) == {"V1": "admitted"}


def test_an_update_about_an_old_visit_does_not_begin_it():
    assert not Scored(Visitor("E1").adt("A08", 500, f44=P.stamp(0))).of("risk")


def test_an_admission_that_is_sent_after_the_visit_has_lapsed_is_not_ended_by_that():
    visitor = Visitor("V1")
    late = P.adt("A06", 5).replace(P.stamp(5).encode(), P.stamp(100).encode(), 1)
    assert statuses(Scored(visitor.arrive(), *(OTHER.result("X", 1, at) for at in range(1, 99)), late)) == {
        "V1": "admitted"
    }


@pytest.mark.parametrize("closed", [False, True])
def test_an_inpatient_who_is_seen_in_the_department_keeps_the_stay(closed):
    visitor = Visitor("E1")
    scored = Scored(
        P.admit(), visitor.arrive(100), visitor.morse(70, 101), *([visitor.discharge(103)] if closed else [])
    )
    assert (statuses(scored), scored.risk["band"]) == ({"V1": "admitted"}, "high")


def test_a_site_can_leave_the_department_out():
    assert not Scored(Visitor("E1").arrive(), site=Site(codes={"patient_class": {"E": "outpatient"}})).of("risk")


def test_an_encounters_class_history_says_when_its_emergency_part_ended():
    def period(**hours):
        return {edge: P.time(at).isoformat() for edge, at in hours.items()}

    encounter = {
        "resourceType": "Encounter",
        "id": "V1",
        "status": "in-progress",
        "class": {"code": "IMP"},
        "classHistory": [{"class": {"code": "EMER"}, "period": period(start=0, end=6)}],
        "subject": {"identifier": {"system": "ELM", "value": P.mrn}},
        "period": period(start=0),
    }
    falls = Scored(encounter, P.report_fall(3, "I1"), P.report_fall(30, "I2")).falls
    assert [fall["setting"] for fall in falls] == ["emergency", "inpatient"]


@pytest.mark.parametrize("trigger", ["A08", "A03"])
def test_the_departments_late_message_does_not_end_the_stay_on_the_ward(trigger):
    visitor = Visitor("V1")
    risk = Scored(visitor.arrive(), P.adt("A06", 3), visitor.adt(trigger, 3.5), P.morse(60, 5)).risk
    assert [risk[key] for key in ("status", "setting", "ward", "band")] == ["admitted", "inpatient", "4W", "high"]


def test_a_boarder_can_be_discharged_from_the_department():
    visitor = Visitor("V1")
    assert statuses(Scored(visitor.arrive(), P.adt("A06", 3, f3="ED^3"), visitor.discharge(9))) == {"V1": "discharged"}


@pytest.mark.parametrize(("trigger", "setting"), [("A11", "emergency"), ("A07", "boarder")])
def test_a_patient_whose_admission_is_undone_is_still_watched_in_the_department(trigger, setting):
    visitor = Visitor("V1")
    scored = Scored(visitor.arrive(), P.adt("A06", 3), visitor.adt(trigger, 4), visitor.report_fall(6))
    assert [scored.risk[key] for key in ("status", "setting", "ward", "falls")] == ["admitted", setting, "ED", 1]


def test_delirium_that_paged_in_the_department_does_not_page_again_on_admission():
    visitor = Visitor("E1")
    scored = Scored(visitor.arrive(), visitor.result("CAM", "Positive", 1, kind="ST"), P.admit(4))
    assert [priority for *_, priority in scored.alerts].count("notify") == 1


@pytest.mark.parametrize(
    ("ward", "setting"),
    [
        *((ward, "boarder") for ward in ("SMH ED", "ED MAIN", "AE", "Emergency Department", "EDHOLD")),
        *((ward, "inpatient") for ward in ("MED", "Emergency Department Observation", "Emergency Surgery", "ED Unit")),
    ],
)
def test_the_department_is_known_by_its_name(ward, setting):
    assert Scored(P.admit(f3=ward)).risk["setting"] == setting


@pytest.mark.parametrize("has_meta", [False, True])
def test_a_fall_in_the_department_stays_there_when_an_encounter_only_changes_its_class(has_meta):
    def version(hours, **fields):
        return fhir.encounter(**fields, **({"meta": {"lastUpdated": fhir.at(hours)}} if has_meta else {}))

    fall = fhir.resource("AdverseEvent", "f1", event=fhir.coded("1912002"), date=fhir.at(2), **fhir.SUBJECT)
    later = [fhir.morse(20, 3), version(5), fhir.morse(20, 9, "o2"), version(30, end=30)]
    scored = Scored(fhir.patient(), version(0, kind="EMER"), fall, *later)
    assert [fall["setting"] for fall in scored.falls] == ["emergency"]
    assert [spell["counted"] for spell in scored.risk["spells"]] == [False, True]
