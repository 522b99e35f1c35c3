"""The job on Bytewax, in one process: stateful_batch by patient, recovery on, and a snapshot each second.

It runs the readers and the engine of whichever Fallwatch is on the path, and publishes what that version's workers do.
It ends with its input, and then ticks each patient once, as the score worker does when a backlog has stopped.
"""

import tempfile
from collections import namedtuple
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import bytewax.operators as op
import msgspec
from bytewax.connectors.kafka import KafkaSink, KafkaSinkMessage, KafkaSource
from bytewax.dataflow import Dataflow
from bytewax.recovery import RecoveryConfig, init_db_dir
from bytewax.run import cli_main

from models.bundle import load_bundle
from streams.engine.engine import Engine
from streams.engine.intake import entries_of
from streams.engine.publishing import Batch, finish
from streams.engine.state import Facts, PatientState, Tick
from streams.kafka.client import ensure_topics
from streams.kafka.outbox import Outbox
from streams.kafka.topics import topic

Record = namedtuple("Record", "partition offset timestamp key value")
NOW = datetime.now(UTC)

try:
    from schemas.read.reader import Reader
    from schemas.settings.site import Site
    from streams.engine.sequence import number
    from streams.feeds.input_records import read_records

    def parse(messages):
        records = [Record(one.partition, one.offset, one.timestamp[1], one.key, one.value) for one in messages]
        return [(message.parsed, message.at) for _, message in read_records(reader, records)]

    def parcel_of(batch):
        finish(batch, bundle, site)
        return outbox.names(batch.names) | outbox.outputs(batch.outputs)

except ImportError:  # version 0.1.0 mends no times, numbers no records, and publishes no names
    from schemas.reader import Reader
    from schemas.site import Site

    def number(*_):
        pass

    def parse(messages):
        return [(reader.read(message.value), NOW) for message in messages]

    def parcel_of(batch):
        finish(batch, bundle)
        return outbox.outputs(batch.outputs)


site = Site()
reader, bundle = Reader(site), load_bundle(site.models.bundle)
engine, outbox, offsets = Engine(site, bundle), Outbox(site, ensure_topics(site)), count()


def for_sink(parcel):
    return [
        KafkaSinkMessage(key, value, full_name)
        for (name, _), records in parcel.items()
        for full_name in [topic(site, name)]
        for key, value in records
    ]


def read(messages):
    """Return one item for the whole batch, which has its keyed entries and its records for the note model."""
    keyed, notes = [], []
    for parsed, received_at in parse(messages):
        if parsed.facts:
            entries, unread = entries_of(parsed, received_at)
            for entry in entries:
                keyed.append((entry.key, entry))
            for note in unread:
                notes.append(Facts(note.patient, received_at, [note]))
    return [(keyed, for_sink(outbox.entries("notes", notes)))]


class Patient(op.StatefulBatchLogic):
    def __init__(self, stored):
        self.key = ""
        if stored:
            state = msgspec.msgpack.decode(stored, type=PatientState)
            self.key, engine.states[state.key] = state.key, state

    def on_batch(self, entries):
        """What a merge sends to another patient is applied on the spot, which a second process would not allow."""
        self.key, batch = entries[0].key, Batch()
        while entries:
            for entry in entries:
                engine.apply(entry, (next(offsets), 0), batch)
            entries, batch.forwards = batch.forwards, []
        return self._emitted(batch)

    def on_eof(self):
        if (state := engine.states[self.key]).behind:
            engine.tick(state, Tick(NOW), batch := Batch())
            return self._emitted(batch)
        return [], self.RETAIN

    def _emitted(self, batch):
        number(engine.states[self.key], batch.outputs, 0)
        return [batch] if batch.outputs else [], self.RETAIN

    def snapshot(self):
        return msgspec.msgpack.encode(engine.states[self.key])


def scored(batches):
    whole = Batch()
    for _, batch in batches:
        for field in ("outputs", "unscored", "names"):
            getattr(whole, field, []).extend(getattr(batch, field, ()))
    return for_sink(parcel_of(whole))


flow = Dataflow("fallwatch")
raw = op.input("in", flow, KafkaSource([site.kafka.broker], [topic(site, "in")], tail=False, batch_size=10_000))
both = op.flat_map_batch("read", raw, read)
batches = op.stateful_batch("fold", op.flat_map("entries", both, lambda one: one[0]), Patient)
records = op.merge("all", op.flat_map("notes", both, lambda one: one[1]), op.flat_map_batch("score", batches, scored))
op.output("out", records, KafkaSink([site.kafka.broker], None))

with tempfile.TemporaryDirectory() as recovery:
    init_db_dir(Path(recovery), 1)
    cli_main(flow, epoch_interval=timedelta(seconds=1), recovery_config=RecoveryConfig(Path(recovery)))
