"""Each command's wall time and peak memory, start-up included, on a small and a large simulated history."""

import csv
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random

import orjson
import psutil

from benchmarks.release import ROOT
from benchmarks.throughput import FALLWATCH, await_done, fresh_topics, running, settings_of
from schemas.records.events import Note
from streams.admin.broker import free_port
from streams.feeds.files import received_in_order
from streams.kafka import client
from streams.kafka.faust_app import SESSION_SECONDS

SIZES = {"small": 20, "large": 6000}
"""Admissions, and rows of the points table."""
VALUE_SETS = ROOT.parent / "shared" / "data" / "cms1017" / "value-sets.json"
ON_FILES = {
    "--help": "--help",
    "schema": "schema risk",
    "simulate --tidy": "simulate --tidy --admissions {size} --seed {seed} --out history",
    "simulate, as CSV": "simulate --format tables --admissions {half} --seed {seed} --out tables",
    "profile": "profile history/messages",
    "score": "score history/messages --models {models}",
    "score, on CSV": "score tables/tables --site tables/site.toml --no-notes",
    "explain": "explain {patient} history/messages --no-notes",
    "returns": "returns history/messages --no-notes --out returns.xlsx",
    "notes": "notes notes.jsonl",
    "points": "points table.csv --outcome fell --out points",
    "publish": "publish history/messages",
}
if VALUE_SETS.exists():
    ON_FILES["cms1017"] = f"cms1017 history/messages/feed.ndjson --year 2025 --value-sets {VALUE_SETS}"
FITTING = (
    "train history/messages --out bundle",
    "evaluate history/messages --models {models}",
    "export history/messages --models {models} --out export",
    "retrain history/messages --from {models} --out retrained",
)
"""A small history has too few falls for these."""
ON_TOPICS = (
    "tail risk --from-start --idle 0.2",
    "explain {patient} --no-notes",
    "dead-letters",
    "status",
    "acknowledge",
    "accept-settings",
    "redeliver",
    "erase {other}",
)
REPAIRS = ("unmerge {patient}", "rebuild")
MERGE = "MSH|^~\\&|ADT|{0}|||20300101||ADT^A40|1|P|2.5.1\rPID|1||survivor^^^{0}^MR\rMRG|{1}^^^{0}^MR"
CREDENTIALS = (
    "req -x509 -newkey rsa:3072 -nodes -keyout key.pem -out cert.pem -subj /CN=c -addext subjectAltName=IP:127.0.0.1",
    "rand -hex -out token 32",
)


def timed(line, site, folder):
    """Seconds, and the most megabytes that its processes held together."""
    began, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as log:
        command = [sys.executable, "-m", "streams", *line.split()]
        process = psutil.Popen(command, cwd=folder, env=settings_of(site), stdout=subprocess.DEVNULL, stderr=log)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
            time.sleep(0.05)
        if process.returncode and line != "status":  # which finds a feed of old messages unhealthy
            log.seek(0)
            sys.exit(f"fallwatch {line} failed:\n" + log.read().decode()[-2000:])
    return time.perf_counter() - began, peak / 2**20


def timed_federation(site, folder, size, seed):
    """A coordinator and two hospitals side by side: the seconds until all are done, and their peaks added up."""
    timed(f"simulate --tidy --admissions {size} --seed {seed + 1} --out other", site, folder)
    for line in CREDENTIALS:
        subprocess.run(["openssl", *line.split()], cwd=folder, check=True, capture_output=True)
    address = f"127.0.0.1:{free_port()}"
    lines = [f"serve --hospitals 2 --listen {address} --certificate cert.pem --key key.pem"]
    for name in ("history", "other"):
        lines.append(f"join {name}/messages --name {name} --coordinator {address} --ca cert.pem --out {name}/chosen")
    with ThreadPoolExecutor(len(lines)) as pool:
        taken = list(pool.map(lambda line: timed(f"federate {line} --token-file token", site, folder), lines))
    return max(seconds for seconds, _ in taken), sum(megabytes for _, megabytes in taken)


def write_inputs(site, folder, size, seed):
    """Return two patients of the history."""
    timed(f"simulate --tidy --admissions {size} --seed {seed} --out history", site, folder)
    patients = []
    with (folder / "notes.jsonl").open("wb") as notes:
        for message in received_in_order([folder / "history" / "messages"], site, print):
            for fact in message.parsed.facts:
                if message.raw.startswith(b"MSH"):
                    patients.append(fact.patient)
                if isinstance(fact, Note):
                    notes.write(orjson.dumps({"id": fact.id, "text": fact.text}) + b"\n")
    chance = Random(seed)
    with (folder / "table.csv").open("w", newline="") as table:
        rows = [[round(chance.gauss(0, 1), 2) for _ in range(12)] for _ in range(max(size, 200))]
        csv.writer(table).writerow(["fell", *(f"test_{n}" for n in range(12))])
        csv.writer(table).writerows([int(row[0] + row[1] + chance.gauss(0, 2) > 1), *row] for row in rows)
    return patients[-1], next(patient for patient in patients if patient != patients[-1])


def command_times(site, seed, scratch):
    """Yield the size, the name, the seconds and the megabytes of each command."""
    for name, size in SIZES.items():
        own, folder = fresh_topics(site), scratch / name
        folder.mkdir()
        words = {"size": size, "half": size // 2, "seed": seed, "models": site.models.bundle}
        words["patient"], words["other"] = write_inputs(own, folder, size, seed)
        for command, line in ON_FILES.items():
            yield name, command, *timed(line.format(**words), own, folder)
        if name == "large":
            for line in FITTING:
                yield name, line.split()[0], *timed(line.format(**words), own, folder)
            yield name, "federate", *timed_federation(own, folder, size, seed)
        client.publish(own, [(MERGE.format(*words["patient"].split("|")).encode(), "merge")])
        with running(FALLWATCH, own, folder) as processes:
            await_done(own, FALLWATCH, processes, folder)
            for line in ON_TOPICS:
                yield name, f"{line.split()[0]}, on Kafka", *timed(line.format(**words), own, folder)
        time.sleep(SESSION_SECONDS + 1)  # until Kafka has seen the workers go
        for line in REPAIRS:
            yield name, line.split()[0], *timed(line.format(**words), own, folder)
