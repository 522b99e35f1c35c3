"""The job on Bytewax, in one process: stateful_batch by patient, recovery on, and a snapshot each second.

It runs the readers and the engine of whichever Fallwatch is on the path, and ends with its input. It logs no ticks, so
it decides no alerts.
"""

import tempfile
from datetime import UTC, datetime, timedelta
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
from streams.engine.state import PatientState
from streams.kafka.topics import topic

try:
    from schemas.read.reader import Reader
    from schemas.records.outputs import to_json
    from schemas.settings.site import Site
except ImportError:  # version 0.1.0
    from schemas.outputs import to_json
    from schemas.reader import Reader
    from schemas.site import Site

site = Site()
reader, bundle = Reader(site), load_bundle(site.models.bundle)
engine = Engine(site, bundle)
FINISH_WITH = (bundle, site)[: finish.__code__.co_argcount - 1]  # version 0.1.0 takes no site


def read(messages):
    now = datetime.now(UTC)
    return [(entry.key, entry) for message in messages for entry in entries_of(reader.read(message.value), now)[0]]


class Patient(op.StatefulBatchLogic):
    def __init__(self, stored):
        self.key, self.applied = "", 0
        if stored:
            state = msgspec.msgpack.decode(stored, type=PatientState)
            self.key, self.applied, engine.states[state.key] = state.key, state.position[0], state

    def on_batch(self, entries):
        self.key, batch = entries[0].key, Batch()
        for entry in entries:
            self.applied += 1
            engine.apply(entry, (self.applied, 0), batch)
        return [batch] if batch.outputs else [], self.RETAIN

    def snapshot(self):
        return msgspec.msgpack.encode(engine.states[self.key])


def scored(batches):
    whole = Batch()
    for _, batch in batches:
        whole.outputs += batch.outputs
        whole.unscored += batch.unscored
    finish(whole, *FINISH_WITH)
    names = {True: topic(site, "risk"), False: topic(site, "falls")}
    return [KafkaSinkMessage(one.patient.encode(), to_json(one), names[hasattr(one, "band")]) for one in whole.outputs]


flow = Dataflow("fallwatch")
raw = op.input("in", flow, KafkaSource([site.kafka.broker], [topic(site, "in")], tail=False))
batches = op.stateful_batch("fold", op.flat_map_batch("read", raw, read), Patient)
op.output("out", op.flat_map_batch("score", batches, scored), KafkaSink([site.kafka.broker], None))

with tempfile.TemporaryDirectory() as recovery:
    init_db_dir(Path(recovery), 1)
    cli_main(flow, epoch_interval=timedelta(seconds=1), recovery_config=RecoveryConfig(Path(recovery)))
