"""Version 0.1.0, taken from the repository's history, as a baseline."""

import os
import resource
import subprocess
import sys
import tarfile
import time
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
COMMIT = "cc43a55"


class Cost(NamedTuple):
    cpu_seconds: float
    seconds: float


def unpack_release(folder):
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
    cost_of(folder, "-m", "compileall", "schemas", "models", "streams")
    return folder


def cost_of(tree, *arguments, env=None):
    """Run Python with the Fallwatch in that folder, and count the CPU of its child processes too."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=tree,
        env=(env or os.environ) | {"PYTHONPATH": str(tree)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    if done.returncode:
        sys.exit(done.stderr.decode()[-3000:])
    return Cost(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2]), time.perf_counter() - began)
