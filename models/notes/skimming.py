"""Cuts notes into sentences and fields, and screens them. One core cannot keep a GPU busy, so several can share."""

import os
import threading
import time
from array import array
from collections.abc import Sequence
from concurrent.futures import Executor
from functools import cache
from itertools import accumulate, chain, pairwise, repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from models.notes import sentences
from models.notes.forms import Part, parts_of
from models.notes.forms.cues import CUE, unsettled
from models.notes.screen import Screen

_WORTH_SHARING_CHARS = 50_000
_MAX_PROCESSES = 12
_IDLE_SECONDS = 600


class Skim(NamedTuple):
    """A skim is what is sent back about one text. Thousands of tuples would take longer to unpickle than to find."""

    edges: "array[int]"
    """These are each part's start and end, in turn."""
    fields: dict[int, str]
    """This holds the plain words of each part that is in a form."""
    passed: dict[int, float]
    """This holds the screen's logit for each part that it passes."""
    cued: list[int]
    """These are the fields that speak of a fall, other than by a plain No or as a matter of routine."""

    def span(self, at: int) -> sentences.Span:
        return self.edges[2 * at], self.edges[2 * at + 1]

    def part(self, at: int) -> Part:
        return Part(*self.span(at), self.fields.get(at))

    def parts(self) -> list[Part]:
        return list(map(self.part, range(len(self.edges) // 2)))


class Skimmer:
    def __init__(self, weights: Path) -> None:
        self._weights = weights
        self._screen = Screen.load(weights)
        self._pool: Executor | None = None
        self._processes = 1

    @property
    def uses_spare_cores(self) -> bool:
        return self._pool is not None

    def use_spare_cores(self) -> None:
        # Unlike the standard library's, loky's workers do not run the caller's script again, and stop when idle.
        from joblib.externals import loky

        self._processes = min(loky.cpu_count(), _MAX_PROCESSES)
        self._pool = loky.ProcessPoolExecutor(
            self._processes, timeout=_IDLE_SECONDS, initializer=_end_with, initargs=(os.getpid(),)
        )
        started: set[int] = set()
        while len(started) < self._processes:
            started.update(self._pool.map(_start_worker, [self._weights] * self._processes))

    def __call__(self, texts: Sequence[str]) -> list[Skim]:
        if self._pool is None or sum(map(len, texts)) < _WORTH_SHARING_CHARS:
            return _skim(self._screen, texts)
        cuts = [len(texts) * part // self._processes for part in range(self._processes + 1)]
        shares = [texts[start:end] for start, end in pairwise(cuts)]
        return list(chain.from_iterable(self._pool.map(_skim_in_worker, repeat(self._weights), shares)))


def _skim(screen: Screen, texts: Sequence[str]) -> list[Skim]:
    skims, every = [], []
    for text in texts:
        parts = parts_of(text)
        fields = {at: part.field for at, part in enumerate(parts) if part.field is not None}
        left = [text[start:end] if field is None else unsettled(field) for start, end, field in parts]
        edges = array("i", (edge for part in parts for edge in part[:2]))
        skims.append(Skim(edges, fields, {}, [at for at in fields if CUE.search(left[at])]))
        every += left
    firsts = list(accumulate((len(skim.edges) // 2 for skim in skims), initial=0))
    logits = screen.logits(every)
    passed = np.flatnonzero(logits >= 0)
    for index, text in zip(passed.tolist(), np.searchsorted(firsts, passed, "right") - 1, strict=True):
        skims[text].passed[index - firsts[text]] = float(logits[index])
    return skims


_load_screen = cache(Screen.load)


def _skim_in_worker(weights: Path, texts: Sequence[str]) -> list[Skim]:
    return _skim(_load_screen(weights), texts)


def _start_worker(weights: Path) -> int:
    _skim_in_worker(weights, ["The worker starts. " * 100] * 50)
    return os.getpid()


def _end_with(parent: int) -> None:
    """A parent that is killed outright cannot stop its workers."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
