"""As-needed orders, rises in dose, medicines from home and topical forms, in HL7 v2 and in FHIR."""

import pytest

from tests import resources as fhir
from tests.faulty import fault
from tests.messages import Patient, Scored, segment

P = Patient(born="19380101")
TABLET, INJECTION = "lorazepam 0.5 mg tablet", "lorazepam 2 mg/mL injection"
LORAZEPAM = {"text": TABLET}
NIGHTS = (13, 37, 61, 85)


def order(hours, number="O1", drug=TABLET, *, mg="", times="", route="", control="NW", more=(), **orc):
    return P.message(
        "RDE^O11",
        hours,
        segment("ORC", f1=control, f2=number, f9=P.stamp(hours), **orc),
        segment("RXE", f2=f"X^{drug}^L", f3=mg, f5="mg"),
        segment("TQ1", f1=1, f3=times),
        f"RXR|{route}",
        *more,
    )


def give(hours, drug=TABLET, *, mg="", route="", status="CP"):
    rxa = segment("RXA", f3=P.stamp(hours), f5=f"X^{drug}^L", f6=mg, f7="mg", f20=status)
    return P.message("RAS^O17", hours, "ORC|RE|O1", rxa, f"RXR|{route}")


def in_hl7(*messages, until=None):
    return Scored(P.admit(), *messages, until=until and P.time(until), notes=False)


def in_fhir(*resources, until=None):
    return Scored(fhir.patient(), fhir.encounter(), *resources, until=until and P.time(until), notes=False)


def from_file(name):
    text = fault(name).read_bytes().replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return Scored(*[b"MSH|" + part for part in text.split(b"MSH|")[1:]], notes=False)


def pages(scored):
    return [one["as_of"][5:13] for one in scored.of("alert") if one["priority"] == "notify"]


def page_hours(scored):
    hours = {f"{P.time(n):%m-%dT%H}": n for n in range(24 * 20)}
    return [hours[page] for page in pages(scored)]


def statement(**fields):
    listed = {"status": "active", "dateAsserted": fhir.at(0.5)} | fields
    return fhir.resource("MedicationStatement", "s1", **listed, **fhir.SUBJECT, **fhir.drug(LORAZEPAM))


def dosage(mg, times):
    timing = {"repeat": {"frequency": times, "period": 1, "periodUnit": "d"}}
    return [{"timing": timing, "doseAndRate": [{"doseQuantity": {"value": mg, "unit": "mg"}}]}]


@pytest.mark.parametrize(("name", "drug"), [("prn-never-given", "zolpidem"), ("prn-antiemetic", "prochlorperazine")])
def test_an_unused_as_needed_order_is_only_shown(name, drug):
    scored = from_file(name)
    assert (scored.risk["band"], scored.risk["drugs"], scored.risk["as_needed"]) == ("moderate", [drug], [drug])
    assert not scored.alerts


def test_the_first_dose_pages_on_the_fourth_night():
    scored = from_file("first-dose-day-4")
    assert (pages(scored), scored.risk["band"], scored.risk["as_needed"]) == (["11-13T22"], "high", [])


def test_injections_on_top_of_a_nightly_tablet_page_again():
    scored = from_file("dose-escalation")
    assert pages(scored) == ["11-10T08", "11-14T02"]
    assert "lorazepam (increased 14 Nov 02:05)" in scored.of("alert")[-1]["reason"]


def test_a_cream_and_an_ointment_leave_a_patient_low():
    risk = from_file("topicals").risk
    assert (risk["band"], risk["drugs"], risk["unread"]) == ("low", [], [])


@pytest.mark.parametrize(
    ("segments", "is_as_needed"),
    [
        ([f"RXE||X^{TABLET}", "TQ1|1||Q6H||||||PRN^As needed"], True),
        ([f"RXE||X^{TABLET}", "TQ1|1||PRNQ6H"], True),
        ([f"RXE||X^{TABLET}", "TQ1|1||Q6H|||||||as required for agitation"], True),
        ([f"RXE|^Q4H&0800^^^^PRN|X^{TABLET}"], True),
        ([f"RXE||X^{TABLET}|||||^Take one when needed"], True),
        ([f"RXO|X^{TABLET}||||||^p.r.n. anxiety"], True),
        ([f"RXE||X^{TABLET}|||||^Scheduled, not PRN", "TQ1|1||QHS"], False),
        ([f"RXE||X^{TABLET}|||||^May crush if needed", "TQ1|1||QHS"], False),
        ([f"RXE||X^{TABLET}", "TQ1|1||QHS", "TQ1|2||Q6H PRN"], False),
    ],
)
def test_as_needed_is_read_wherever_hl7_says_it(segments, is_as_needed):
    scored = in_hl7(P.message("RDE^O11", 1, "ORC|NW|O1", *segments))
    assert (bool(scored.risk["as_needed"]), page_hours(scored)) == (is_as_needed, [] if is_as_needed else [1])


@pytest.mark.parametrize(
    "step", [{"asNeededBoolean": True}, {"asNeededCodeableConcept": {"text": "anxiety"}}, {"text": "1 tab q6h prn"}]
)
def test_an_as_needed_request_counts_from_its_first_administration(step):
    assert page_hours(in_fhir(fhir.order(LORAZEPAM, dosageInstruction=[step]), fhir.dose(LORAZEPAM, 70))) == [70]


def test_unused_orders_give_no_factor_and_a_nameless_one_is_still_unread():
    drugs = ("oxycodone", "zolpidem", "heparin", "")
    risk = in_hl7(*[order(1, f"O{n}", drug, times="Q6H PRN") for n, drug in enumerate(drugs)]).risk
    assert {factor["name"] for factor in risk["factors"]} <= {"age_80", "age_65"}
    assert [one["kind"] for one in risk["unread"]] == ["drug"]


def test_a_drug_with_both_kinds_of_order_is_scheduled():
    scored = in_hl7(order(1, times="PRN"), order(80, "O2", times="QHS"))
    assert (page_hours(scored), scored.risk["as_needed"]) == ([80], [])


def test_an_as_needed_drug_is_only_shown_again_once_its_dose_is_forgotten():
    given = order(1, times="PRN"), give(2)
    assert in_hl7(*given, P.morse(15, 100)).risk["as_needed"] == []
    assert in_hl7(*given, P.morse(15, 100), P.morse(15, 230)).risk["as_needed"] == ["lorazepam"]
    assert page_hours(in_hl7(*given, give(240))) == [2, 240]


@pytest.mark.parametrize("status", ["Held", "Not Given", "refused", "MISSED", "Cancelled", "4^MAR Hold"])
def test_a_dose_that_is_said_in_words_not_to_be_given_does_not_count(status):
    assert not in_hl7(order(1, times="PRN"), give(2, status=status)).alerts


NIGHTLY = [order(1, mg=0.5, times="QHS"), *(give(n, mg=0.5) for n in NIGHTS)]
STOP = order(100, control="DC")


@pytest.mark.parametrize(
    ("later", "paged"),
    [
        ([give(109, mg=0.5), give(130, mg=0.5)], []),
        ([give(109, mg=0.5), give(110, mg=0.5)], []),
        ([give(109, mg=0.5)] * 3, []),
        ([STOP, order(100, "O2", mg=0.5, times="QHS")], []),
        ([STOP, order(100, "O2", mg=0.25, times="BID")], []),
        ([STOP, order(100, "O2", mg=0.25, times="QHS")], []),
        ([STOP, order(100, "O2", INJECTION, mg=1, times="QHS", route="IV"), give(109, mg=1, route="IV")], []),
        ([order(100, "O2", mg=2, times="Q4H PRN")], []),
        ([STOP, order(100, "O2", mg=1, times="QHS"), give(109, mg=1), give(133, mg=1)], [100]),
        ([STOP, order(100, "O2", times="TID")], [100]),
        ([order(100, mg=0.5, times="BID", control="XO")], [100]),
        ([give(109, mg=1)], [109]),
        ([give(n, INJECTION) for n in (87, 88, 89)], [88]),
        ([*(give(n) for n in (87, 88, 109, 133, 157, 181, 205, 206, 207))], [88, 207]),
    ],
)
def test_only_a_marked_rise_is_new_again(later, paged):
    assert page_hours(in_hl7(*NIGHTLY, *later)) == [1, *paged]


@pytest.mark.parametrize(("every", "days"), [(1, 8), (6, 12), (8, 12)])
def test_a_steady_course_is_new_once_and_its_doses_are_bounded(every, days):
    scored = in_hl7(*[give(n, mg=1) for n in range(1, 24 * days, every)])
    assert (page_hours(scored), scored.risk["band"]) == ([1], "moderate")
    assert len(scored.states[P.key].record.chart.medications) < 110


def test_a_rise_is_read_from_fhir_and_lapses():
    first = fhir.order(LORAZEPAM, dosageInstruction=dosage(0.5, 1))
    second = fhir.order(LORAZEPAM, 90, "r2", dosageInstruction=dosage(1, 2))
    scored = in_fhir(first, second, fhir.morse(15, 139))
    assert (page_hours(scored), scored.risk["band"]) == ([1, 90], "moderate")
    doses = [fhir.dose(LORAZEPAM, n, f"a{n}") for n in (*NIGHTS, 87, 88)]
    assert page_hours(in_fhir(*doses)) == [13, 88]


def version(number, hours, mg, meta=("versionId", "lastUpdated"), status="active"):
    """Return a version of one MedicationRequest, after a result that brings the feed to its time."""
    known = {"versionId": str(number), "lastUpdated": fhir.at(hours)}
    order = fhir.order(
        LORAZEPAM, status=status, dosageInstruction=dosage(mg, 1), meta={key: known[key] for key in meta}
    )
    return fhir.morse(15, hours, f"o{hours}"), order


@pytest.mark.parametrize("meta", [("versionId", "lastUpdated"), ("versionId",), ("lastUpdated",), ()])
@pytest.mark.parametrize(("mg", "paged"), [(1, [1, 90]), (0.5, [1]), (0.25, [1])])
def test_a_request_that_is_raised_under_its_own_id_is_new_from_then_whatever_else_is_updated(meta, mg, paged):
    doses = [(1, 0.5), (85, 0.5), (90, mg), (90, mg), *((hours, mg) for hours in (95, 100, 110, 120))]
    feed = [one for n, (hours, mg) in enumerate(doses, 1) for one in version(n, hours, mg, meta)]
    assert in_fhir(*feed).risk["band"] == ("high" if 90 in paged else "moderate")
    lapsed = in_fhir(*feed, fhir.morse(15, 139))
    assert (page_hours(lapsed), lapsed.risk["band"]) == (paged, "moderate")


def test_a_rise_shows_when_the_version_before_it_comes_late_and_a_draft_is_no_dosage():
    assert in_fhir(*version(2, 90, 1)).risk["band"] == "moderate"
    assert in_fhir(*version(2, 90, 1), version(1, 1, 0.5)[1]).risk["band"] == "high"
    begun = in_fhir(*version(1, 1, 0.5, status="draft"), *version(2, 90, 1)).risk
    assert [one["detail"] for one in begun["factors"] if one["name"] == "new_sedative"] == ["lorazepam"]


@pytest.mark.parametrize(
    "listed",
    [
        order(0.5, "H1", f29="O^Outpatient Order^HL70482"),
        order(0.5, "H1", more=["NTE|1||Home medication, continued"]),
        order(0.5, "H1", f7=f"^^^{P.stamp(-24 * 90)}"),
    ],
)
def test_a_medicine_from_home_counts_and_is_not_new_in_hl7(listed):
    scored = in_hl7(listed, order(1), give(13))
    assert (scored.alerts, scored.risk["drugs"], scored.risk["as_needed"]) == ([], ["lorazepam"], [])


@pytest.mark.parametrize(
    ("listed", "paged"),
    [
        (statement(), []),
        (statement(effectivePeriod={"start": "2019-05-01"}), []),
        (fhir.order(LORAZEPAM, 0.5, "h1", category=[fhir.coded("community")]), []),
        (fhir.order(LORAZEPAM, 0.5, "h1", reportedBoolean=True), []),
        (statement(status="not-taken"), [1]),
        (statement(status="completed", effectivePeriod={"start": "2019-05-01", "end": "2019-06-01"}), [1]),
    ],
)
def test_a_medicine_from_home_counts_and_is_not_new_in_fhir(listed, paged):
    scored = in_fhir(listed, fhir.order(LORAZEPAM), fhir.dose(LORAZEPAM))
    assert (page_hours(scored), scored.risk["drugs"]) == (paged, ["lorazepam"])


def test_more_than_is_taken_at_home_is_new():
    home = statement(dosage=dosage(0.5, 1))
    assert page_hours(in_fhir(home, fhir.order(LORAZEPAM, dosageInstruction=dosage(0.5, 1)))) == []
    assert page_hours(in_fhir(home, fhir.order(LORAZEPAM, dosageInstruction=dosage(1, 3)))) == [1]
    assert page_hours(in_fhir(home, *[fhir.dose(LORAZEPAM, n, f"a{n}") for n in (2, 3, 4)])) == [4]


def test_a_discharge_prescription_is_not_a_drug_of_the_stay():
    assert in_fhir(fhir.order(LORAZEPAM, category=[fhir.coded("discharge")])).risk["drugs"] == []


@pytest.mark.parametrize(
    ("drug", "route", "counts"),
    [
        ("diphenhydramine 2%", "TOP", False),
        ("doxepin 5%", "TP^Topical^HL70162", False),
        ("betaxolol 0.5%", "OP", False),
        ("DOXEPIN HCL 5 % EX CREA", "", False),
        ("ketamine 10% gel", "", False),
        ("NITROGLYCERIN 0.4 % RE OINT", "PR", False),
        ("nitroglycerin 2% ointment", "TOP", True),
        ("fentanyl 25 mcg/hr", "TOP", True),
        ("CLONIDINE 0.1 MG/24HR TD PTWK", "TP", True),
        ("diazepam 10 mg rectal gel", "PR", True),
        ("diphenhydramine 25 mg liqui-gel", "PO", True),
    ],
)
def test_only_what_reaches_the_body_counts(drug, route, counts):
    assert bool(in_hl7(order(1, drug=drug, route=route), give(2, drug)).risk["drugs"]) == counts


def test_a_topical_route_is_read_from_fhir():
    doxepin, how = {"text": "doxepin 5%"}, {"route": fhir.coded("6064005", system="http://snomed.info/sct")}
    assert in_fhir(fhir.order(doxepin, dosageInstruction=[how]), fhir.dose(doxepin, dosage=how)).risk["drugs"] == []


def test_an_infusion_counts_while_it_runs():
    infusion = fhir.resource("MedicationAdministration", "a1", **fhir.SUBJECT, **fhir.drug({"text": "heparin"}))
    running = infusion | {"status": "in-progress", "effectivePeriod": {"start": fhir.at(1)}}
    ended = infusion | {"status": "completed", "effectivePeriod": {"start": fhir.at(1), "end": fhir.at(100)}}
    assert in_fhir(running, fhir.morse(15, 100)).risk["drugs"] == ["heparin"]
    assert in_fhir(running, ended, fhir.morse(15, 140)).risk["drugs"] == ["heparin"]
    assert in_fhir(running, ended, fhir.morse(15, 150)).risk["drugs"] == []


@pytest.mark.parametrize("reference", ["Medication?identifier=urn:f|F1", "Medication?identifier=urn%3Af%7CF1"])
def test_a_medication_is_found_by_a_search_for_its_identifier(reference):
    product = fhir.resource("Medication", "m1", code=LORAZEPAM, identifier=[{"system": "urn:f", "value": "F1"}])
    assert in_fhir(fhir.order(reference), product).risk["drugs"] == ["lorazepam"]


def test_a_drug_counts_however_many_other_ingredients_come_before_it():
    names = [*(f"sodium chloride {n} mmol" for n in range(30)), "lorazepam"]
    ordered = (
        P.order("parenteral nutrition", 1) + "".join(f"RXC|A|C{n}^{one}^L\r" for n, one in enumerate(names)).encode()
    )
    bag = fhir.resource("Medication", "m1", ingredient=[{"itemCodeableConcept": {"text": name}} for name in names])
    assert in_hl7(ordered).risk["drugs"] == in_fhir(bag, fhir.dose("Medication/m1")).risk["drugs"] == ["lorazepam"]


def test_a_bag_whose_ingredient_is_missing_is_unread_until_it_arrives():
    within = [{"itemReference": {"reference": "Medication/m2"}}]
    sent = fhir.resource("Medication", "m1", code={"text": "saline"}, ingredient=within), fhir.dose("Medication/m1")
    assert in_fhir(*sent).risk["unread"] == [{"kind": "drug", "detail": "no name, only Medication/m2"}]
    risk = in_fhir(*sent, fhir.resource("Medication", "m2", code=LORAZEPAM)).risk
    assert (risk["drugs"], risk["unread"]) == (["lorazepam"], [])


@pytest.mark.parametrize(
    ("label", "drugs"),
    [
        ("Zopiclon 7,5 mg Filmtabletten", ["zopiclone"]),
        ("Melperon 25 mg", ["melperone"]),
        ("Morphinsulfat 10 mg retard", ["morphine"]),
        ("Oxycodonhydrochlorid", ["oxycodone"]),
        ("Metoprololsuccinat", ["metoprolol"]),
        ("Tavor 1 mg", ["lorazepam"]),
        ("Marcumar", ["phenprocoumon"]),
        ("Pantoprazol 40 mg Tabletten", []),
    ],
)
def test_german_names_are_known(label, drugs):
    risk = in_hl7(order(1, drug=label)).risk
    assert (risk["drugs"], risk["unread"]) == (drugs, [])


def test_a_home_list_from_a_visit_just_before_the_stay_still_holds():
    earlier = fhir.encounter("e0", -8, -1), statement(dateAsserted=fhir.at(-6))
    assert page_hours(in_fhir(*earlier, fhir.order(LORAZEPAM))) == []


def test_a_home_medicine_begun_a_year_ago_is_not_taken_for_a_slip():
    assert in_fhir(statement(effectivePeriod={"start": fhir.at(-24 * 365)})).risk["unread"] == []


HOME = ["NTE|1||Home med"]


@pytest.mark.parametrize(
    ("later", "paged"),
    [
        ([order(30, mg=4, times="BID", control="XO", more=HOME)], [30]),
        ([order(30, control="DC"), order(30, "O2", mg=4, times="BID", more=HOME)], [30]),
        ([order(30, mg=1, times="BID", control="XO", more=HOME)], []),
        ([order(30, mg=4, times="BID PRN", control="XO", more=HOME)], []),
        ([order(2, "O2", mg=4, times="QHS", more=HOME)], []),
    ],
)
def test_a_home_order_that_is_raised_is_new_though_it_keeps_its_comment(later, paged):
    assert page_hours(in_hl7(order(1, mg=1, times="BID", more=HOME), *later)) == paged


@pytest.mark.parametrize(
    ("comment", "paged"),
    [
        ("Increased from home dose of 0.5 mg", [1]),
        ("Home med, dose doubled", [1]),
        ("Reduced from home dose of 4 mg", []),
        ("Home med, do not increase dose", []),
        ("Home med for increased anxiety", []),
    ],
)
def test_an_order_that_says_it_is_more_than_at_home_is_new(comment, paged):
    assert page_hours(in_hl7(order(1, mg=2, more=[f"NTE|1||{comment}"]))) == paged


@pytest.mark.parametrize(("mg", "paged"), [(0.5, [100]), (0.25, [])])
def test_orders_that_are_made_together_are_added_up(mg, paged):
    added = order(100, "O2", mg=mg, times="QHS"), order(100, "O3", mg=mg, times="QAM")
    assert page_hours(in_hl7(*NIGHTLY, *added)) == [1, *paged]


def test_a_completed_dose_of_nothing_was_not_given():
    assert not in_hl7(order(1, times="PRN"), give(2, mg="0")).alerts
    assert not in_fhir(fhir.dose(LORAZEPAM, dosage={"dose": {"value": 0, "unit": "mg"}})).alerts


@pytest.mark.parametrize(
    ("start", "later", "paged"), [(20, [], [1]), (52, [], [52]), (52, [order(9, control="DC")], [])]
)
def test_an_order_for_a_later_day_counts_from_its_start(start, later, paged):
    assert page_hours(in_hl7(order(1, f7=f"^^^{P.stamp(start)}"), *later, P.morse(15, 52), until=60)) == paged
