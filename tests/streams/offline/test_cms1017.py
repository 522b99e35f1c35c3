"""CMS1017: the published cases, each rule's boundary, and the forms that the input takes."""

import csv
import gzip
import json

import pytest
from openpyxl import load_workbook

from schemas.errors import UserError
from streams.offline.cms1017.results import measure, measure_report, summary
from streams.offline.cms1017.value_sets import ValueSets, read_value_sets
from tests.measure import (
    CUT,
    EMERGENCY,
    FALL,
    HIP,
    ICD,
    MEMBERS,
    OBSERVATION,
    bundle,
    claim,
    coded,
    condition,
    encounter,
    event,
    patient,
    run,
    value_set,
    write,
)

SETS = ValueSets(**{name: frozenset((system, code) for code in codes) for name, (system, codes) in MEMBERS.items()})
FELL = encounter(reasonCode=[coded(FALL)])
HURT = claim((HIP, "N"))
COUNTED, NO_FALL, LEFT_OUT = [1, 1, 0, 1, 0, 3, 1], [1, 1, 0, 0, 0, 3, 0], [0] * 7


def counts(report):
    return [one["count"] for one in report["group"][0]["population"]]


@pytest.fixture
def result_of(tmp_path):
    return lambda *documents: measure([write(tmp_path / "in.ndjson", *documents)], 2026, SETS, print)


@pytest.fixture
def counts_of(result_of):
    return lambda *resources: counts(measure_report(result_of(patient(), *resources)))


def test_the_published_cases_give_their_counts_alone_and_together(shared):
    folder = shared / "cms1017"
    sets = read_value_sets([folder / "value-sets.json"], print)
    cases, total, other_days, other_falls = json.loads((folder / "index.json").read_text()), LEFT_OUT, {}, {}
    for case in cases:
        report = measure_report(measure([folder / f"{case['id']}.bundle.json"], 2026, sets, print))
        found = {one["code"]["coding"][0]["code"]: one["count"] for one in report["group"][0]["population"][:5]}
        assert found == {name: case["expected"][name] for name in found}, case["id"]
        published = json.loads((folder / f"{case['id']}.report.json").read_text())["group"][0]["population"]
        days = sum(one["count"] for one in published if one["id"].startswith("MeasureObservation_1_1"))
        falls = sum(one["count"] for one in published if one["id"].startswith("MeasureObservation_1_2"))
        if falls != counts(report)[6]:
            other_falls[case["id"][:8]] = falls, counts(report)[6]
        if days != counts(report)[5]:
            other_days[case["id"][:8]] = days, counts(report)[5]
        total = [a + b for a, b in zip(total, counts(report), strict=True)]
    assert (len(cases), other_falls) == (33, {})
    assert other_days == {"fd4ea84b": (4, 2)}  # it expects the days of its excluded stay
    assert counts(measure_report(measure([folder, folder], 2026, sets, print))) == total


@pytest.mark.parametrize(
    ("born", "stay", "is_in"),
    [
        ("2008-03-02", {}, 1),
        ("2008-03-03", {}, 0),
        ("2008", {}, 0),
        ("2007", {}, 1),
        (None, {}, 0),
        ("2008-02-29", {"start": "2026-02-28T10:00:00Z"}, 0),
        ("1950", {"status": "in-progress"}, 0),
        ("1950", {"kind": OBSERVATION}, 0),
        ("1950", {"end": None}, 0),
        ("1950", {"start": None}, 0),
        ("1950", {"start": "2025-12-20T10:00:00Z", "end": "2025-12-31T23:59:59Z"}, 0),
        ("1950", {"start": "2025-12-20T10:00:00Z", "end": "2026-01-01T00:00:00Z"}, 1),
        ("1950", {"start": "2026-12-20T10:00:00Z", "end": "2026-12-31T23:59:59-05:00"}, 1),
        ("1950", {"start": "2026-12-20T10:00:00Z", "end": "2027-01-01T00:00:00Z"}, 0),
        ("1950", {"start": "2026-01-01T00:00:00Z", "end": "2026-05-01T23:59:00Z"}, 1),
        ("1950", {"start": "2026-01-01T23:59:00Z", "end": "2026-05-02T00:00:00Z"}, 0),
    ],
)
def test_who_is_in_the_initial_population(result_of, born, stay, is_in):
    assert len(result_of(patient(born), encounter(**stay)).population) == is_in


def visit(kind, start, end, **more):
    return encounter(f"2026-{start}:00Z", f"2026-{end}:00Z", kind, **more)


OBSERVED = visit(OBSERVATION, "03-01T09:00", "03-02T09:00")


@pytest.mark.parametrize(
    ("before", "days"),
    [
        ([visit(EMERGENCY, "03-01T13:00", "03-02T09:00")], 4),
        ([visit(EMERGENCY, "03-01T13:01", "03-02T10:00")], 3),
        ([visit(EMERGENCY, "03-01T13:00", "03-02T08:59")], 3),
        ([visit(EMERGENCY, "03-01T13:00", "03-02T10:01")], 3),
        ([visit(EMERGENCY, "03-01T13:00", "03-02T10:00", status="cancelled")], 3),
        ([OBSERVED, visit(EMERGENCY, "02-28T09:00", "03-01T08:00")], 5),
        ([OBSERVED, visit(EMERGENCY, "02-20T09:00", "03-02T09:30")], 4),
        ([OBSERVED, visit(OBSERVATION, "03-02T09:10", "03-02T09:50", name="later")], 3),
    ],
)
def test_hospital_days_go_back_through_observation_and_then_emergency(counts_of, before, days):
    assert counts_of(encounter(), *before)[5] == days


def test_the_emergency_visit_counts_towards_the_longest_stay_but_not_the_age(result_of):
    arrived = visit(EMERGENCY, "01-01T23:00", "01-02T00:30")
    assert not result_of(patient(), arrived, encounter("2026-01-02T01:00:00Z", "2026-05-02T01:00:00Z")).population
    assert result_of(patient("2008-01-02"), arrived, encounter("2026-01-02T01:00:00Z")).population


@pytest.mark.parametrize(
    ("resources", "expected"),
    [
        ([event(date="2026-03-02T10:00:00Z")], COUNTED),
        ([event(date="2026-03-05T08:00:00-05:00")], COUNTED),
        ([event(date="2026-03-02T09:59:00Z")], NO_FALL),
        ([event(date="2026-03-05T13:01:00Z", recordedDate="2026-03-03T10:00:00Z")], NO_FALL),
        ([event(recordedDate="2026-03-03")], COUNTED),
        ([event(date="2026-03-02")], NO_FALL),
        ([event()], NO_FALL),
        ([event(date="2026-03-03", subject={"reference": "Patient/bob"})], NO_FALL),
        ([event(date="2026-03-02T09:00:00Z"), visit(EMERGENCY, "03-02T08:00", "03-02T09:30")], COUNTED),
        ([condition(FALL), encounter(reasonReference=[{"reference": f"Condition/{FALL}"}])], COUNTED),
        ([condition(FALL), encounter(diagnosis=[{"condition": {"reference": f"Condition/{FALL}"}}])], NO_FALL),
        ([claim((FALL, "N"), (HIP, "N"))], NO_FALL),
    ],
)
def test_a_fall_is_a_reason_or_an_event_in_the_hospitalisation(counts_of, resources, expected):
    assert counts_of(encounter(), HURT, *resources) == expected


@pytest.mark.parametrize(
    ("resources", "expected"),
    [
        *(([claim((code, flag))], COUNTED) for code in (HIP, CUT) for flag in ("N", "U", None)),
        *(([claim((HIP, flag))], NO_FALL) for flag in "YW1"),
        ([claim((HIP, "Y"), (CUT, "N"))], COUNTED),
        ([claim((f"Condition/{HIP}", "N")), condition(HIP)], COUNTED),
        ([claim((FALL, "Y"), (HIP, "N"))], [1, 1, 1, 1, 1, 0, 0]),
        ([claim((f"Condition/{FALL}", "W")), condition(FALL)], [1, 1, 1, 0, 0, 0, 0]),
        ([claim((FALL, "Y"), (HIP, "N"), points_to=[2])], COUNTED),
        ([claim((FALL, "N"), (HIP, "N"), points_to=[1])], NO_FALL),
        ([claim((FALL, "N"), (HIP, "N"), points_to=[1]), claim(points_to=[2], id="other")], COUNTED),
        ([claim((HIP, "N"), status="cancelled")], NO_FALL),
        ([claim((HIP, "N"), use="preauthorization")], NO_FALL),
        ([claim((HIP, "N"), of="another")], NO_FALL),
    ],
)
def test_injuries_and_exclusions_come_from_the_stays_claims(counts_of, resources, expected):
    assert counts_of(FELL, *resources) == expected


def test_the_newest_version_stands_in_any_order(counts_of):
    first, cancelled = HURT | {"meta": {"versionId": "9"}}, HURT | {"meta": {"versionId": "10"}, "status": "cancelled"}
    moved = FELL | {"meta": {"versionId": "2"}, "subject": {"reference": "Patient/bob"}}
    deleted = {"resourceType": "Bundle", "entry": [{"request": {"method": "DELETE", "url": "Claim/claim"}}]}
    assert counts_of(FELL, first, cancelled) == counts_of(FELL, cancelled, first) == NO_FALL
    assert counts_of(FELL, bundle([HURT | {"status": "cancelled"}, HURT], "history")) == NO_FALL
    assert counts_of(FELL, HURT, deleted) == NO_FALL
    assert counts_of(moved, FELL | {"meta": {"versionId": "1"}}) == LEFT_OUT


def test_patients_whose_files_reuse_ids_are_kept_apart(tmp_path):
    text = json.dumps(bundle([patient(), FELL, HURT]), indent=2)
    (tmp_path / "two.json").write_text("\ufeff" + text + text.replace("ann", "bob"))
    lines = "\n".join(json.dumps(one).replace("ann", "cy") for one in (HURT, FELL, patient(), FELL))
    (tmp_path / "more.ndjson.gz").write_bytes(gzip.compress(lines.encode()))
    assert counts(measure_report(measure([tmp_path], 2026, SETS, print))) == [3 * n for n in COUNTED]


def test_a_transaction_is_joined_by_its_addresses(result_of):
    text = json.dumps([patient(), FELL, HURT]).replace("Patient/ann", "urn:uuid:0")
    resources = json.loads(text.replace(f"Encounter/{FELL['id']}", "urn:uuid:1"))
    entries = [{"fullUrl": f"urn:uuid:{n}", "resource": one} for n, one in enumerate(resources)]
    assert counts(measure_report(result_of({"resourceType": "Bundle", "entry": entries}))) == COUNTED


PRIOR = {"claim": {"reference": "Claim/claim"}, "relationship": coded("prior", "")}


def page(resources, **links):
    return bundle(resources, "searchset") | {"link": [{"relation": kind, "url": url} for kind, url in links.items()]}


@pytest.mark.parametrize("own_address", ["2", "respelt"])
def test_a_search_with_all_its_pages_brings_no_warning(result_of, own_address):
    result = result_of(page([patient(), FELL], next="2"), page([HURT], self=own_address))
    assert result.falls == 1 and "next page" not in " ".join(summary(result))


def test_a_stay_that_has_only_an_inpatient_class_is_listed(result_of):
    [listed] = result_of(patient(), encounter(kind="other", **{"class": {"code": "IMP"}})).listed
    assert "no value set" in listed.stay.left_out


def test_utf_16_is_read_and_other_forms_are_named(tmp_path):
    leaping = encounter(end="2026-03-05T23:59:60Z", reasonCode=[coded(FALL)])
    (file := tmp_path / "export.txt").write_text(json.dumps(bundle([patient(), leaping, HURT]), indent=2), "utf-16")
    assert counts(measure_report(measure([tmp_path], 2026, SETS, print))) == COUNTED
    for content, form in (("<Bundle/>", "XML"), ("PK\x03\x04", "zip")):
        file.write_text(content)
        with pytest.raises(UserError, match=f"txt is .*{form}"):
            measure([file], 2026, SETS, print)


@pytest.mark.parametrize(
    ("resources", "words"),
    [
        ([FELL], "Stays with no claim: 1"),
        ([FELL, claim((HIP.replace(".", ""), "N"))], "another system or spelling"),
        ([FELL, claim((HIP, "1"))], "neither value set"),
        ([FELL, claim(("Condition/gone", "N"))], "not in the input"),
        ([encounter(), claim((FALL, "N"), (HIP, "N"))], "no fall as a reason"),
        ([encounter(), event(date="2026-03-02")], "may be outside it"),
        ([encounter(kind="other", **{"class": {"code": "IMP"}})], "inpatient class"),
        ([FELL, claim(of="another")], "none of the patient's Encounters"),
        ([FELL | {"subject": {"reference": "Patient/bob"}}], "its Patient is not in the input"),
        ([FELL, patient(None)], "no date of birth"),
        ([FELL, patient("2008")], "too vague"),
        ([FELL, HURT, claim(id="new", related=[PRIOR])], "a later one replaces"),
        ([FELL, encounter(name="twin")], "overlaps another stay"),
        ([page([FELL], next="2")], "next page is not in the input"),
        ([page([FELL], next="2"), page([], self="2", next="3"), page([])], "next page is not in the input"),
    ],
)
def test_what_may_have_cost_a_case_is_said(result_of, resources, words):
    assert words in " ".join(summary(result_of(patient(), *resources)))
    assert words not in " ".join(summary(result_of(patient(), FELL, claim((FALL, "N"), (HIP, "N")))))


@pytest.mark.parametrize("damage", ['{"resourceType": "Claim", "id": "sec', json.dumps(encounter(start="secret"))])
def test_a_damaged_file_is_refused_and_not_quoted(tmp_path, damage):
    (file := tmp_path / "in.ndjson").write_text(f"{json.dumps(patient())}\n{damage}")
    with pytest.raises(UserError, match="line 2") as refusal:
        measure([file], 2026, SETS, print)
    assert "sec" not in str(refusal.value).removeprefix(str(file))


def with_major(tmp_path, *major):
    others = [value_set(name) for name in MEMBERS if name != "major"]
    return read_value_sets([write(tmp_path / "sets.json", bundle([*others, *major]))], print)


MANY = [f"S{n}" for n in range(3400)]
BY_RULE = {"expansion": None, "compose": {"include": [{"system": ICD, "filter": [{}]}]}}


@pytest.mark.parametrize(
    "major",
    [
        [],
        [value_set("major", [])],
        [value_set("major", total=2)],
        [value_set("major", MANY[:1000])],
        [value_set("major", MANY[:1000], total=1000)],
        [value_set("major", MANY[:2345])],
        [value_set("major", MANY[:1700], total=3400)] * 2,
        [value_set("major", offset=1000)],
        [value_set("major", parameter=[{"name": "count", "valueInteger": 1}])],
        [value_set("major") | BY_RULE],
        [value_set("major") | {"version": year} for year in ("2025", "2026")],
    ],
)
def test_a_value_set_that_is_missing_or_cut_short_is_refused(tmp_path, major):
    with pytest.raises(UserError, match="Major Injuries"):
        with_major(tmp_path, *major)


def test_a_value_set_may_come_in_pages_or_as_a_list(tmp_path):
    pages = [value_set("major", MANY[n : n + 1000], total=3400, offset=n) for n in range(0, 3400, 1000)]
    assert len(with_major(tmp_path, *pages).major) == 3400
    listed = {"expansion": None, "compose": {"include": [{"system": ICD, "concept": [{"code": HIP}]}]}}
    assert with_major(tmp_path, value_set("major") | listed) == SETS


def test_the_command_prints_a_valid_report_and_lists_the_stays(tmp_path):
    from fhir.resources.R4B.measurereport import MeasureReport

    sets = write(tmp_path / "sets.ndjson", *map(value_set, MEMBERS))
    old = encounter("2025-01-01", "2025-01-03", name="0")
    file = write(tmp_path / "in.json", bundle([patient() | {"identifier": [{"value": "=007"}]}, old, FELL, HURT]))
    for name in ("stays.csv", "stays.xlsx"):
        done = run("cms1017", file, "--year", 2026, "--value-sets", sets, "--stays", tmp_path / name)
    report = MeasureReport.model_validate_json(done.stdout)
    assert float(report.group[0].measureScore.value) == pytest.approx(1 / 3)
    for words in ("not a certified submission", "Major Injuries has 1 of 3,412"):
        assert words in done.stderr and words in report.text.div
    rows = list(csv.DictReader((tmp_path / "stays.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["result"], row["hospital_days"], row["major_injuries"]) for row in rows] == [
        ("fall with major injury", "3", f"{HIP} (N)"),
        ("left out: ended in another year", "", ""),
    ]
    number = load_workbook(tmp_path / "stays.xlsx")["Stays"]["C2"]
    assert (number.value, number.data_type, rows[0]["record_number"]) == ("=007", "s", "'=007")
