"""Reads the forms in notes, and splits and screens the rest. One core cannot keep a GPU busy, so several can share."""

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
from models.notes.forms import read_form
from models.notes.screen import Screen

_WORTH_SHARING_CHARS = 50_000
_MAX_PROCESSES = 12
_IDLE_SECONDS = 600


class Skim(NamedTuple):
    """A skim is what is sent back about one text. Thousands of tuples would take longer to unpickle than to find."""

    edges: "array[int]"
    """These are each sentence's start and end, in turn."""
    passed: dict[int, float]
    """This holds the screen's logit for each sentence that it passes."""
    answers: list[sentences.Span]
    """These are the parts of a form that record a fall."""
    dated_answers: list[sentences.Span]
    """These record one that is in this stay only if its date is."""
    unread: list[sentences.Span]
    """These may record one, and the rules cannot tell."""
    answered_no: list[sentences.Span]
    """These ask about a fall, and have a No."""

    def span(self, at: int) -> sentences.Span:
        return self.edges[2 * at], self.edges[2 * at + 1]

    def spans(self) -> list[sentences.Span]:
        return list(zip(self.edges[::2], self.edges[1::2], strict=True))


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
    forms = list(map(read_form, texts))
    spans = [sentences.split(form.prose) for form in forms]
    skims = [
        Skim(array("i", chain.from_iterable(own)), {}, form.falls, form.if_dated, form.unread, form.answered_no)
        for own, form in zip(spans, forms, strict=True)
    ]
    every = [text[start:end] for text, own in zip(texts, spans, strict=True) for start, end in own]
    firsts = list(accumulate(map(len, spans), initial=0))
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
