"""The overrides in faust_internals.py that are not only for speed. Each test fails without its override."""

import asyncio
import uuid
from contextlib import chdir, closing
from types import SimpleNamespace

import pytest
from faust.types import TP
from kafka import KafkaProducer

from schemas.settings.site import Site
from streams.kafka import client, groups
from streams.kafka.faust_app import new_app
from streams.kafka.topics import topic
from tests.services import eventually

END = 5
"""Two committed records and their marker, then an aborted one and its marker."""


@pytest.fixture(scope="module")
def seen(broker, tmp_path_factory):
    """What one Faust app saw, step by step."""
    site = Site(kafka={"broker": broker, "prefix": f"t{uuid.uuid4().hex[:10]}", "partitions": 2})
    client.ensure_topics(site, ["in"])
    with closing(KafkaProducer(**client.settings(site), transactional_id=site.kafka.prefix)) as producer:
        producer.init_transactions()
        for values, end in (([b"a", b"b"], producer.commit_transaction), ([b"x"], producer.abort_transaction)):
            producer.begin_transaction()
            for receipt in [producer.send(topic(site, "in"), value, partition=0) for value in values]:
                receipt.get()
            end()
    with closing(KafkaProducer(**client.settings(site))) as producer:
        producer.send(topic(site, "in"), b"elsewhere", partition=1).get()
    folder = tmp_path_factory.mktemp("cwd")
    with chdir(folder), client.admin(site) as admin, closing(KafkaProducer(**client.settings(site))) as producer:
        seen = asyncio.run(_watch(site, admin, producer))
    seen.files = list(folder.iterdir())
    return seen


async def _watch(site, admin, producer):
    app, tp = new_app(site, "ingest", 2, 100), TP(topic(site, "in"), 0)
    app.consumer.commit_interval = 3600  # so that no commit comes of a timer
    events, seen = asyncio.Queue(), SimpleNamespace(events=[])

    @app.agent(app.topic(tp.topic))
    async def agent(stream):
        async for event in stream.noack().events():
            events.put_nowait(event)

    async def fetches_to(end):
        fetches = []
        while not fetches or fetches[-1].end < end:
            (event := await asyncio.wait_for(events.get(), 60)).ack()
            seen.events.append(event.message.value)
            fetches += [fetch for fetch in event.message.value if fetch.partition == 0]
        return fetches

    def committed():
        return sorted(groups.committed(admin, site, "ingest", groups.partitions_of(site, "in", 2)).values())

    def send(*values):
        for receipt in [producer.send(tp.topic, value, partition=0) for value in values]:
            receipt.get()

    await app.start()
    try:
        seen.first = await fetches_to(END)
        await app.consumer.commit()
        seen.committed_when_acked = committed()
        await app.consumer.perform_seek()
        send(b"c")
        seen.after_seek = await fetches_to(END + 1)
        await asyncio.sleep(0.2)  # for the next fetch to be waiting
        app.consumer.pause_partitions(both := [tp, TP(tp.topic, 1)])
        send(b"d")
        await asyncio.sleep(0.5)
        app.consumer.resume_partitions(both)
        send(b"e", b"f")
        seen.after_pause = await fetches_to(END + 4)
        seen.gaps = len(app.consumer._gap[tp])
        app.finish(tp, END)
        app.finish(TP(tp.topic, 1), 1)
        seen.committed_when_finished = await asyncio.to_thread(eventually, committed)
        await app.consumer.seek_wait({tp: END + 3})
        seen.after_recovery_seek = await fetches_to(END + 4)
        app.consumer.on_buffer_full(tp)
        seen.active_when_full = tp in app.consumer._get_active_partitions()
    finally:
        await app.stop()
    return seen


def values(fetches):
    return [record.value for fetch in fetches for record in fetch.records]


def test_aborted_records_are_never_read(seen):
    assert values(seen.first) == [b"a", b"b"]


def test_a_fetch_is_one_event_that_ends_past_the_markers(seen):
    assert (len(seen.first[0].records), seen.first[-1].end) == (2, END)


def test_all_the_partitions_of_a_fetch_are_one_event(seen):
    assert sorted(values(seen.events[0])) == [b"a", b"b", b"elsewhere"]


def test_an_offset_is_committed_when_the_agent_has_finished_and_not_when_it_is_acked(seen):
    assert (seen.committed_when_acked, seen.committed_when_finished) == ([], [1, END])


def test_a_seek_with_nothing_committed_goes_back_to_the_start(seen):
    assert (values(seen.after_seek), seen.after_seek[0].start) == ([b"a", b"b", b"c"], None)


def test_pausing_every_partition_drops_no_record(seen):
    assert values(seen.after_pause) == [b"d", b"e", b"f"]


def test_gaps_between_fetches_do_not_pile_up(seen):
    assert seen.gaps == 0


def test_the_first_fetch_after_a_seek_by_recovery_follows_on_from_nothing(seen):
    assert (values(seen.after_recovery_seek), seen.after_recovery_seek[0].start) == ([b"f"], None)


def test_a_full_queue_pauses_nothing(seen):
    assert seen.active_when_full


def test_nothing_is_written_to_disk(seen):
    assert seen.files == []
