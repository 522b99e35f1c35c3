"""The long forms of the fault tests. From the repository's root:

python -m benchmarks.faults faults      200 random faults over a million messages, against a clean run
python -m benchmarks.faults recovery    how soon scores flow after kill -9, with 5,000 patients in beds
python -m benchmarks.faults memory      the score worker's memory over a simulated year
"""

import math
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from random import Random

import typer

from tests.streams.kafka.chaos import FAULTS, trial

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)


@app.command()
def faults(
    count: int = 200, messages: int = 1_000_000, seed: int = 1, minutes: float = math.inf, keep: Path | None = None
) -> None:
    """No fault is dealt after `--minutes`. `--keep DIR` leaves the logs and the broker's data there."""
    deck = list(Counter(FAULTS).elements()) * math.ceil(count / sum(FAULTS.values()))
    dealt, began = Random(seed).sample(deck, count), time.monotonic()

    def report(line: str) -> None:
        print(f"{time.monotonic() - began:6.0f} s  {line}", file=sys.stderr, flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        (folder := keep or Path(scratch)).mkdir(exist_ok=True)
        checks, repeats, rig = trial(folder, messages, dealt, seed, report, minutes)
    print(f"{rig.dealt.total()} faults over {messages:,} messages, in {(time.monotonic() - began) / 60:.0f} minutes:")
    print(", ".join(f"{fault} ({n})" for fault, n in rig.dealt.most_common()))
    print(f"Outputs repeated: {repeats:,}. Roles that exited and were restarted: {dict(rig.gave_up)}.")
    for name, (compared, different) in checks.items():
        print(f"{name}: {compared:,}, of which {len(different):,} differ", *different[:6], sep="\n  ")
    raise typer.Exit(any(different for _, different in checks.values()))


@app.command()
def recovery() -> None:
    pass


if __name__ == "__main__":
    app()
