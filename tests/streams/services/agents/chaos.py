"""Every role on a broker of its own, fed a simulated hospital while faults are dealt to them."""

import json
import math
import signal
import socket
import subprocess
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from multiprocessing import get_context
from random import Random

from kafka import KafkaProducer

from schemas.settings.site import Site
from streams.admin.broker import free_port, local_broker
from streams.kafka import client
from streams.kafka.control import Redelivery, announce
from streams.kafka.topics import SOURCES, topic
from streams.runtime.processes import stop_all
from streams.services.board.follower import FOLLOWED
from streams.services.gateway.mllp_frames import Deframer, framed
from streams.services.roles import roles_of
from tests.messages import Patient
from tests.services import Services, eventually
from tests.streams.services.agents.failing_receivers import FailingReceivers
from tests.streams.services.agents.outcomes import KEEP_DAYS, board_offsets, clean_outcome, compare, hospital_feed

PATIENCE_SECONDS = 900
DELIVERY_SECONDS = 90
MLLP_SHARE = 50
"""One HL7 message in this many goes through the gateway, and the rest straight to the input topic."""
SLICES = 8


class Rig(Services):
    def __init__(self, folder, seed):
        self.port, self.mllp_port = free_port(), free_port()
        super().__init__(Site(kafka={"broker": f"127.0.0.1:{self.port}"}, keep_days=KEEP_DAYS), folder)
        self.folder, self.random = folder, Random(seed)
        self.env |= {"FALLWATCH_KEEP_DAYS": str(KEEP_DAYS), "FALLWATCH_BOARD__DATA": str(folder / "board")}
        self.receivers = FailingReceivers()
        self.env["FALLWATCH_DELIVER"] = json.dumps(self.receivers.settings)
        self.options = [f"--mllp-port={self.mllp_port}", f"--http-port={free_port()}", f"--board-port={free_port()}"]
        self.workers, self.acknowledged, self.poison = {}, [], set()
        self.dealt = Counter()
        self.gave_up = Counter()
        """The roles that exited by themselves, and were restarted as a supervisor would."""
        self._broker, self._closed = ExitStack(), False

    def __enter__(self):
        self.start_broker()
        client.ensure_topics(self.site)
        self.workers = {role.value: self.start(role, *self.options) for role in roles_of(self.site)}
        self.until_ready("deliver")  # a receiver is sent nothing from before it was first served
        return self

    def __exit__(self, *_):
        stop_all(self.processes)
        self._broker.close()
        self.receivers.close()

    def start_broker(self):
        self.broker = self._broker.enter_context(local_broker(self.port, self.folder / "kafka"))

    def until(self, condition):
        def tended():
            for role, process in self.workers.items():
                if process.poll() is not None:
                    self.gave_up[role] += 1
                    self.workers[role] = self.start(role, *self.options)
            with suppress(client.BrokerError, OSError):
                return condition()

        eventually(tended, PATIENCE_SECONDS)

    def until_ready(self, role):
        self.until(lambda: self.logged(self.workers[role], "monitoring") and self.is_ready(self.workers[role]))

    def is_ready(self, process):
        return self.get(process, "/ready")[0] == 200

    def pause(self, seconds):
        time.sleep(self.random.uniform(0, seconds))

    def run(self, messages, faults, report, minutes):
        """Each fault strikes while a share of the messages is going in. After `minutes` the rest go in with none."""
        size, deadline = math.ceil(len(messages) / len(faults)), time.monotonic() + minutes * 60
        with ThreadPoolExecutor(2) as threads:
            try:
                for n, (fault, target) in enumerate(faults):
                    if time.monotonic() > deadline:
                        self._deal(threads, messages[n * size :], lambda *_: None, "")
                        break
                    if target in self.workers and (n < len(self.workers) or self.random.random() < 0.85):
                        self.until_ready(target)  # the rest strike during start-up or recovery
                    self._deal(threads, messages[n * size : (n + 1) * size], fault, target)
                    self.dealt[f"{fault.__name__} {target}".strip()] += 1
                    report(f"{n + 1}/{len(faults)} {fault.__name__} {target}")
            finally:
                self._closed = True
        self.until(lambda: self.is_settled(SOURCES))

    def _deal(self, threads, messages, fault, target):
        by_mllp = {raw for raw in messages[::MLLP_SHARE] if raw.startswith(b"MSH")}
        sending = [
            threads.submit(self._send_mllp, sorted(by_mllp)),
            threads.submit(self._produce, [raw for raw in messages if raw not in by_mllp]),
        ]
        self.pause(1)
        fault(self, target)
        self.until(lambda: all(one.done() for one in sending))
        for one in sending:
            one.result()

    def _produce(self, messages):
        """Several keys, so that one patient's messages overtake each other."""

        def paced():
            for n, raw in enumerate(messages):
                if n % (len(messages) // SLICES + 1) == 0:
                    time.sleep(1 / SLICES)
                yield raw, f"{n // 100}#"

        while not self._closed:
            with suppress(client.BrokerError):
                client.publish(self.site, paced())
                return

    def _send_mllp(self, waiting):
        """As an integration engine does: one at a time, and again after any failure."""
        gap = 1.5 / (len(waiting) + 1)
        while waiting and not self._closed:
            time.sleep(0.1)
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.mllp_port), timeout=30) as connection:
                while waiting and _is_acknowledged(connection, waiting[-1]):
                    self.acknowledged.append(waiting.pop())
                    time.sleep(gap)


def _is_acknowledged(connection, message):
    connection.sendall(framed(message))
    deframer = Deframer()
    while chunk := connection.recv(4096):
        if acks := deframer.feed(chunk):
            return b"MSA|AA|" in acks[0].content
    return False


def kill(rig, role):
    rig.workers[role].kill()
    rig.workers[role].wait()
    rig.workers[role] = rig.start(role, *rig.options)


def join_and_leave(rig, role):
    first, rig.workers[role] = rig.workers[role], rig.start(role)
    rig.until_ready(role)
    rig.pause(1)
    if first.poll() is None and rig.random.random() < 0.5:
        first, rig.workers[role] = rig.workers[role], first
    stop_all([first])


def freeze(rig, role):
    """Until a successor has its partitions, and so past its session's timeout."""
    frozen, rig.workers[role] = rig.workers[role], rig.start(role)
    frozen.send_signal(signal.SIGSTOP)
    rig.until_ready(role)
    rig.pause(2)
    frozen.send_signal(signal.SIGCONT)
    with suppress(subprocess.TimeoutExpired):
        frozen.wait(3)
    stop_all([frozen])


def kill_broker(rig, seconds_down):
    rig.broker.kill()
    rig.broker.wait()
    time.sleep(seconds_down)
    rig.start_broker()


def fail_receivers(rig, how):
    rig.receivers.fail(how)


def poison(rig, _):
    junk = [b"\xff" + rig.random.randbytes(200), b'{"resourceType": [' * rig.random.randint(1, 5000)]
    rig.until(lambda: rig.publish(*junk) or True)
    rig.poison.update(junk)


def abort_transaction(rig, _):
    """Of a patient who is in no clean run."""

    def aborted():
        with (
            client.explained(rig.site),
            closing(KafkaProducer(**client.settings(rig.site), transactional_id="upstream")) as producer,
        ):
            producer.init_transactions()
            producer.begin_transaction()
            for n in range(rig.site.kafka.partitions):
                producer.send(topic(rig.site, "in"), Patient(mrn="ABORTED").admit(), partition=n).get()
            producer.abort_transaction()
        return True

    rig.until(aborted)


FAULTS = {
    (kill, "score"): 40,
    (kill, "ingest"): 26,
    (kill, "gateway"): 12,
    (kill, "board"): 6,
    (kill, "deliver"): 14,
    (kill, "notes"): 4,
    (poison, ""): 10,
    (abort_transaction, ""): 10,
    (fail_receivers, "down"): 8,
    (fail_receivers, "slow"): 6,
    (fail_receivers, "one patient"): 10,
    (join_and_leave, "score"): 16,
    (join_and_leave, "ingest"): 8,
    (freeze, "score"): 16,
    (freeze, "ingest"): 6,
    (kill_broker, 0): 6,
    (kill_broker, 60): 2,
}
"""Each fault with its target, and how many of 200 it makes up."""


def trial(folder, messages, faults, seed, report=print, minutes=math.inf, extra=(), rig_type=Rig):
    """Returns what `compare` does, and the rig."""
    with ProcessPoolExecutor(1, get_context("spawn")) as aside, rig_type(folder, seed) as rig:
        clean = aside.submit(clean_outcome, messages, seed, extra)
        rig.run([*hospital_feed(messages, seed), *extra], faults, report, minutes)
        stop_all([rig.workers.pop(role) for role in SOURCES])
        rig.until(lambda: board_offsets(rig) == sum(map(rig.end_offsets, FOLLOWED)))
        checks, repeats = compare(rig, clean.result())
        return checks | _deliveries(rig), repeats, rig


def _deliveries(rig):
    """Mend the receivers, ask for what was set aside, and give `deliver` time to finish."""
    rig.receivers.recover()
    alerts, risks, deadline = rig.records("alerts"), rig.records("risk"), time.monotonic() + DELIVERY_SECONDS
    while True:
        announce(rig.site, Redelivery(datetime.now(UTC)))
        rig.until_ready("deliver")
        checks = rig.receivers.differences(alerts, risks, rig.records("dead-letters"))
        if time.monotonic() > deadline or not any(different for _, different in checks.values()):
            return checks
        time.sleep(1)
