"""Times `fallwatch train` on a large warehouse: python -m benchmarks.warehouse --admissions 100000 --rows 100000000

The warehouse is made cheaply. A few thousand simulated admissions are repeated under new identifiers, and filled up to
the number of rows with random results under 200 made-up codes, which are drawn afresh for each copy. It has a
hospital's size and mix of rows, but each patient is in it many times, so the figures in its report mean nothing.
"""

import argparse
import math
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from threading import Thread

import duckdb
import psutil

from models.simulation import write_history
from models.simulation.tables import COLUMNS

FILLER_CODES = 200
RENAMED = ("patient", "stay")
TYPES = {"TIMESTAMP": ("_at",), "BOOLEAN": ("died", "as_needed", "from_home", "assisted"), "DOUBLE": ("amount",)}
# The first codes are far the commonest, and each result is known within the hour.
FILLER = f"""
    SELECT patient, authority, stay, happened_at, happened_at + to_minutes((chance % 60)::INT) AS known_at,
        'X' || item AS code, 'Made-up result ' || item AS label, 'L' AS system,
        ((chance >> 20) % 1000 / 10)::VARCHAR AS value, 'U/L' AS unit
    FROM (
        SELECT *, hash(stay, nth) AS chance, floor({FILLER_CODES} * ((chance >> 40) % 1000 / 1000) ** 3)::INT AS item,
            admitted_at + to_minutes((nth * minutes / results)::BIGINT) AS happened_at
        FROM (SELECT *, unnest(range(results)) AS nth FROM filled_copy)
    )
"""


def make_warehouse(folder, admissions, rows, simulated, suffix):
    """Return how many admissions and rows it has."""
    copies = math.ceil(admissions / simulated)
    summary = write_history(
        folder / "simulated", admissions // copies, 1, format="tables", realistic=True, unmapped=True
    )
    (folder / "site.toml").write_text(summary.site.read_text())
    database = duckdb.connect()
    database.execute("SET enable_progress_bar = false")
    for file in summary.files:
        names = COLUMNS[file.stem].split()
        types = {name: next((kind for kind, ends in TYPES.items() if name.endswith(ends)), "VARCHAR") for name in names}
        database.execute(f"CREATE TABLE {file.stem} AS FROM read_csv('{file}', columns = {types}, header = true)")
    database.execute(
        f"""CREATE TABLE filled AS SELECT *, epoch(discharged_at - admitted_at) / 60 AS minutes,
        ceil({max(rows / copies - summary.messages, 0)} * minutes / sum(minutes) OVER ())::INT AS results FROM stays"""
    )
    written, unfinished = 0, folder / "unfinished"
    for copy in range(copies):
        database.execute(f"CREATE OR REPLACE TABLE filled_copy AS {renamed('filled', RENAMED, copy)}")
        for name, columns in COLUMNS.items():
            query = renamed(name, columns.split(), copy)
            if name == "observations":
                query += f" UNION ALL BY NAME {FILLER}"
            (unfinished / name).mkdir(parents=True, exist_ok=True)
            part = unfinished / name / f"part-{copy}.{suffix}"
            written += database.execute(f"COPY ({query}) TO '{part}'").fetchone()[0]
    unfinished.rename(folder / "warehouse")
    return summary.admissions * copies, written


def renamed(table, columns, copy):
    names = ", ".join(f"{one} || '-{copy}' AS {one}" for one in RENAMED if one in columns)
    return f"SELECT * REPLACE ({names}) FROM {table}"


def time_training(folder, out):
    """Show the command's lines with their times. Return its seconds, CPU seconds, peak GB and longest silence."""
    command = [sys.executable, "-m", "streams", "train", "warehouse", "--site", "site.toml", "--out", out]
    began, used, peak = time.perf_counter(), {}, 0
    process, heard = psutil.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True), [0.0]

    def listen():
        for line in process.stderr:
            heard.append(time.perf_counter() - began)
            print(
                f"{heard[-1]:5.0f} s {sum(used.values()):5.0f} CPU s {peak / 1e9:4.1f} GB  {line[:90].rstrip()}",
                flush=True,
            )

    (listener := Thread(target=listen)).start()
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = process, *process.children(recursive=True)
            peak = max(peak, sum(one.memory_info().rss for one in family))
            used |= {one.pid: sum(one.cpu_times()[:2]) for one in family}
        time.sleep(0.2)
    listener.join()
    if process.returncode:
        sys.exit("fallwatch train failed.")
    cpu = sum(used.values())
    return time.perf_counter() - began, cpu, peak / 1e9, max(later - earlier for earlier, later in pairwise(heard))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--admissions", type=int, default=100_000)
    parser.add_argument("--rows", type=int, help="1,000 for each admission by default")
    parser.add_argument("--simulated", type=int, default=5000, help="the most admissions that are not copies")
    parser.add_argument("--format", choices=("parquet", "csv"), default="parquet")
    parser.add_argument("--keep", type=Path, help="a folder to keep the warehouse in, or to find it in")
    parser.add_argument("--make-only", action="store_true", help="make the warehouse in --keep, and do not train")
    given = parser.parse_args()
    if given.make_only and not given.keep:
        parser.error("--make-only needs --keep")
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.keep or Path(scratch)
        if not (folder / "warehouse").exists():
            rows = given.rows or 1000 * given.admissions
            admissions, rows = make_warehouse(folder, given.admissions, rows, given.simulated, given.format)
            print(f"{admissions:,} admissions and {rows:,} rows, as {given.format}", flush=True)
        if given.make_only:
            return
        seconds, cpu, peak, silence = time_training(folder, str(Path(scratch) / "bundle"))
    print(f"{seconds:.0f} s, {cpu:.0f} CPU seconds, {peak:.1f} GB at most, silent for {silence:.0f} s at most")


if __name__ == "__main__":
    main()
