import json
import threading
from contextlib import contextmanager

from streams.kafka import client
from streams.kafka.control import read_control
from streams.kafka.topics import topic
from streams.services.board import follower
from streams.services.board.database import connect
from streams.services.board.health import Health
from streams.services.board.history import History
from streams.services.board.store import Store
from tests.messages import Patient, Scored
from tests.services import eventually


@contextmanager
def following(site, file):
    health = Health()
    running = follower.Follower(site, Store(connect(file), site), health)
    thread = threading.Thread(target=running.run)
    thread.start()
    try:
        yield History(connect(file)), health
    finally:
        running.stopping.set()
        thread.join()


def admit(site, ward):
    risk = Scored(Patient(ward).admit(f3=ward)).risk
    client.publish(site, [(json.dumps(risk).encode(), "test#")], "risk")


def wards(history):
    return [ward.ward for ward in history.census()]


def test_it_resumes_from_its_file_and_rebuilds_when_that_is_lost_or_a_topic_is_new(kafka_site, tmp_path, monkeypatch):
    monkeypatch.setattr(follower, "CHECK_SECONDS", 0.2)
    admit(kafka_site, "A")
    with following(kafka_site, tmp_path / "first") as (history, health):
        eventually(lambda: not health.behind)
        assert wards(history) == ["A"]
        assert health.stopped == {"ingest", "score", "notes"}
    with connect(tmp_path / "first") as db:
        db.execute("UPDATE stays SET ward = 'A, not read again'")
    admit(kafka_site, "B")
    with following(kafka_site, tmp_path / "first") as (history, health):
        eventually(lambda: not health.behind)
        assert wards(history) == ["A, not read again", "B"]
    with following(kafka_site, tmp_path / "second") as (history, health):
        eventually(lambda: wards(history) == ["A", "B"])
        with client.admin(kafka_site) as admin:
            admin.delete_topics([topic(kafka_site, "risk")])
        eventually(lambda: wards(history) == [])
        admit(kafka_site, "C")
        eventually(lambda: wards(history) == ["C"])


def test_a_shared_ward_name_stays_with_its_facility_when_a_rebuild_reads_the_other_first(
    kafka_site, tmp_path, monkeypatch
):
    monkeypatch.setattr(follower, "CHECK_SECONDS", 0.2)
    elm, oak = (Scored(Patient(mrn).admit(f3=f"4W^1^^{name}")).risk for mrn, name in (("71", "ELM"), ("72", "OAK")))
    with following(kafka_site, tmp_path / "first") as (history, _):
        for risk, shown in ((elm, ["4W"]), (oak, ["4W", "4W (OAK)"])):
            client.publish(kafka_site, [(json.dumps(risk).encode(), "test#")], "risk")
            eventually(lambda shown=shown: wards(history) == shown)
        eventually(lambda: read_control(kafka_site).shared_wards)
    with client.admin(kafka_site) as admin:
        admin.delete_topics([topic(kafka_site, "risk")])
    with following(kafka_site, tmp_path / "second") as (history, health):
        eventually(lambda: not health.behind)
        client.publish(kafka_site, [(json.dumps(oak).encode(), "test#")], "risk")
        assert eventually(lambda: wards(history)) == ["4W (OAK)"]
