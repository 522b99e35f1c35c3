import json
import logging
import sys
import threading
from pathlib import Path

import pytest
from typer.testing import CliRunner

from streams.cli import app
from streams.kafka.client import publish
from tests.messages import Patient, Scored
from tests.streams.services.agents.patients import staff_concern

CASES = Path(__file__).parents[2] / "cases"
ODILE, TWIN, OTHER = Patient(), Patient("990077"), Patient("700102", visit="V2")
FEED = [
    ODILE.admit(),
    OTHER.admit(),
    ODILE.morse(20, 1),
    OTHER.morse(95, 1.5),
    TWIN.give("lorazepam", 2),
    TWIN.merge_into(ODILE, 3),
    ODILE.morse(30, 2, sent=4),
    OTHER.morse(90, 5),
]


@pytest.fixture
def explain(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    # The command sets up the process's logging.
    for owner, name in ((sys, "excepthook"), (threading, "excepthook"), (logging.root, "handlers")):
        monkeypatch.setattr(owner, name, [] if owner is logging.root else getattr(owner, name))

    def run(patient, *options, feed=FEED, text=False):
        (tmp_path / "feed.hl7").write_bytes(b"".join(feed))
        files = [tmp_path / "feed.hl7"] * bool(feed)
        result = CliRunner().invoke(app, ["explain", patient, *map(str, [*files, *options]), *["--json"] * (not text)])
        return result if text else json.loads(result.stdout)

    return run


@pytest.mark.parametrize("name", ["ELM|700101", "700101", "ELM|990077", "990077"])
def test_it_gives_the_record_that_score_gives_under_any_of_the_patients_ids(explain, name):
    found = explain(name)
    assert (found["patient"], found["name"], found["other_ids"]) == (ODILE.key, "Quillfeather, Odile", [TWIN.key])
    assert found["risk"] == [risk for risk in Scored(*FEED).of("risk") if risk["patient"] == ODILE.key][-1]
    assert found["risk"]["criteria"] == ["new_sedative+age_80"]
    assert found["inputs"]["measures"] == {"morse": {"value": 30, "at": "2026-03-02T10:00:00Z"}}
    assert [(alert["kind"], alert["priority"]) for alert in found["alerts"]] == [("high_risk", "notify")]
    kinds = [happening["kind"] for happening in found["timeline"] if happening["kind"] not in ("band", "alert")]
    assert kinds == ["admission", "observation", "medication", "observation", "merge"]


def test_an_earlier_time_uses_what_was_known_and_not_what_had_happened(explain):
    found = explain("700101", "--at", "2026-03-02T10:30Z")
    assert (found["as_of"], found["risk"]["band"], found["alerts"]) == ("2026-03-02T10:30:00Z", "moderate", [])
    assert (found["inputs"]["measures"]["morse"]["value"], found["inputs"]["drugs"]) == (20, {})


def test_a_report_that_moved_to_another_record_number_is_not_this_patients_fall(explain, tmp_path):
    at = ODILE.time(3).isoformat()
    report = {"type": "fall_report", "id": "7", "register": "ELM", "at": at, "known_at": at}
    versions = [report | {"patient": one.key, "version": n} for n, one in enumerate((ODILE, OTHER), 1)]
    (reports := tmp_path / "reports.jsonl").write_text("\n".join(map(json.dumps, versions)))
    bands = [explain(one.mrn, reports, feed=FEED[:3])["risk"]["band"] for one in (ODILE, OTHER)]
    assert bands == ["moderate", "high"]


def test_a_score_is_stale_only_if_the_whole_feed_is_silent(explain):
    busy = [ODILE.admit(), *(OTHER.morse(10, hour) for hour in range(1, 9))]
    assert not explain("700101", "--at", "2026-03-02T16:30Z", feed=busy)["risk"]["stale"]
    assert explain("700101", "--at", "2026-03-02T16:30Z", feed=busy[:3])["risk"]["stale"]


@pytest.mark.parametrize("about", [ODILE, OTHER])
def test_what_staff_enter_does_not_keep_a_score_fresh(explain, tmp_path, about):
    (entries := tmp_path / "entries.jsonl").write_bytes(b"\n".join(staff_concern(about, n) for n in range(1, 9)))
    assert explain("700101", entries, "--at", "2026-03-02T16:30Z", feed=FEED[:2])["risk"]["stale"]


def test_the_text_names_the_rule_and_says_when_scores_are_from_before_discharge(explain):
    text = explain("700101", feed=[*FEED, ODILE.discharge(6)], text=True).stdout
    assert "high: meets new_sedative and age_80" in text
    assert "Last scores before the stay ended" in text
    assert "morse 30 (known 2026-03-02 12:00)" in text
    assert "Open alerts\n  none" in text


def test_a_stay_moved_to_another_patient_takes_its_timeline_with_it(explain):
    moved = [*FEED[:3], Patient("700102").adt("A45", 2, "MRG|700101^^^ELM^MR||||V1")]
    assert not [happening for happening in explain("700101", feed=moved)["timeline"] if "morse" in happening["detail"]]
    assert explain("700102", feed=moved)["inputs"]["measures"]["morse"]["value"] == 20


def test_a_patient_with_facts_and_no_stay_is_explained(explain):
    found = explain("700101", next(CASES.rglob("16a.json")), feed=[])
    assert (found["stay"], found["risk"], found["inputs"]["measures"]["morse"]["value"]) == (None, None, 65)
    assert [happening["detail"] for happening in found["timeline"]] == [f"morse {n}" for n in (40, 50, 55, 65)]
    voided = next(CASES.rglob("17a.ndjson"))
    assert explain("700101", voided, "--at", "2026-03-02T14:30Z", feed=[])["inputs"]["diagnoses"] == {
        "F05": ["delirium"]
    }
    assert explain("700101", voided, feed=[])["inputs"]["diagnoses"] == {}


def test_a_number_that_is_shared_or_unknown_is_refused_with_the_remedy(explain):
    feed = [ODILE.admit(), ODILE.admit(f3="5E").replace(b"^ELM^", b"^OAK^")]
    assert "under 'ELM', 'OAK'" in str(explain("700101", feed=feed, text=True).exception)
    assert explain("OAK|700101", feed=feed)["risk"]["ward"] == "5E"
    assert "No message" in str(explain("70010", feed=feed, text=True).exception)


def test_control_characters_do_not_reach_the_terminal(explain):
    feed = [ODILE.admit(f3="4W\x1b[2J\x9b\u202e").replace(b"Odile", b"Od\x1b]0;x\x07\\.br\\ile")]
    for options in ([], ["--json"]):
        text = explain("700101", *options, feed=feed, text=True).stdout
        assert "Quillfeather" in text.partition("\n")[0]
        assert text.replace("\n", "").isprintable()


def test_each_look_up_is_logged_under_a_keyed_hash(explain, monkeypatch):
    logs = [explain(name, text=True).stderr for name in ("700101", "990077", "700102", "555555")]
    monkeypatch.setenv("FALLWATCH_AUDIT_KEY", "another")
    lines = [json.loads(log) for log in (*logs, explain("700101", text=True).stderr)]
    assert [line["found"] for line in lines] == [True, True, True, False, True]
    hashes = [line["patient_hash"] for line in lines]
    assert hashes[0] == hashes[1]
    assert len(set(hashes)) == 4
    assert not any(word in "".join(logs) for word in ("700101", "990077", "555555", "Quillfeather"))


def test_a_pipe_is_read_as_a_file_is(explain):
    piped = CliRunner().invoke(app, ["explain", "700101", "-", "--json"], input=b"".join(FEED))
    assert json.loads(piped.stdout) == explain("700101")


def test_with_no_file_it_reads_the_input_topic_in_the_messages_own_order(explain, kafka_site, monkeypatch):
    publish(kafka_site, [(raw, f"{n}#1") for n, raw in enumerate(reversed(FEED))])
    monkeypatch.setenv("FALLWATCH_KAFKA__PREFIX", kafka_site.kafka.prefix)
    options = ["--broker", kafka_site.kafka.broker]
    for moment in ("2026-03-02T10:30Z", "2026-03-02T13:00Z"):
        assert explain("700101", "--at", moment, *options, feed=[]) == explain("700101", "--at", moment)
    now = explain("990077", *options, feed=[])
    assert (now["patient"], now["risk"]["stale"], now["inputs"]["drugs"]) == (ODILE.key, False, {})


@pytest.mark.parametrize(
    ("corrected", "now"),
    [("700101,2026-03-02 14:00,Fall,Major", ["major"]), ("700999,2026-03-02 14:00,Fall,Minor", [])],
)
def test_a_row_of_an_export_is_shown_as_it_was_before_its_correction(explain, tmp_path, corrected, now):
    header = "Incident ID,MRN,Incident Date,Incident Type,Harm Level,Last Modified"
    (tmp_path / "a.csv").write_text(f"{header}\n1,700101,2026-03-02 14:00,Fall,Minor,2026-03-02 15:00")
    (tmp_path / "b.csv").write_text(f"{header}\n1,{corrected},2026-03-04 09:00")
    (tmp_path / "site.toml").write_text('[incidents]\nauthority = "ELM"')
    options = tmp_path / "a.csv", tmp_path / "b.csv", "--site", tmp_path / "site.toml", "--at"
    harms = [
        [fall["harm"] for fall in explain("700101", *options, at, feed=[ODILE.admit()])["falls"]]
        for at in ("2026-03-02T14:30", "2026-03-03T12:00", "2026-03-04T12:00")
    ]
    assert harms == [["minor"], ["minor"], now]
