"""When ticks come, and when they do not."""

import asyncio
import json
import time
from datetime import UTC, datetime

from models.bundle import Bundle
from streams.engine.packing import unpack_entries
from streams.engine.state import Tick
from streams.kafka import client
from streams.kafka.faust_internals import Fetch
from streams.services.agents.clock import CATCH_UP_SECONDS
from streams.services.agents.partition import Partition
from streams.services.agents.score import ScoreWorker
from tests.services import eventually
from tests.streams.services.agents.patients import entries, recent

STALL_AFTER_FOUR_MESSAGES = """
import asyncio, pathlib
from streams.services.agents.ingest import IngestWorker
handle, IngestWorker.records_per_fetch = IngestWorker.handle, 4
async def stall(self, fetches, ack):
    await handle(self, fetches[:1], lambda: None)
    while not pathlib.Path({go!r}).exists():
        await asyncio.sleep(0.1)
    IngestWorker.handle = handle
    await handle(self, fetches, ack)
IngestWorker.handle = stall
"""


def test_a_backlog_raises_only_the_alerts_that_still_hold_and_a_silent_feed_makes_scores_stale(services, tmp_path):
    """The messages are fresh, so only ingest's lag can be what holds the alerts back."""
    gone, here, go = recent(0.1, mrn="1"), recent(0.1, mrn="2"), tmp_path / "go"
    backlog = [raw for patient in (gone, here) for raw in (patient.admit(), patient.diagnose("F05", 0.01))]
    services.publish(*backlog, gone.discharge(0.02), key=1)
    services.env["FALLWATCH_STALE_HOURS"] = str(5 / 3600)
    services.start("score"), services.start("ingest", patch=STALL_AFTER_FOUR_MESSAGES.format(go=str(go)))
    eventually(lambda: {risk["patient"] for risk in services.records("risk") if risk["band"] == "high"} >= {gone.key})
    time.sleep(CATCH_UP_SECONDS + 1)
    go.touch()
    services.settle()
    assert [(alert["patient"], alert["state"]) for alert in services.records("alerts")] == [(here.key, "raised")]

    def risks():
        return [risk for risk in services.records("risk") if risk["patient"] == here.key]

    eventually(lambda: risks()[-1]["stale"])
    now = here.time(0.1).isoformat()
    concern = {"type": "concern", "patient": here.key, "id": "c", "stay": here.visit, "at": now, "known_at": now}
    services.publish(json.dumps(concern).encode())
    services.settle()
    assert ("nurse_concern" in risks()[-1]["criteria"], risks()[-1]["stale"]) == (True, True)
    services.publish(here.morse(10, 0.1))
    assert eventually(lambda: [risk for risk in risks() if risk["scales"].get("morse")])[0]["stale"] is False


def test_news_gets_one_tick_with_no_timer_and_old_messages_that_slip_in_ahead_of_it_raise_nothing(services):
    site, new, old = services.site, recent(0, mrn="1"), recent(2, mrn="2")
    site.kafka.partitions = 1
    news, history = (entries(patient.admit(), patient.diagnose("F05", 0)) for patient in (new, old))
    for entry in history:
        entry.received_at = datetime.now(UTC)

    async def score():
        worker = ScoreWorker(site, client.ensure_topics(site), Bundle())
        worker.partitions[0], worker.is_ready = Partition(site, Bundle(), {}, 0), True
        await worker.outbox.start()
        await worker.outbox.send(worker.outbox.entries("events", news))
        await worker.handle([Fetch(0, list(services.read("events")), None, 1)], lambda: None)
        await worker.outbox.send(worker.outbox.entries("events", history))
        await asyncio.wait_for(worker._tick(), 60)
        await worker.handle([Fetch(0, list(services.read("events")), 1, 3)], lambda: None)
        await worker.outbox.stop()
        worker.admin.close()
        return worker._may_be_due.is_set()

    assert not asyncio.run(score())
    assert [type(unpack_entries(record.value)[0]) is Tick for record in services.read("events")] == [False, False, True]
    assert [(alert["patient"], alert["priority"]) for alert in services.records("alerts")] == [(new.key, "notify")]
