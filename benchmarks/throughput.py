"""Raw HL7 in and risk records on Kafka, in messages per CPU-second of the workers."""

import gc
import json
import os
import subprocess
import sys
import time
import uuid
from collections import ChainMap
from contextlib import contextmanager
from pathlib import Path

import psutil
from kafka import TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import BrokerResponseError
from platformdirs import user_cache_path

from benchmarks.release import ROOT, cost_of
from models.bundle import load_bundle
from schemas.read.reader import Reader
from schemas.records.outputs import to_json
from streams.engine.engine import Engine
from streams.engine.intake import entries_of
from streams.engine.publishing import Batch, finish
from streams.kafka import client
from streams.kafka.groups import committed
from streams.kafka.topics import topic
from streams.runtime.processes import end_with_parent, stop_all
from streams.services.agents.clock import CATCH_UP_SECONDS

BYTEWAX = user_cache_path("fallwatch") / "bytewax"
WARM_UP = 100
FALLWATCH = {role: [sys.executable, "-m", "streams", "run", "--role", role] for role in ("ingest", "score")}
TUTORIAL = {"peer": [sys.executable, "-m", "benchmarks.peers.tutorial_faust", "worker", "-l", "warn"]}


def bytewax_rate(tree, site, messages, expected):
    """Bytewax is installed apart, and comes last on the path, so that it changes none of Fallwatch's packages."""
    if not (BYTEWAX / "bytewax").is_dir():
        install = [Path(sys.executable).with_name("uv"), "pip", "install", "-q", "--python", sys.executable]
        subprocess.run([*install, "--target", BYTEWAX, "bytewax[kafka]==0.21.*"], check=True)
    flow = ROOT / "benchmarks" / "peers" / "bytewax_flow.py"
    program = f"import gc, runpy, sys; sys.path.append({str(BYTEWAX)!r}); gc.set_threshold{gc.get_threshold()}"

    def cpu_seconds(some):
        client.publish(own := fresh_topics(site), ((raw, "feed#") for raw in some))
        return own, cost_of(tree, "-c", f"{program}; runpy.run_path({str(flow)!r})", env=settings_of(own)).cpu_seconds

    (_, start_up), (own, whole) = cpu_seconds(messages[:WARM_UP]), cpu_seconds(messages)
    require_published(own, expected, scores if tree == ROOT else stay_of)
    return (len(messages) - WARM_UP) / (whole - start_up)


def engine_alone(site, messages):
    """The CPU seconds with no broker, and each record that is published with the index of the message behind it."""
    reader, engine, published = Reader(site), Engine(site, load_bundle(site.models.bundle)), []
    began = time.process_time()
    for start in range(0, len(messages), 1000):
        batch, causes = Batch(), []
        for n, raw in enumerate(messages[start : start + 1000], start):
            parsed = reader.read(raw)
            for index, entry in enumerate(entries_of(parsed, parsed.known_at)[0]):
                engine.apply(entry, (n, index), batch)
            causes += [n] * (len(batch.outputs) - len(causes))
        finish(batch, engine.bundle, engine.site)
        published += zip(causes, map(to_json, batch.outputs), strict=True)
    return time.process_time() - began, [(n, json.loads(line)) for n, line in published]


def fresh_topics(site):
    site = site.model_copy(deep=True)
    site.kafka.prefix = f"b{uuid.uuid4().hex[:8]}"
    client.ensure_topics(site)
    return site


def settings_of(site):
    """The environment that gives another process this site."""
    settings = {
        "KAFKA__BROKER": site.kafka.broker,
        "KAFKA__PREFIX": site.kafka.prefix,
        "MODELS__BUNDLE": site.models.bundle,
        "CODES": site.codes.model_dump_json(exclude_defaults=True),
        "MODELS__ALLOW_SIMULATED": 1,
    }
    env = {f"FALLWATCH_{name}": str(value) for name, value in settings.items() if value is not None}
    return os.environ | env | {"PYTHONPATH": str(ROOT)}


@contextmanager
def running(commands, site, folder):
    with (folder / "workers.log").open("ab") as log:
        options = {"env": settings_of(site), "cwd": folder, "stdout": log, "stderr": log, "preexec_fn": end_with_parent}
        processes = [subprocess.Popen(command, **options) for command in commands.values()]
    try:
        yield processes
    finally:
        stop_all(processes, 3)


def await_done(site, roles, processes, folder):
    """Until the workers have committed the end of every topic that they read, twice running."""
    quiet = 0
    with client.admin(site) as admin:
        while quiet < 2:
            time.sleep(0.5)
            if any(process.poll() is not None for process in processes):
                sys.exit("A worker stopped:\n" + (folder / "workers.log").read_text()[-3000:])
            read = [topic(site, name) for name in ("in", "events", *(["notes"] * ("notes" in roles)))]
            read += [
                name
                for name in admin.list_topics()
                if site.kafka.prefix in name and "repartition" in name and "changelog" not in name
            ]
            partitions = [TopicPartition(name, n) for name in read for n in range(site.kafka.partitions)]
            try:
                done = ChainMap(*(committed(admin, site, role, partitions) for role in roles))
            except BrokerResponseError:  # a new broker has no coordinator yet
                continue
            ends = admin.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.LATEST))
            quiet = quiet + 1 if all(done.get(tp, 0) >= end.offset for tp, end in ends.items()) else 0


def scores(risk):
    fields = ("cox", "relative_hazard"), ("boosted", "risk_24h"), ("severity", "index")
    return risk["patient"], risk["as_of"], risk["band"], *(risk[name][field] for name, field in fields)


def stay_of(risk):
    """Version 0.1.0 gives other scores, so it need only have scored every stay."""
    return risk["stay"]


def require_published(site, expected, essence):
    def in_beds(risks):
        return {essence(risk) for risk in risks if risk.get("status") == "admitted" and risk["cox"]}

    records = client.read_topic(site, "risk", from_start=True, to_end=True)
    wanted = in_beds(record for _, record in expected)
    if missing := wanted - in_beds(json.loads(record.value) for record in records):
        sys.exit(f"{len(missing):,} of the engine's {len(wanted):,} results were not published, such as {min(missing)}")


def messages_per_cpu_second(commands, site, messages, expected, folder):
    """On a backlog. What a run of a hundred messages costs, which is start-up, is taken off."""

    def cpu_seconds(some):
        own = fresh_topics(site)
        client.publish(own, ((raw, "feed#") for raw in some))
        with running(commands, own, folder) as processes:
            await_done(own, commands, processes, folder)
            time.sleep(CATCH_UP_SECONDS)  # after which the old messages' patients get their tick
            await_done(own, commands, processes, folder)
            return own, sum(sum(psutil.Process(process.pid).cpu_times()[:2]) for process in processes)

    (_, start_up), (own, whole) = cpu_seconds(messages[:WARM_UP]), cpu_seconds(messages)
    require_published(own, [(n, record) for n, record in expected if n < len(messages)], scores)
    return (len(messages) - WARM_UP) / (whole - start_up)
