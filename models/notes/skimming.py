"""Splits notes into sentences and screens them. One core cannot keep a GPU busy, so several can share the work."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import cache
from itertools import accumulate, chain, pairwise, repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from models.notes import sentences
from models.notes.screen import Screen

_WORTH_SHARING_CHARS = 50_000
_MAX_PROCESSES = 12
_IDLE_SECONDS = 600


class Skim(NamedTuple):
    """One text's sentences, and the screen's logit for each that it passes."""

    spans: list[sentences.Span]
    passed: dict[int, float]


class Skimmer:
    def __init__(self, weights: Path) -> None:
        self._weights = weights
        self._screen = Screen.load(weights)
        self._pool: Executor | None = None
        self._processes = 1

    def use_spare_cores(self) -> None:
        # Unlike the standard library's, loky's workers do not run the caller's script again, and stop when idle.
        from joblib.externals import loky

        self._processes = min(loky.cpu_count(), _MAX_PROCESSES)
        self._pool = loky.ProcessPoolExecutor(self._processes, timeout=_IDLE_SECONDS)
        self(["Starting the workers. " * 5_000] * self._processes)

    def __call__(self, texts: Sequence[str]) -> list[Skim]:
        if self._pool is None or sum(map(len, texts)) < _WORTH_SHARING_CHARS:
            return _skim(self._screen, texts)
        cuts = [len(texts) * part // self._processes for part in range(self._processes + 1)]
        shares = [texts[start:end] for start, end in pairwise(cuts)]
        return list(chain.from_iterable(self._pool.map(_skim_in_worker, repeat(self._weights), shares)))


def _skim(screen: Screen, texts: Sequence[str]) -> list[Skim]:
    skims = [Skim(sentences.split(text), {}) for text in texts]
    every = [text[start:end] for text, skim in zip(texts, skims, strict=True) for start, end in skim.spans]
    firsts = list(accumulate((len(skim.spans) for skim in skims), initial=0))
    logits = screen.logits(every)
    passed = np.flatnonzero(logits >= 0)
    for index, text in zip(passed.tolist(), np.searchsorted(firsts, passed, "right") - 1, strict=True):
        skims[text].passed[index - firsts[text]] = float(logits[index])
    return skims


_load_screen = cache(Screen.load)


def _skim_in_worker(weights: Path, texts: Sequence[str]) -> list[Skim]:
    return _skim(_load_screen(weights), texts)
