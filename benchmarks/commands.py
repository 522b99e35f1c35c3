"""Each command's wall time and peak memory, start-up included, on a small and a large simulated history."""

import csv
import subprocess
import sys
import time
from contextlib import suppress
from random import Random

import orjson
import psutil

from benchmarks.throughput import FALLWATCH, await_done, fresh_topics, running, settings_of
from schemas.events import Note
from streams.files import received_in_order

SIZES = {"small": 20, "large": 10_000}
"""Admissions, and rows of the points table."""
FEWEST_TO_FIT = 6000
ON_FILES = (
    "--help",
    "schema risk",
    "simulate --admissions {size} --seed {seed} --out history",
    "profile history/messages",
    "score history/messages --models {models}",
    "explain {patient} history/messages --no-notes",
    "notes notes.jsonl",
    "points table.csv --outcome fell --out points",
    "train fitted/messages --out bundle",
    "evaluate fitted/messages --models bundle",
    "retrain fitted/messages --from {models} --out retrained",
    "publish history/messages",
)
ON_TOPICS = ("tail risk --from-start --idle 0.2", "explain {patient} --no-notes", "dead-letters", "status")


def timed(line, site, folder):
    """Seconds, and the most megabytes that its processes held together."""
    began, peak = time.perf_counter(), 0
    with (folder / "command.log").open("wb") as log:
        command = [sys.executable, "-m", "streams", *line.split()]
        process = psutil.Popen(command, cwd=folder, env=settings_of(site), stdout=subprocess.DEVNULL, stderr=log)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
            time.sleep(0.05)
    if process.returncode and line != "status":  # which finds a feed of old messages unhealthy
        sys.exit(f"fallwatch {line} failed:\n" + (folder / "command.log").read_text()[-2000:])
    return time.perf_counter() - began, peak / 2**20


def write_inputs(site, folder, size, seed):
    """Returns a patient of the history."""
    timed(f"simulate --admissions {size} --seed {seed} --out history", site, folder)
    timed(f"simulate --admissions {max(size, FEWEST_TO_FIT)} --seed {seed} --out fitted", site, folder)
    patient = ""
    with (folder / "notes.jsonl").open("wb") as notes:
        for message in received_in_order([folder / "history" / "messages"], site, print):
            for fact in message.parsed.facts:
                patient = fact.patient if message.raw.startswith(b"MSH") else patient
                if isinstance(fact, Note):
                    notes.write(orjson.dumps({"id": fact.id, "text": fact.text}) + b"\n")
    chance = Random(seed)
    with (folder / "table.csv").open("w", newline="") as table:
        rows = [[round(chance.gauss(0, 1), 2) for _ in range(12)] for _ in range(max(size, 200))]
        csv.writer(table).writerow(["fell", *(f"test_{n}" for n in range(12))])
        csv.writer(table).writerows([int(row[0] + row[1] + chance.gauss(0, 2) > 1), *row] for row in rows)
    return patient


def command_times(site, seed, scratch):
    """Each command's name, and its seconds and megabytes at each size."""
    times = {}
    for name, size in SIZES.items():
        own, folder = fresh_topics(site), scratch / name
        folder.mkdir()
        words = {"size": size, "seed": seed, "models": site.models.bundle}
        words["patient"] = write_inputs(own, folder, size, seed)
        for line in ON_FILES:
            times.setdefault(line.split()[0], []).append(timed(line.format(**words), own, folder))
        with running(FALLWATCH, own, folder) as processes:
            await_done(own, FALLWATCH, processes, folder)
            for line in ON_TOPICS:
                times.setdefault(f"{line.split()[0]}, on Kafka", []).append(timed(line.format(**words), own, folder))
    return times
