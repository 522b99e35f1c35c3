"""How long a new fall takes to raise its alert behind other notes, on a real broker with the three workers.

    python -m benchmarks.note_backlog ../shared/data/notes/real.jsonl

The time runs from publishing the new note, straight after the others, to reading its alert.
"""

import argparse
import os
import random
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import orjson
from kafka import KafkaConsumer, TopicPartition

from benchmarks.throughput import await_done, fresh_topics, running
from models.notes import sentences
from models.notes.measure import public_rows
from models.notes.training import passages
from models.notes.training.passages import Passage
from schemas.settings.site import Site
from streams.admin.broker import free_port, local_broker
from streams.kafka import client
from streams.kafka.topics import SOURCES, topic
from tests.messages import Patient

ROLES = {role: [sys.executable, "-m", "streams", "run", "--role", role] for role in SOURCES}
TARGET_SECONDS = 5
DENSE_CHARS = 300_000


def escaped(text: str) -> str:
    return " ".join(text.translate(dict.fromkeys(map(ord, "|^~\\&"), " ")).split())


def old_notes(texts: Sequence[str], count: int) -> list[bytes]:
    """Each sentence ends in its note's number, so that the cache does not answer for it."""
    start, chance = datetime.now(UTC) - timedelta(days=20), random.Random(0)
    patients = [Patient(mrn=f"9{n}", start=start) for n in range(250)]
    messages = [patient.admit() for patient in patients]
    for n in range(count):
        text = chance.choice(texts)
        marked = " ".join(f"{text[start:end].rstrip('.')} ({n})." for start, end in sentences.split(text))
        messages.append(patients[n % len(patients)].note(escaped(marked), 1 + n // len(patients), f"D{n}"))
    return messages


def dense_note(corpus: Sequence[Passage]) -> list[bytes]:
    lines = [line for passage in corpus if passage.kind != "none" for line in passage.sentences]
    text = " ".join(line for line in dict.fromkeys(lines) if "fall" in line or "fell" in line or "floor" in line)
    patient = Patient(mrn="8", start=datetime.now(UTC) - timedelta(hours=2))
    return [patient.admit(), patient.note(escaped(text * 4)[:DENSE_CHARS], 2)]


def seconds_to_alert(site: Site, ahead: list[bytes], number: int) -> float:
    patient = Patient(mrn=f"7{number}", start=datetime.now(UTC) - timedelta(hours=2))
    note = patient.note(f"Heard a crash in room {number} and found the patient on the floor beside the bed.", 2)
    with closing(KafkaConsumer(**client.settings(site))) as alerts:
        alerts.assign([TopicPartition(topic(site, "alerts"), n) for n in range(site.kafka.partitions)])
        alerts.seek_to_beginning()
        client.publish(site, ((raw, "feed#") for raw in [patient.admit(), *ahead]))
        began = time.perf_counter()
        client.publish(site, [(note, "feed#")])
        while time.perf_counter() - began < 600:
            read = [orjson.loads(record.value) for some in alerts.poll(50).values() for record in some]
            if any((alert["patient"], alert["kind"]) == (patient.key, "suspected_fall") for alert in read):
                return time.perf_counter() - began
    sys.exit("No alert came.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("notes", type=Path, help="JSON Lines; the rows whose form is whole_note are used")
    parser.add_argument("--old", type=int, default=5000)
    parser.add_argument("--drain", action="store_true", help="also wait until every note has been read")
    options = parser.parse_args()
    cases = {
        f"one note of {DENSE_CHARS // 1000} kB, dense with falls": dense_note(passages.load("train")),
        f"one note of {DENSE_CHARS // 1000} kB, dense with answers about falls": dense_note(passages.load_notes()),
        f"{options.old:,} old notes": old_notes(
            [row.text for row in public_rows(options.notes, whole_notes=True)], options.old
        ),
    }
    port = free_port()
    with tempfile.TemporaryDirectory() as name, local_broker(port, folder := Path(name)):
        for case, ahead in cases.items():
            site = fresh_topics(Site(kafka={"broker": f"127.0.0.1:{port}"}))
            with running(ROLES, site, folder) as processes:
                seconds_to_alert(site, [], 0)  # The workers start.
                idle, began = seconds_to_alert(site, [], 1), time.perf_counter()
                first, again = seconds_to_alert(site, ahead, 2), seconds_to_alert(site, [], 3)
                verdict = "met" if max(first, again) < TARGET_SECONDS else "MISSED"
                print(f"Behind {case}: {first:.1f} s, and {again:.1f} s for the next: {verdict}")
                print(f"  behind nothing: {idle:.1f} s; load {os.getloadavg()[0]:.1f}", flush=True)
                if options.drain:
                    await_done(site, ROLES, processes, folder)
                    print(f"  all read and committed after {time.perf_counter() - began:.0f} s", flush=True)


if __name__ == "__main__":
    main()
