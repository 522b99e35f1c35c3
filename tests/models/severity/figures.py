"""Prints the figures in docs/models.md: python -m tests.models.severity.figures [--noise]"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from models.document.sections import Table
from models.severity.fitting import fit_severity
from models.severity.report import severity_section
from models.simulation.history import write_history
from schemas.settings.site import Site
from streams.offline.training.history import replay_history


def main(noise):
    with TemporaryDirectory() as folder:
        write_history(
            Path(folder), 8000 if noise else 17_000, 1, reported_share=1, fall_rate=40 if noise else 12, noise=noise
        )
        falls = sorted(replay_history([Path(folder)], Site()).falls, key=lambda fall: fall.inputs.now)[:5000]
    with threadpool_limits(1):
        started = time.process_time()
        index, held_out = fit_severity(falls, 1)
        print(f"Fitted and cross-validated in {time.process_time() - started:.1f} s of CPU")
        for block in severity_section(index, falls, Site(), 1, held_out).blocks:
            if isinstance(block, Table):
                print(block.title, *(" | ".join(row) for row in block.rows), sep="\n")
            elif isinstance(block, str):
                print(block)
    beds = [fall.inputs for fall in falls[:250]]
    for label, repeats in (("new to it", 1), ("already scored", 400)):
        started = time.process_time()
        for inputs in beds * repeats:
            index.score(inputs)
        print(f"A patient {label}: {(time.process_time() - started) / len(beds) / repeats * 1e6:.1f} microseconds")


if __name__ == "__main__":
    main("--noise" in sys.argv)
