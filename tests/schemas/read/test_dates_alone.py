"""A date with no time of day must not lose what happened on that day, nor be known before the day is over."""

import base64
import json

import pytest

from schemas.read.reader import Reader
from schemas.settings.site import Site
from tests.messages import Patient, Scored, segment

P = Patient()  # admitted at 08:00 on 2 March
SUBJECT = {"subject": {"identifier": {"system": "ELM", "value": P.mrn}}}
DAY, LAST_SECOND = "2026-03-03", "03 23:59:59"


def fact_of(message, kind):
    parsed = Reader(Site()).read(message if isinstance(message, bytes) else json.dumps(message).encode())
    return next(fact for fact in parsed.facts if type(fact).__name__ == kind)


def resource(kind, **elements):
    return {"resourceType": kind, "id": "1", **SUBJECT, **elements}


def encounter(**elements):
    period = {"start": P.time(0).isoformat(), "end": DAY}
    return resource("Encounter", status="finished", period=period, **{"class": {"code": "IMP"}}, **elements)


@pytest.mark.parametrize(
    "stay",
    [
        [P.admit(), P.adt("A03", 30, f45="20260303")],
        [P.admit(), P.adt("A03", 60, f45="20260303")],
        [P.admit(), P.discharge(30), P.adt("A08", 60, f45="20260303")],
        [P.admit(), P.adt("A08", 30).replace(b"|19410314|F", b"|19410314|F" + b"|" * 21 + b"20260303")],
        [encounter(identifier=[{"value": "V1"}])],
    ],
    ids=["discharge", "late discharge", "update", "death", "encounter"],
)
def test_a_fall_on_the_last_day_of_a_stay_is_in_the_stay(stay):
    scored = Scored(*stay, P.report_fall(26, sent=61))
    assert ([fall["stay"] for fall in scored.falls], scored.risk["status"]) == (["V1"], "discharged")


@pytest.mark.parametrize(
    ("dates", "admitted", "left"),
    [(("20260302", "20260303"), "02T08:00", "03T14:00"), (("20260301", "20260304"), "01T00:00", "04T23:59")],
    ids=["the same days", "corrected days"],
)
def test_a_date_replaces_an_exact_time_only_if_it_is_another_day(dates, admitted, left):
    risk = Scored(P.admit(), P.discharge(30), P.adt("A08", 90, f44=dates[0], f45=dates[1])).risk
    assert (risk["admitted_at"][8:16], risk["discharged_at"][8:16]) == (admitted, left)


def test_a_fall_at_exactly_midnight_keeps_its_time_though_it_was_recorded_on_that_date():
    fall = resource("AdverseEvent", event={"coding": [{"code": "1912002"}]}, date=f"{DAY}T00:00:00Z", recordedDate=DAY)
    report = fact_of(fall, "FallReport")
    assert (report.until, f"{report.known_at:%d %X}") == (None, LAST_SECOND)


def test_a_stay_does_not_end_after_the_message_that_says_it_has():
    assert fact_of(P.adt("A03", 30, f45="20260303"), "Discharge").at == P.time(30)
    assert fact_of(encounter(meta={"lastUpdated": P.time(30).isoformat()}), "Discharge").at == P.time(30)


@pytest.mark.parametrize(
    "order",
    [
        P.message("RDE^O11", 0, "ORC|NW|O1", "RXE||X^zolpidem", segment("TQ1", f8="20260303")),
        P.message("RDE^O11", 0, "ORC|NW|O1", "RXE|^^^20260302^20260303|X^zolpidem"),
        resource(
            "MedicationRequest",
            medicationCodeableConcept={"text": "zolpidem"},
            dosageInstruction=[{"timing": {"repeat": {"boundsPeriod": {"end": DAY}}}}],
        ),
    ],
)
def test_an_order_runs_through_its_last_day(order):
    assert f"{fact_of(order, 'Medication').ends_at:%d %X}" == LAST_SECOND


@pytest.mark.parametrize(
    ("elements", "known"),
    [
        ({"recordedDate": DAY}, LAST_SECOND),
        ({"onsetDateTime": DAY}, LAST_SECOND),
        ({"recordedDate": DAY, "meta": {"lastUpdated": f"{DAY}T15:00:00Z"}}, "03 15:00:00"),
        ({"recordedDate": DAY, "meta": {"lastUpdated": "2026-03-09T15:00:00Z"}}, LAST_SECOND),
        ({"recordedDate": f"{DAY}T00:00:00Z"}, "03 00:00:00"),
    ],
)
def test_a_fracture_recorded_on_a_date_is_not_known_before_that_days_fall(elements, known):
    fracture = resource("Condition", code={"coding": [{"code": "S72.001A"}]}, **elements)
    assert f"{fact_of(fracture, 'Diagnosis').known_at:%d %X}" == known


@pytest.mark.parametrize(
    ("note", "written"),
    [
        (P.message("MDM^T02", 30, "TXA|1|PN||20260303", "OBX|1|TX|N||Fell."), "03 14:00:00"),
        (P.message("MDM^T02", 60, "TXA|1|PN||20260303", "OBX|1|TX|N||Fell."), LAST_SECOND),
        (P.message("ORU^R01", 30, segment("OBR", f7="20260303"), "OBX|1|TX|N||Fell."), "03 14:00:00"),
        (
            resource("DiagnosticReport", effectiveDateTime=DAY, issued=f"{DAY}T14:00:00Z", conclusion="Fell."),
            "03 14:00:00",
        ),
        (
            resource(
                "DocumentReference", date=DAY, content=[{"attachment": {"data": base64.b64encode(b"Fell.").decode()}}]
            ),
            LAST_SECOND,
        ),
    ],
)
def test_a_note_is_written_after_the_times_of_day_that_it_may_name(note, written):
    assert f"{fact_of(note, 'Note').at:%d %X}" == written


@pytest.mark.parametrize(("facility", "hour"), [("Coast", 8), ("Inland", 0)])
def test_a_fhir_date_is_in_the_zone_of_its_encounters_facility(facility, hour):
    site = Site(facilities={"Coast": {"timezone": "America/Los_Angeles"}})
    stay = encounter(serviceProvider={"display": facility}) | {"period": {"start": DAY}, "status": "in-progress"}
    done = {"code": {"coding": [{"code": "F05"}]}, "recordedDate": DAY, "encounter": {"reference": "Encounter/1"}}
    bundle = {"resourceType": "Bundle", "entry": [{"resource": one} for one in (stay, resource("Condition", **done))]}
    facts = Reader(site).read(json.dumps(bundle).encode()).facts
    starts = [fact.at.isoformat() for fact in facts if type(fact).__name__ in ("Admission", "Diagnosis")]
    assert starts == [f"{DAY}T{hour:02}:00:00+00:00"] * 2
