import json
import re
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from schemas.read.reader import Reader
from schemas.settings.site import Site, load_site
from streams.cli import app
from streams.feeds.clock import Received
from streams.offline.profile import counts, stays
from streams.offline.profile.draft import draft
from streams.offline.profile.report import report
from streams.offline.profile.summary import profile_of
from tests.messages import START, Patient

A, B, C = (Patient(f"70010{n}", visit=f"V900{n}") for n in (1, 2, 3))
FHIR = {
    "resourceType": "Bundle",
    "entry": [
        {"resource": {"resourceType": "Patient", "id": "p", "identifier": [{"system": "urn:oak", "value": "700104"}]}},
        {
            "resource": {
                "resourceType": "Encounter",
                "id": "V9004",
                "status": "in-progress",
                "class": {"code": "IMP"},
                "subject": {"reference": "Patient/p"},
                "period": {"start": "2026-03-02T20:00:00+10:00"},
                "location": [{"location": {"display": "2N"}}],
            }
        },
    ],
}
FEED = [
    A.admit(),
    B.admit(f10="GERI^Geriatrics ward"),
    C.admit(f3="5E^1^A"),
    A.morse(60, 1),
    B.result("3051^Morse score (ward)^L", 30, 1),
    C.result("3051^Morse score (ward)^L", 10, 2),
    C.result("8867-4^Pulse^LN", 80, 2),
    A.give("lorazepam", 3),
    C.discharge(5),
    A.admit().replace(b"700101^^^ELM^MR", b""),
]


def profiled(raws, site=None):
    site = site or Site()
    reader = Reader(site)
    read = ((raw, reader.read(raw)) for raw in raws)
    return profile_of((Received(parsed.known_at or START, raw, "", parsed) for raw, parsed in read), site)


@pytest.fixture
def run(tmp_path):
    (tmp_path / "feed.hl7").write_bytes(b"".join(FEED))
    (tmp_path / "feed.json").write_text(json.dumps(FHIR))
    return lambda *options: CliRunner().invoke(app, ["profile", str(tmp_path), *map(str, options)])


def test_it_counts_what_the_feed_holds_and_lacks(run):
    found = json.loads(run("--json").stdout)
    holds = {subject: [tuple(value.values()) for value in values] for subject, values in found["holds"].items()}
    assert (found["messages"], found["first"], found["last"]) == (11, "2026-03-02T08:00:00Z", "2026-03-02T13:00:00Z")
    assert holds["types"] == [(4, "ADT^A01"), (4, "ORU^R01"), (1, "ADT^A03"), (1, "Bundle"), (1, "RAS^O17")]
    assert holds["senders"] == [(10, "PAS", "ELMFIELD")]
    assert holds["offsets"] == [(10, "+00:00"), (1, "+10:00")]
    assert holds["identifiers"] == [(9, "ELM", "MR"), (1, "urn:oak", "")]
    assert holds["classes"] == [(10, "I"), (1, "IMP")]
    assert [letter[:2] for letter in holds["dead_letters"]] == [(1, "no_patient_id")]
    assert found["census"] == {"2N": 1, "4W": 2}
    shares = {name: coverage["share"] for name, coverage in found["inputs"].items() if coverage["stays"]}
    assert shares == {"age": 0.75, "sex": 0.75, "service": 0.5, "source": 0.75, "ward": 1, "scale": 0.25, "drugs": 0.25}
    assert found["unmapped"]["observations"][0] == {"count": 2, "code": "3051", "label": "Morse score (ward)"}


def test_the_draft_changes_nothing_until_its_suggestions_are_taken(run, tmp_path):
    file = tmp_path / "site.toml"
    assert run("--draft", file).exit_code == 0
    assert load_site(file) == Site()
    file.write_text(re.sub(r"^# (.*suggested by name)$", r"\1", file.read_text(), flags=re.MULTILINE))
    found = json.loads(run("--json", "--site", file).stdout)
    assert (found["inputs"]["scale"]["share"], found["inputs"]["service"]["share"]) == (0.75, 0.75)

    edited = file.read_text()
    assert "never overwritten" in str(run("--draft", file).exception)
    assert file.read_text() == edited


def test_the_draft_offers_an_adverse_events_own_code_as_a_fall():
    event = {
        "resourceType": "AdverseEvent",
        "event": {"coding": [{"code": "SLIP", "display": "Slip or trip"}]},
        "subject": {"identifier": {"system": "ELM", "value": A.mrn}},
        "date": A.time(4).isoformat(),
    }
    feed = [*FEED, json.dumps(event).encode()]
    text = draft(before := profiled(feed))
    assert Site(**tomllib.loads(text)) == Site()
    after = profiled(feed, Site(**tomllib.loads(text.replace('# "SLIP",', '"SLIP",'))))
    assert [(found.inputs["fall_reports"].stays, "falls" in found.unmapped) for found in (before, after)] == [
        (0, True),
        (1, False),
    ]


@pytest.mark.parametrize("panel", ["", "FALL^Fall report"])
def test_a_result_that_is_named_as_a_fall_is_offered_as_one(panel):
    feed = [*FEED, A.message("ORU^R01", 4, f"OBR|1||I1|{panel}", "OBX|1|ST|FALL^Patient fall||Yes||||||F")]
    before, after = profiled(feed), profiled(feed, Site(codes={"falls": ["FALL"]}))
    assert before.unmapped["falls"] == [{"count": 1, "code": "FALL", "label": "Patient fall"}]
    assert "Not mapped in [codes.falls]" in report(before, 10)
    assert (after.inputs["fall_reports"].stays, "falls" in after.unmapped) == (1, False)


def test_no_output_identifies_a_patient(run, tmp_path):
    text = run("--draft", tmp_path / "site.toml").output + run("--json").output + (tmp_path / "site.toml").read_text()
    assert "Census at the end: 3" in text
    assert not re.search(r"70010\d|V900\d|Quillfeather|1941", text.replace(str(tmp_path), ""))


@given(st.text(min_size=1, max_size=12).filter(lambda text: text == text.strip()), st.text(max_size=12))
def test_any_code_survives_the_draft_and_stays_off_the_terminal(code, label):
    concept = {"coding": [{"code": code + "~", "display": label + "~"}]}
    resource = {
        "resourceType": "Observation",
        "code": concept,
        "subject": {"reference": "Patient/p"},
        "valueInteger": 1,
    }
    found = profiled([json.dumps(resource).encode()])
    assert all(line.isprintable() for line in report(found, 20))
    text = draft(found)
    assert tomllib.loads(text) == {"identity": {}, "codes": {"observations": {}}}
    assert list(tomllib.loads(text.replace('\n# "', '\n"'))["codes"]["observations"]) == [code + "~"]


@given(st.sampled_from([FEED[0], json.dumps(FHIR).encode()]), st.integers(0, 300), st.binary(max_size=6))
def test_no_damage_to_a_message_stops_it(raw, place, junk):
    assert profiled([raw[:place] + junk + raw[place + 3 :]]).messages == 1


def test_an_input_counts_for_the_stay_that_it_was_in_even_after_a_merge():
    again, twin = Patient(A.mrn, visit="V2"), Patient("990077", visit=A.visit)
    feed = [A.admit(), twin.morse(10, 1), twin.merge_into(A, 2), A.discharge(5), again.admit(2000)]
    found = profiled(feed)
    assert (found.stays, found.inputs["scale"].stays, found.census) == (2, 1, {"4W": 1})


def test_forgetting_patients_and_rare_codes_leaves_the_answers(monkeypatch):
    patients = [Patient(str(800000 + n), visit=f"V{n}") for n in range(600)]
    feed = [A.admit()]
    for n, patient in enumerate(patients):
        common, rare = patient.result("PULSE", 1, n), patient.result(f"R{n}", 1, n)
        feed += [patient.admit(n), patient.morse(10, n), common, rare, patient.discharge(n + 0.5)]
    monkeypatch.setattr(stays, "PATIENTS_HELD", 200)
    monkeypatch.setattr(counts, "DISTINCT_KEPT", 50)
    found = profiled(feed)
    assert found.counted_early >= 400
    assert (found.stays, found.inputs["scale"].stays, found.census) == (601, 600, {"4W": 1})
    assert found.unmapped["observations"][0] == {"count": 600, "code": "PULSE", "label": ""}
    assert len(found.unmapped["observations"]) <= 50


def test_it_says_what_a_feed_without_doses_costs():
    orders = [A.admit(), A.order("zolpidem PRN", 1), A.order("senna PRN", 1, "O2"), A.order("haloperidol", 1, "O3")]
    remark = "No doses were sent. As-needed orders that may bear on falls: 1."
    assert remark in " ".join(report(profiled(orders), 10))
    assert "No doses" not in " ".join(report(profiled([*orders, A.give("zolpidem", 2)]), 10))
