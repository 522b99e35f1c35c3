"""How fast the gateway stores and acknowledges: python benchmarks/gateway.py [--broker HOST:PORT]

Each sender waits for its ACK before it sends the next message, as an integration engine does.
"""

import argparse
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psutil

from schemas.site import load_site
from streams.gateway.mllp_frames import Deframer, framed
from streams.kafka import client
from streams.kafka.broker import free_port, local_broker
from streams.kafka.topics import TOPICS, topic
from streams.processes import end_with_parent, stop_all

ADMISSION = (Path(__file__).parents[1] / "tests" / "cases" / "14a.hl7").read_bytes()
WARM_UP = 1000


def send(port: int, message: bytes, count: int) -> list[float]:
    """Each message's seconds until its ACK."""
    waits, deframer, frame = [], Deframer(), framed(message)
    with socket.create_connection(("127.0.0.1", port)) as connection:
        for _ in range(count):
            start = time.perf_counter()
            connection.sendall(frame)
            while not (acks := deframer.feed(chunk := connection.recv(4096))):
                assert chunk, "the gateway closed the connection"
            waits.append(time.perf_counter() - start)
            assert b"MSA|AA|" in acks[0].content
    return waits


def measure(port: int, message: bytes, count: int, connections: int = 1) -> int:
    start = time.perf_counter()
    with ThreadPoolExecutor(connections) as pool:
        waits = [wait for some in pool.map(lambda _: send(port, message, count), range(connections)) for wait in some]
    rate = len(waits) / (time.perf_counter() - start)
    print(
        f"{len(waits):>6,} x {len(message):>10,} bytes, {connections} at once: {rate:>7,.1f} a second; "
        f"ACK after {statistics.median(waits) * 1000:.1f} ms (median), "
        f"{sorted(waits)[len(waits) * 99 // 100] * 1000:.1f} ms (99th percentile)"
    )
    return len(waits)


def deframing() -> None:
    for size in (100_000, 1_000_000):
        stream, deframer, start = framed(b"A" * size), Deframer(), time.process_time()
        frames = [frame for n in range(len(stream)) for frame in deframer.feed(stream[n : n + 1])]
        print(f"{len(frames[0].content):,} bytes deframed a byte at a time: {time.process_time() - start:.2f} s of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--broker", help="by default, a local one is started")
    broker = parser.parse_args().broker
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if not broker:
            stack.enter_context(local_broker(broker_port := free_port(), folder / "broker"))
            broker = f"127.0.0.1:{broker_port}"
        file, port = folder / "site.toml", free_port()
        file.write_text(f'[kafka]\nbroker = "{broker}"\nprefix = "benchmark-{uuid.uuid4().hex[:8]}"\n')
        site = load_site(file)
        options = ["--role=gateway", f"--site={file}", f"--mllp-port={port}", f"--http-port={free_port()}"]
        command = [sys.executable, "-m", "streams", "run", *options]
        gateway = subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=end_with_parent)
        stack.callback(stop_all, [gateway])
        assert gateway.stderr and any(b'"ready"' in line for line in gateway.stderr), "the gateway did not start"

        sent = len(send(port, ADMISSION, WARM_UP))
        process = psutil.Process(gateway.pid)
        before = sum(process.cpu_times()[:2])
        sent += (count := measure(port, ADMISSION, 3000))
        print(f"The gateway's CPU time for each: {(sum(process.cpu_times()[:2]) - before) / count * 1000:.2f} ms")
        sent += measure(port, ADMISSION, 500, connections=8)
        for size in (500_000, 5_000_000):
            sent += measure(port, ADMISSION + b"OBX|1|ED|PDF||" + b"A" * size, 10)
        stored = sum(1 for _ in client.read_topic(site, "in", from_start=True, to_end=True))
        print(f"Acknowledged {sent:,}; in Kafka {stored:,}.")
        with client.admin(site) as admin:
            admin.delete_topics([topic(site, name) for name in TOPICS])
    deframing()


if __name__ == "__main__":
    main()
