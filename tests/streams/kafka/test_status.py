"""What `fallwatch status` says is wrong. test_live.py runs it beside real workers."""

from kafka.admin import OffsetSpec

from schemas.site import Site
from streams.kafka import client, groups
from streams.kafka.broker import free_port
from streams.kafka.topics import SOURCES, group
from streams.monitoring import status


def problems(site):
    return {subject: text for level, subject, text in status.findings(site) if level == "problem"}


def test_each_problem_comes_with_what_to_do(services, monkeypatch):
    site = services.site
    assert "`fallwatch run` creates them" in problems(site)["topics"]
    client.ensure_topics(site)
    monkeypatch.setattr(groups, "workers", lambda *_: dict.fromkeys(SOURCES, 1))
    assert list(problems(site)) == ["feed"]
    services.publish(b"one", b"two", key=1)
    assert problems(site) == {}

    site.stale_hours = 1e-9
    monkeypatch.setitem(status.BEHIND_SECONDS, "ingest", 0)
    found = problems(site)
    assert "Scores are marked stale" in found["feed"] and "Records waiting: 2. Some are over" in found["ingest"]

    with client.admin(site) as admin:
        inputs = groups.partitions_of(site, "in", 4)
        admin.reset_group_offsets(group(site, "ingest"), dict.fromkeys(inputs, OffsetSpec.EARLIEST))
        ends = admin.list_partition_offsets(dict.fromkeys(inputs, OffsetSpec.LATEST))
        admin.delete_records({tp: end.offset for tp, end in ends.items()})
    assert "deleted records that were never read" in problems(site)["ingest"]


def test_a_broker_that_does_not_answer_is_the_only_problem(monkeypatch):
    monkeypatch.setattr(client, "CONNECT_MS", 200)
    assert list(problems(Site(kafka={"broker": f"127.0.0.1:{free_port()}"}))) == ["kafka"]
