"""Runs the real commands against a site's topics."""

import json
import os
import subprocess
import sys
import time
from contextlib import closing
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import orjson
from kafka import KafkaProducer
from kafka.admin import OffsetSpec

from streams.engine.packing import keep_furthest, peek_state, unpack_state
from streams.kafka import client, groups, layout
from streams.kafka.topics import SOURCES, partition_of, topic
from streams.runtime.processes import end_with_parent, stop_all
from tests.forking import Forked

COMMAND = [sys.executable, "-m", "streams"]


def launch(arguments, env, stdout, stderr, stdin=os.devnull, patch=""):
    """Start the command with these files as its streams.

    It is forked, unless a benchmark is measuring it. A patch then runs after the imports, so it must change a name in
    the module that uses it.
    """
    arguments, env = list(map(str, arguments)), os.environ | env
    if "PYTEST_VERSION" in env:
        return Forked(arguments, env, stdin, stdout, stderr, patch)
    with Path(stdin).open("rb") as given, stdout.open("ab") as out, stderr.open("ab") as errors:
        program = [sys.executable, "-c", f"{patch}\nfrom streams.cli import main; main()"] if patch else COMMAND
        command = [*program, *arguments]
        return subprocess.Popen(command, env=env, stdin=given, stdout=out, stderr=errors, preexec_fn=end_with_parent)


def fallwatch(*arguments, stdin=b"", env=None, check=True):
    with TemporaryDirectory() as folder:
        given, out, errors = (Path(folder, name) for name in ("stdin", "stdout", "stderr"))
        given.write_bytes(stdin)
        process = launch(arguments, env or {}, out, errors, given)
        try:
            done = subprocess.CompletedProcess(arguments, process.wait(), out.read_bytes(), errors.read_bytes())
        finally:
            process.kill()
    assert not check or done.returncode == 0, done.stderr.decode()
    return done


def json_lines(output):
    return [orjson.loads(line) for line in output.splitlines()]


def eventually(condition, seconds=90):
    """The condition's first true value.

    Asking takes CPU from what is awaited, so it asks less often in a long wait, and where the question is costly.
    """
    began, cpu = time.monotonic(), time.process_time()
    while not (result := condition()):
        waited, cost = time.monotonic() - began, time.process_time() - cpu
        assert waited < seconds, "it did not happen in time"
        time.sleep(min(0.1 + waited / 10 + 10 * cost, 1))
        cpu = time.process_time()
    return result


def is_waiting(packed, now):
    if until := peek_state(packed)[1]:
        return until.timestamp() <= now
    return (state := unpack_state(packed)).behind or (state.due and state.due.timestamp() <= now)


def write_outputs(site, records):
    """Puts risks, alerts and falls on their topics, in place of the score role."""
    names = {"risk": "risk", "alert": "alerts", "fall": "falls"}
    partitions = client.ensure_topics(site, list(names.values()))
    with closing(KafkaProducer(**client.settings(site))) as producer:
        for record in records:
            name, key = names[record["type"]], record["fall" if record["type"] == "fall" else "patient"]
            partition = partition_of(key, partitions[name])
            producer.send(topic(site, name), json.dumps(record).encode(), key=key.encode(), partition=partition)
        producer.flush()


class Services:
    def __init__(self, site, folder):
        self.site = site
        self.log = folder / f"{site.kafka.prefix}.log"
        self.env = {"FALLWATCH_KAFKA__BROKER": site.kafka.broker, "FALLWATCH_KAFKA__PREFIX": site.kafka.prefix}
        self.processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        stop_all(self.processes)
        if self.log.exists():
            print(self.log.read_text())

    def start(self, role, *options, patch=""):
        """`patch` is Python that the process runs first, to bring about a fault at an exact moment."""
        self.log.touch()
        self.processes.append(launch(["run", "--role", role, *options], self.env, self.log, self.log, patch=patch))
        return self.processes[-1]

    def logged(self, process, message):
        """The process's log lines with this message."""
        lines = (line for line in self.log.read_text().split("\n")[:-1] if f'"pid":{process.pid},' in line)
        return [line for line in map(json.loads, lines) if line["message"] == message]

    def get(self, process, path):
        """The status and the text from the process's monitoring port."""
        port = eventually(lambda: self.logged(process, "monitoring"))[0]["port"]
        try:
            with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}{path}", timeout=30) as response:
                return response.status, response.read().decode()
        except HTTPError as error:
            return error.code, error.read().decode()

    def ready(self, process):
        eventually(lambda: self.get(process, "/ready")[0] == 200)
        return process

    def metrics(self, process):
        lines = self.get(process, "/metrics")[1].splitlines()
        return {line.rpartition(" ")[0]: float(line.rpartition(" ")[2]) for line in lines if line[0] != "#"}

    def command(self, *arguments, **options):
        return fallwatch(*arguments, env=self.env, **options)

    def publish(self, *messages, key=None):
        """With no key the messages are spread over the partitions, and so lose their order."""
        client.publish(self.site, ((raw, f"{n if key is None else key}#{n}") for n, raw in enumerate(messages)))

    def read(self, name):
        return client.read_topic(self.site, name, from_start=True, to_end=True)

    def records(self, name):
        return [orjson.loads(record.value) for record in self.read(name) if record.value is not None]

    def packed_states(self):
        keep_furthest(saved := {}, self.read("state"))
        return saved

    def states(self):
        """Each key's saved state."""
        return {key: unpack_state(packed) for key, packed in self.packed_states().items()}

    def end_offsets(self, name):
        with client.admin(self.site) as admin:
            return sum(self._ends(admin, self._partitions(admin, [name])[name]).values())

    def lag(self, roles):
        """How many offsets each role has yet to commit. The ends are read last, so that 0 all round means done."""
        with client.admin(self.site) as admin:
            return self._lag(admin, roles)

    def _lag(self, admin, roles):
        partitions, done = self._partitions(admin, [SOURCES[role] for role in roles]), {}
        for role in roles:
            done |= groups.committed(admin, self.site, role, partitions[SOURCES[role]])
        ends = self._ends(admin, chain.from_iterable(partitions.values()))
        return {role: sum(ends[tp] - done.get(tp, 0) for tp in partitions[SOURCES[role]]) for role in roles}

    def _partitions(self, admin, names):
        counts = {name: shape.partitions for name, shape in layout.describe(admin, self.site, names).items()}
        if not all(counts.values()):
            counts = client.ensure_topics(self.site, names)
        return {name: groups.partitions_of(self.site, name, count) for name, count in counts.items()}

    def _ends(self, admin, partitions):
        found = admin.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.LATEST))
        return {partition: end.offset for partition, end in found.items()}

    def is_settled(self, roles=("ingest", "score")):
        """Whether all that was published is scored and saved, and the alerts that follow from it are decided."""
        with client.admin(self.site) as admin:  # one for every question, since opening it costs more than they do
            if any(self._lag(admin, roles).values()):
                return False
            partitions = self._partitions(admin, ["events"])["events"]
            now, events = time.time(), self._ends(admin, partitions)
            if any(is_waiting(packed, now) for packed in self.packed_states().values()):
                return False
            return not any(self._lag(admin, roles).values()) and events == self._ends(admin, partitions)

    def settle(self, roles=("ingest", "score"), seconds=120):
        eventually(lambda: self.is_settled(roles), seconds)
