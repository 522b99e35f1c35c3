"""Shows how far a long command has got."""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from models.progress import Progress
from streams.cli.options import say

SECONDS_BETWEEN_LINES = 8.0


@contextmanager
def watched() -> Iterator[Progress]:
    """Show a bar on a terminal, and lines in a log. Each has a clock of its own, so a busy step is never silent."""
    from rich.console import Console

    # By default SIGTERM would leave the workers running, and patients' facts in the scratch folder.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with _bar() if Console(stderr=True).is_terminal else _lines() as show:
            yield show
    finally:
        signal.signal(signal.SIGTERM, before)


def _in_words(step: str, done: int, total: int | None) -> str:
    return step + (f": {done:,}" + (f" of {total:,}" if total else "") if done else "")


@contextmanager
def _bar() -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    text = progress.TextColumn("{task.description}", markup=False)
    columns = text, progress.BarColumn(), progress.TimeElapsedColumn()
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=None)

        def show(step: str, done: int, total: int | None) -> None:
            bar.update(task, description=_in_words(step, done, total), completed=done * 0.999, total=total)

        yield show


@contextmanager
def _lines() -> Iterator[Progress]:
    """Write a line as each step begins, and every few seconds another with how far it has got."""
    latest: tuple[str, int, int | None] = "Starting", 0, None
    began, is_over = time.monotonic(), Event()

    def show(step: str, done: int, total: int | None) -> None:
        nonlocal latest
        is_new, latest = step != latest[0], (step, done, total)
        if is_new:
            say(_in_words(*latest))

    def repeat() -> None:
        while not is_over.wait(SECONDS_BETWEEN_LINES):
            say(f"{_in_words(*latest)} ({time.monotonic() - began:,.0f} s so far)")

    (clock := Thread(target=repeat, daemon=True)).start()
    try:
        yield show
    finally:
        is_over.set()
        clock.join()
