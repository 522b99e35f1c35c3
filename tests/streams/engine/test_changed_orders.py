"""Orders that are held, renewed or changed under one number, single doses, and a sedative's return after a break."""

import pytest

from streams.engine.packing import pack_state, unpack_state
from tests import resources as fhir
from tests.messages import segment
from tests.streams.engine.test_doses import LORAZEPAM, P, dosage, give, in_fhir, in_hl7, page_hours

ZOLPIDEM, PRN = {"text": "zolpidem"}, [{"asNeededBoolean": True}]
OTHER = P.order("heparin", 280, "O9")
"""This sets aside the orders that ended long before it."""


def order(hours, control="NW", drug="lorazepam", *, times="BID", start=None, end=None, sent=None, **tq1):
    period = {name: P.stamp(at) for name, at in (("f7", start), ("f8", end)) if at}
    orc = segment("ORC", f1=control, f2="O1", f9=P.stamp(hours))
    return P.message("RDE^O11", sent or hours, orc, f"RXE||X^{drug}^L", segment("TQ1", f3=times, **period, **tq1))


def version(number, hours, drug=LORAZEPAM, **fields):
    return fhir.order(drug, meta={"versionId": str(number), "lastUpdated": fhir.at(hours)}, **fields)


def fall(hours):
    event = fhir.coded("1912002", system="http://snomed.info/sct")
    return fhir.resource("AdverseEvent", "f1", actuality="actual", event=event, date=fhir.at(hours), **fhir.SUBJECT)


def new_at(scored):
    """Return each hour at which a sedative became new."""
    hours, before = [], ""
    for risk in scored.of("risk"):
        detail = next((one["detail"] for one in risk["factors"] if one["name"] == "new_sedative"), "")
        if detail and detail != before:
            hours.append(next(n for n in range(500) if fhir.at(n)[:13] == risk["as_of"][:13]))
        before = detail
    return hours


@pytest.mark.parametrize(
    ("messages", "new"),
    [
        ([give(10), give(210)], [10, 210]),
        ([give(10), give(178)], [10]),
        ([give(20), give(60), *(give(n) for n in (220, 230, 240, 250, 260))], [20]),
        ([order(1, end=30), give(190)], [1]),
        ([order(1, end=30), give(200)], [1, 200]),
        ([order(1), order(10, "HD"), order(300, "RL"), give(301)], [1, 300]),
        ([order(1), order(10, "HD"), OTHER, order(300, "RL")], [1, 300]),
        ([order(1), order(10, "HD"), order(100, "RL")], [1]),
        ([order(1), order(10, "HD"), order(150, "DC"), give(200)], [1, 200]),
        ([order(1), order(10, "HD"), order(300, "XO", times="TID")], [1]),
        ([give(2), order(10, "HD"), order(200, "XO"), order(201, "NW", times="PRN")], [2]),
        ([order(1, end=30), order(300, "XO", start=300, end=400)], [1, 300]),
        ([order(1, end=30), order(300, "XO", start=1, end=400)], [1, 300]),
        ([order(1, start=50), order(20, "XO", start=150)], [150]),
        ([order(1), order(100, "XO", start=150)], [1]),
        ([order(1), *(order(n, "XO") for n in range(100, 120))], [1]),
        ([order(1), order(10, "DC"), order(300)], [1, 300]),
        ([order(1), order(10, "DC"), OTHER, order(300), order(301, "XO", times="QHS")], [1, 300]),
        ([order(1), order(10, "DC"), order(1, times="QHS", sent=300)], [1]),
    ],
)
def test_a_sedative_is_new_as_it_starts_after_a_week_without_it_and_at_no_other_time(messages, new):
    scored = in_hl7(*messages, until=320)
    assert new_at(scored) == page_hours(scored) == new


@pytest.mark.parametrize(
    ("versions", "paged"),
    [
        ([version(1, 1), version(2, 10, status="on-hold"), version(3, 300)], [1, 300]),
        ([version(1, 1), version(2, 10, status="on-hold"), version(3, 100)], [1]),
        ([version(1, 1, dosageInstruction=PRN), version(2, 100)], [100]),
        ([version(1, 1, status="draft"), version(2, 100)], [100]),
        ([version(1, 1), version(2, 100, ZOLPIDEM), version(1, 1), version(2, 100, ZOLPIDEM)], [1, 100]),
        ([version(1, 1, dosageInstruction=dosage(1, 1)), version(2, 100, dosageInstruction=dosage(1, 2))], [1, 100]),
        ([version(n, 20 * n - 19) for n in range(1, 16)], [1]),
        ([fhir.order(LORAZEPAM), fhir.morse(15, 100), *[fhir.order(ZOLPIDEM)] * 2], [1, 100]),
    ],
)
def test_a_request_that_is_changed_under_its_id_is_new_from_the_change(versions, paged):
    scored = in_fhir(*versions)
    assert page_hours(scored) == paged
    assert all(unpack_state(pack_state(state)) == state for state in scored.states.values())


@pytest.mark.parametrize(
    ("earlier", "later", "drugs"),
    [
        ([], order(100, "XO", "zolpidem"), ["lorazepam"]),
        ([], order(100, "XO", "paracetamol"), ["lorazepam"]),
        ([], order(70, "XO", "zolpidem", sent=100), ["zolpidem"]),
        ([order(10, "HD")], order(100, "RL"), []),
        ([order(10, "HD")], order(100, "DC"), []),
        ([order(10, "HD"), order(20, "RL")], order(100, "HD"), ["lorazepam"]),
        ([order(10, "DC")], order(100), []),
    ],
)
def test_the_order_in_force_at_a_fall_stands_in_hl7(earlier, later, drugs):
    for last in ([P.report_fall(80), later], [later, P.report_fall(80, sent=101)]):
        assert in_hl7(order(1), *earlier, *last).falls[0]["before"]["drugs"] == drugs


@pytest.mark.parametrize(
    ("earlier", "later", "drugs"),
    [
        ([], version(3, 100, dosageInstruction=PRN), ["lorazepam"]),
        ([], version(3, 100, ZOLPIDEM), ["lorazepam"]),
        ([], version(3, 100, status="entered-in-error"), []),
        ([version(2, 10, status="on-hold")], version(3, 100), []),
    ],
)
def test_the_order_in_force_at_a_fall_stands_in_fhir(earlier, later, drugs):
    for last in ([fall(80), later], [later, fall(80)]):
        assert in_fhir(version(1, 1), *earlier, *last).falls[0]["before"]["drugs"] == drugs


def test_an_older_version_is_named_by_a_medication_that_comes_late():
    product = fhir.resource("Medication", "m1", code=LORAZEPAM)
    scored = in_fhir(version(1, 1, "Medication/m1"), fall(80), version(2, 100, ZOLPIDEM), product)
    assert scored.falls[0]["before"]["drugs"] == ["lorazepam"]


def left_at(scored):
    return None if scored.risk["drugs"] else [risk["as_of"] for risk in scored.of("risk") if not risk["drugs"]][1][:13]


@pytest.mark.parametrize(
    ("timing", "is_once"),
    [
        *(({"times": times}, True) for times in ("Once", "STAT", "x1", "1X^One time only^L")),
        ({"times": "", "f14": 1}, True),
        *(({"times": times}, False) for times in ("STAT~Q6H", "Once daily", "1X^once a week", "Once PRN")),
        ({"times": "BID", "f9": "S^STAT"}, False),
        ({"times": "STAT", "f11": "then every 6 hours"}, False),
    ],
)
def test_an_order_for_one_dose_goes_two_days_after_the_dose(timing, is_once):
    assert left_at(in_hl7(order(1, **timing), give(2), until=60)) == (fhir.at(50)[:13] if is_once else None)


@pytest.mark.parametrize(
    ("timing", "drugs"),
    [({"repeat": {"count": 1}}, []), ({"code": {"text": "Once"}}, []), ({"repeat": {"count": 4}}, ["lorazepam"])],
)
def test_a_request_for_one_dose_goes(timing, drugs):
    assert in_fhir(fhir.order(LORAZEPAM, dosageInstruction=[{"timing": timing}]), until=50).risk["drugs"] == drugs


def test_the_change_that_was_made_last_stands_though_another_is_sent_after_it():
    assert in_hl7(order(1), order(20, "XO", end=30), order(10, "XO", end=200, sent=21), until=40).risk["drugs"] == []
    assert in_hl7(order(1), order(1, "XO", end=30, sent=20), until=40).risk["drugs"] == []


def test_an_as_needed_drug_is_only_shown_from_nine_days_after_its_last_dose():
    scored = in_hl7(order(1, times="PRN"), give(2), give(5), until=240)
    assert [risk["as_of"] for risk in scored.of("risk") if risk["as_needed"]][1][:13] == fhir.at(221)[:13]


def in_one_message(first, second):
    return first + second[second.index(b"ORC|") :]


@pytest.mark.parametrize(
    ("later", "drugs"),
    [
        ([order(10, "DC"), order(10, times="TID")], ["lorazepam"]),
        ([order(10, "DC"), order(10, times="TID", sent=11)], ["lorazepam"]),
        ([order(10, "DC"), order(10, times="TID", start=12)], ["lorazepam"]),
        ([in_one_message(order(10, "DC"), order(10, times="TID"))], ["lorazepam"]),
        ([order(10, times="TID"), order(10, "DC")], []),
        ([order(10, "DC"), order(10, times="TID"), order(10, "DC", sent=15)], []),
        ([order(10, "DC"), order(10, times="TID"), order(15, "DC")], []),
    ],
)
def test_of_a_stop_and_a_new_order_that_are_made_at_once_the_one_sent_last_stands(later, drugs):
    for arrivals in (later, later[::-1]):
        assert in_hl7(order(1), *arrivals, until=20).risk["drugs"] == drugs
