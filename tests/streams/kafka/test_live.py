"""The agents on a real broker."""

import base64
import signal
from datetime import UTC, datetime, timedelta
from pathlib import Path

from kafka import KafkaProducer

from models.bundle import Bundle
from models.simulation import feed, simulate
from schemas.framing import split_messages
from schemas.site import Site
from streams.kafka import client
from streams.kafka.topics import partition_of, topic
from tests.messages import Patient, Scored, latest, open_alerts
from tests.services import eventually, json_lines

CASES = Path(__file__).parents[2] / "cases"


def recent(hours_ago, **details):
    return Patient(start=datetime.now(UTC).replace(microsecond=0) - timedelta(hours=hours_ago), **details)


def test_a_note_and_a_late_report_raise_and_clear_an_undocumented_fall(services):
    for role in ("ingest", "score", "notes"):
        services.start(role)
    patient = recent(20)
    services.publish(
        patient.admit(), patient.note("Slept badly. Found on the floor beside the bed. No injury seen.", 2)
    )
    (alert,) = eventually(
        lambda: [alert for alert in services.records("alerts") if alert["kind"] == "undocumented_fall"]
    )
    assert "Found on the floor beside the bed." in alert["evidence"][0]
    services.publish(patient.report_fall(1.5, sent=19.9))
    expected = [(patient.key, "high_risk"), (patient.key, "post_fall")]
    eventually(lambda: open_alerts(services.records("alerts")) == expected)
    assert [fall["status"] for fall in latest(services.records("falls"), "fall").values()] == ["reported"]
    assert not any(
        b"Slept badly" in record.value
        for record in client.read_topic(services.site, "events", from_start=True, to_end=True)
    )


def test_merges_across_partitions_and_late_messages_end_as_they_do_from_a_file(services):
    count = services.site.kafka.partitions = 5
    client.ensure_topics(services.site)
    assert partition_of("ELM|700101", count) != partition_of("ELM|990077", count)
    merges, late, cancels = (
        list(split_messages([(CASES / f"{name}.hl7").read_bytes()], print)) for name in ("10a", "08a", "09a")
    )
    messages = [
        *merges,
        *(raw.replace(b"700101", b"8") for raw in late),
        *(raw.replace(b"700101", b"9") for raw in cancels),
    ]
    services.start("ingest"), services.start("score")
    services.publish(*messages, *messages)
    services.settle()

    def census(risks):
        current = [risk for risk in latest(risks, "patient").values() if risk["status"] != "merged"]
        return {
            risk["patient"]: (risk["stay"], risk["status"], risk["ward"], risk["scales"].get("morse"))
            for risk in current
        }

    assert (
        census(services.records("risk"))
        == census(Scored(*messages).of("risk"))
        == {
            "ELM|990077": ("V9001", "admitted", "4W", 70),
            "ELM|8": ("V9001", "discharged", "5E", None),
            "ELM|9": ("V9001", "admitted", "4W", 60),
        }
    )
    assert open_alerts(services.records("alerts")) == [("ELM|9", "high_risk"), ("ELM|990077", "high_risk")]


def test_kill_9_of_the_scoring_worker_in_mid_stream_changes_nothing(services):
    messages = [raw for _, raw in feed(simulate(600, seed=4, fall_rate=5), "mixed")][:-2000]
    services.start("ingest")
    scoring = services.start("score")
    for part in (messages[:5000], messages[5000:10000]):
        ends = services.end_offsets("risk")
        services.publish(*part)
        eventually(lambda ends=ends: services.end_offsets("risk") > ends + 200)
        scoring.send_signal(signal.SIGKILL)
        assert services.lag(["score"])["score"] > 0
        scoring = services.start("score")
    services.publish(*messages[10000:])
    services.settle()

    def charts(states):
        return {state.key: (state.record.chart, state.record.stays) for state in states.values() if not state.home}

    clean = Scored(*messages, site=Site(keep_days=3000), bundle=Bundle(), notes=False, until=datetime.now(UTC))
    assert charts(services.states()) == charts(clean.states)

    def ends(risks):
        return {
            key: {**risk, "id": "", "as_of": "", "stale": ""} for key, risk in latest(risks, "patient", "stay").items()
        }

    assert ends(services.records("risk")) == ends(clean.of("risk"))
    assert open_alerts(services.records("alerts")) != []


def test_a_backlog_raises_only_the_alerts_that_still_hold(services):
    gone, here = recent(3, mrn="1"), recent(3, mrn="2")
    services.start("score")
    services.publish(*(raw for patient in (gone, here) for raw in (patient.admit(), patient.diagnose("F05", 1))))
    ingest = services.start("ingest")
    eventually(lambda: services.records("risk"))
    ingest.terminate(), ingest.wait()
    services.publish(gone.discharge(2))
    services.start("ingest")
    services.settle()
    assert [(alert["patient"], alert["state"]) for alert in services.records("alerts")] == [(here.key, "raised")]


def test_a_silent_feed_marks_scores_stale_until_it_speaks_again(services):
    services.env["FALLWATCH_STALE_HOURS"] = str(4 / 3600)
    services.start("ingest"), services.start("score")
    patient = recent(0)
    services.publish(patient.admit())
    eventually(lambda: [risk["stale"] for risk in services.records("risk")][-1:] == [True])
    services.publish(patient.morse(10, 0))
    assert (
        eventually(lambda: [risk for risk in services.records("risk") if risk["scales"].get("morse")])[0]["stale"]
        is False
    )


def test_an_aborted_transaction_is_never_read_and_does_not_hold_up_alerts(services):
    services.start("ingest"), services.start("score")
    client.ensure_topics(services.site)
    producer = KafkaProducer(**client.settings(services.site), transactional_id=services.site.kafka.prefix)
    producer.init_transactions()
    for mrn, end in (("1", producer.commit_transaction), ("2", producer.abort_transaction)):
        producer.begin_transaction()
        for raw in (recent(0, mrn=mrn).admit(), recent(0, mrn=mrn).morse(85, 0)):
            producer.send(topic(services.site, "in"), raw, partition=0).get()
        end()
    producer.close()
    services.settle()
    assert {risk["patient"] for risk in services.records("risk")} == {"ELM|1"}
    assert open_alerts(services.records("alerts")) == [("ELM|1", "high_risk")]


def test_dead_letters_are_listed_and_count_once_when_resubmitted_twice_after_a_fix(services):
    patient = recent(5)
    unreadable = patient.report_fall(1).replace(b"Odile", b"Ren\xe9e")
    attachment = patient.message("MDM^T02", 1, "TXA|1", "OBX|1|ED|S||^AP^PDF^Base64^" + "A" * 5_000_000)
    ingest, _ = services.start("ingest"), services.start("score")
    services.publish(b"\x00\xff", unreadable, attachment, patient.admit())
    services.settle()
    letters = json_lines(services.command("tail", "dead-letters", "--from-start", "--idle", 1).stdout)
    assert {base64.b64decode(letter["original"]) for letter in letters} == {b"\x00\xff", unreadable}
    assert b"1  bad_encoding" in services.command("dead-letters").stdout

    ingest.terminate()
    assert ingest.wait() == 0
    services.env["FALLWATCH_ENCODING"] = "cp1252"
    services.start("ingest")
    for _ in range(2):
        services.command("dead-letters", "--reason", "bad_encoding", "--resubmit")
    services.settle()
    assert [risk["falls"] for risk in services.records("risk")][-1] == len(services.records("falls")) == 1
    assert "Quillfeather" not in services.log.read_text() and patient.mrn not in services.log.read_text()


def test_if_the_note_model_cannot_load_the_service_says_so_and_loses_no_note(services, tmp_path):
    patient = recent(3)
    services.start("ingest"), services.start("score")
    services.publish(patient.admit(), patient.note("Patient fell in the bathroom.", 1))
    services.env["FALLWATCH_NOTES__ENCODER"] = str(tmp_path)
    assert services.start("notes").wait() == 1
    assert "encoder" in services.log.read_text()
    services.settle()
    del services.env["FALLWATCH_NOTES__ENCODER"]
    services.start("notes")
    assert eventually(lambda: services.records("falls"))[0]["status"] == "suspected"
