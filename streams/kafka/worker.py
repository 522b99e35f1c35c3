"""Runs one Faust agent so that nothing is lost: whole fetches in, acks only after Kafka has the results."""

import asyncio
import logging
import os
import signal
from collections.abc import Awaitable, Callable
from typing import Any, NoReturn

import faust

from schemas.site import Site
from streams.kafka.connection import connection
from streams.kafka.faust_internals import App, Fetch, drain
from streams.kafka.outbox import Outbox
from streams.kafka.topics import group, topic

SESSION_SECONDS = 6
"""How long a killed worker's partitions wait for a new owner."""
STOP_SECONDS = 8

log = logging.getLogger(__name__)


class Worker:
    """A subclass names its role and source topic, and implements `handle`."""

    role: str
    source: str
    records_per_fetch = 5000

    def __init__(self, site: Site, partitions: dict[str, int]) -> None:
        self.site = site
        self.outbox = Outbox(site, partitions)
        self.app = _new_app(site, self.role, partitions[self.source], self.records_per_fetch)
        self.app.agent(self.app.topic(topic(site, self.source)), name=self.role)(self._agent)
        self.is_ready = False
        """False from the start of a rebalance until the tables have been recovered."""
        self._expected: dict[int, int] = {}
        self.app.on_partitions_revoked.connect(self._on_revoked, weak=False)
        self.app.on_rebalance_complete.connect(self._on_rebalanced, weak=False)

    async def handle(self, fetches: list[Fetch], ack: Callable[[], None]) -> None:
        """Process the records, and call `ack` once they need never be read again."""
        raise NotImplementedError

    async def rebalanced(self) -> None:
        """The worker's partitions are settled, and their tables recovered."""

    async def _agent(self, stream: Any) -> None:
        """Takes whatever is queued as one batch, so batches grow with the load and there is no timer to wait for."""
        stream = stream.noack()
        async for event in stream.events():
            await or_exit(self._take([event, *drain(stream)]))

    async def _take(self, events: list[Any]) -> None:
        """Around a rebalance Faust drops some fetches and delivers later ones, which must not be committed."""
        wanted = []
        for event in events:
            fetch = event.message.value
            if (
                self.is_ready
                and event.message.tp in self.owned()
                and fetch.start in (None, self._expected.get(fetch.partition))
            ):
                self._expected[fetch.partition] = fetch.end
                wanted.append(event)
            else:
                event.ack()

        def finished() -> None:
            for event in wanted:
                self.app.finished[event.message.tp] = event.message.value.end
                event.ack()

        if wanted:
            await self.handle([event.message.value for event in wanted], finished)
        if len(wanted) < len(events) and self.is_ready and not self.app.rebalancing:
            await self.app.consumer.perform_seek()

    async def _on_revoked(self, *_: Any, **__: Any) -> None:
        self.is_ready = False

    async def _on_rebalanced(self, *_: Any, **__: Any) -> None:
        # Faust resumes the source before it seeks, so without this a fetch could start past the committed offset.
        await self.app.consumer.perform_seek()
        await or_exit(self.rebalanced())
        self.app.finished.clear()
        self._expected.clear()
        self.is_ready = True
        log.info("ready", extra={"partitions": sorted(tp.partition for tp in self.owned())})

    def owned(self) -> list[Any]:
        return [tp for tp in self.app.consumer.assignment() if tp.topic == topic(self.site, self.source)]

    async def serve(self) -> None:
        """Until SIGTERM or Ctrl-C."""
        stopping = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        await self.outbox.start()
        running = asyncio.create_task(or_exit(self._run_app()))
        await stopping.wait()
        running.cancel()
        await or_exit(asyncio.wait_for(self.stop(), STOP_SECONDS))

    async def _run_app(self) -> None:
        await self.app.start()
        while self.app.crash_reason is None:
            await asyncio.sleep(0.5)
        raise self.app.crash_reason

    async def stop(self) -> None:
        await self.app.stop()
        await self.outbox.stop()


async def or_exit(work: Awaitable[object]) -> None:
    """Faust would log an agent's error, ack its events and carry on without them."""
    try:
        await work
    except Exception:
        log.exception("stopping, so that a restart can redo the unfinished work")
        exit_now()


def exit_now() -> NoReturn:
    """Without Faust's shutdown, which would commit offsets."""
    logging.shutdown()
    os._exit(1)


def _new_app(site: Site, role: str, partitions: int, records_per_fetch: int) -> App:
    settings = connection(site.kafka)
    return App(
        group(site, role),
        broker=[f"kafka://{server}" for server in settings["bootstrap_servers"]],
        broker_credentials=_credentials(settings),
        store="memory://",
        key_serializer="raw",
        value_serializer="raw",
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        topic_partitions=partitions,
        table_standby_replicas=0,
        broker_session_timeout=SESSION_SECONDS,
        broker_heartbeat_interval=1,
        broker_commit_interval=0.25,
        broker_commit_every=None,
        broker_max_poll_records=records_per_fetch,
        consumer_max_fetch_size=2**21,
        stream_buffer_maxsize=8,
        stream_recovery_delay=0,
    )


def _credentials(settings: dict[str, Any]) -> Any:
    """SASL takes its own TLS context: with the app's, Faust would send the password in the clear."""
    context, mechanism = settings.get("ssl_context"), settings.get("sasl_mechanism")
    if mechanism == "GSSAPI":
        return faust.GSSAPICredentials(ssl_context=context)
    if mechanism:
        username, password = settings.get("sasl_plain_username"), settings.get("sasl_plain_password")
        return faust.SASLCredentials(username=username, password=password, ssl_context=context, mechanism=mechanism)
    return faust.SSLCredentials(context) if context else None
