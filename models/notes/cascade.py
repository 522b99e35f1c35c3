"""The shipped method. Each stage is dearer than the last, and sees only what the last let through.

1. Rules read what is a form, and the screen scores every other sentence by its words.
2. The gate reads what is left with the encoder's lowest layers, a sentence at a time.
3. The whole encoder reads what is still left, a sentence at a time.
4. If that could be a fall, it reads the sentence again among its neighbours, which may place the fall elsewhere.

The rest of the note may then bear a sentence out, or rule it out. One that gives the fall's day is also read as if that
day were in this stay, since only the engine knows whether it is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from models.notes import sentences
from models.notes.dates import as_if_today
from models.notes.manifest import Pinned
from models.notes.mentions import Scored
from models.notes.places import ARRIVAL, ELSEWHERE
from models.notes.recent import Recent
from models.notes.skimming import Skim, Skimmer
from models.notes.steps import CPU_STEP_CHARS, Steps, finish, look_up, step_chars
from models.notes.weighing import weighed

if TYPE_CHECKING:
    from models.notes.network import Network

WORTH_CONTEXT = 0.05
"""A sentence that scores less when read alone is cleared. Context mostly rules a fall out, and seldom in."""

# What places a fall at home mostly comes before it.
_CHARS_BEFORE = 260
_CHARS_AFTER = 140
_MAX_WINDOW_CHARS = 1_000

_STREAM_CHARS = 500_000
_GATE_SPEED = 4

_CACHED_SENTENCES = 50_000
_CACHED_WINDOWS = 10_000

Kept = list[tuple[int, int, str]]
"""These are the text, the place in it and the words of each sentence that passes the screen and the gate."""


@dataclass(frozen=True, slots=True)
class Window:
    """Consecutive sentences of one text, and the positions among them of those to be scored."""

    text: int
    spans: list[sentences.Span]
    sentences: tuple[str, ...]
    candidates: list[int]


class Cascade:
    def __init__(
        self, weights: Path, pinned: Pinned, encoder: str | None, device: str | None, threads: int | None
    ) -> None:
        self._weights, self._pinned, self._encoder = weights, pinned, encoder
        self._device, self._threads = device, threads
        self._network: Network | None = None
        self.step_chars = CPU_STEP_CHARS
        self.skim = Skimmer(weights)
        self.forget()

    def forget(self) -> None:
        if self._network is not None:
            self._network.forget()
        self._gate = Recent[str, float](lambda batch: self._loaded().gate_logits(batch), _CACHED_SENTENCES)
        self.read = Recent[tuple[str, ...], list[float]](
            lambda batch: self._loaded().probabilities(batch), _CACHED_WINDOWS
        )

    def load(self) -> "Network":
        """Gets ready for a stream of notes. On a GPU that takes seconds, which a few notes would not repay."""
        network = self._loaded()
        if network.hardware.device.type == "cuda" and not self.skim.uses_spare_cores:
            self.skim.use_spare_cores()
            network.warm_up()
        return network

    def _loaded(self) -> "Network":
        if self._network is None:
            from models.notes.hardware import Hardware
            from models.notes.network import Network

            hardware = Hardware.choose(self._device, threads=self._threads)
            self._network = Network(self._pinned, hardware, self._encoder, merged=self._weights)
            self.step_chars = step_chars(hardware.device.type)
        return self._network

    def score(self, texts: Sequence[str]) -> list[list[Scored]]:
        return finish(self.steps(texts))

    def steps(self, texts: Sequence[str]) -> Steps[list[list[Scored]]]:
        if self._network is not None and sum(map(len, texts)) >= _STREAM_CHARS:
            self.load()
        skims = self.skim(texts)
        kept = yield from self._kept(texts, skims)
        windows = yield from self._windows(texts, skims, kept)
        read = yield from self._read([window.sentences for window in windows])
        scores: list[dict[sentences.Span, float]] = [{} for _ in texts]
        for window, probabilities in zip(windows, read, strict=True):
            scores[window.text] |= {window.spans[at]: probabilities[at] for at in window.candidates}
        dated = list(_reworded(texts, skims, kept))
        read = yield from self._read([window.sentences for window in dated])
        if_dated: list[dict[sentences.Span, float]] = [{} for _ in texts]
        for window, probabilities in zip(dated, read, strict=True):
            if_dated[window.text] |= {window.spans[at]: probabilities[at] for at in window.candidates}
        return [weighed(*note) for note in zip(texts, skims, scores, if_dated, strict=True)]

    def kept(self, texts: Sequence[str]) -> Kept:
        return finish(self._kept(texts, self.skim(texts)))

    def windows(self, texts: Sequence[str]) -> list[Window]:
        """Return the sentences that still look like a fall when read alone, with their neighbours."""
        skims = self.skim(texts)
        return finish(self._windows(texts, skims, finish(self._kept(texts, skims))))

    def _read(self, windows: Sequence[tuple[str, ...]]) -> Steps[list[list[float]]]:
        step = self.step_chars
        return look_up(self.read, windows, lambda window: sum(map(len, window)) / step)

    def _kept(self, texts: Sequence[str], skims: Sequence[Skim]) -> Steps[Kept]:
        screened = [
            (text, at, _one_line(texts[text][slice(*skim.span(at))]))
            for text, skim in enumerate(skims)
            for at in skim.passed
        ]
        step = self.step_chars * _GATE_SPEED
        gated = yield from look_up(self._gate, [words for _, _, words in screened], lambda words: len(words) / step)
        return [
            (text, at, words)
            for (text, at, words), logit in zip(screened, gated, strict=True)
            if skims[text].passed[at] + logit >= 0
        ]

    def _windows(self, texts: Sequence[str], skims: Sequence[Skim], kept: Kept) -> Steps[list[Window]]:
        candidates: dict[int, list[int]] = {}
        read = yield from self._read([(words,) for _, _, words in kept])
        for (text, at, _), (alone,) in zip(kept, read, strict=True):
            if alone >= WORTH_CONTEXT:
                candidates.setdefault(text, []).append(at)
        return [
            Window(text, around, tuple(_one_line(texts[text][start:end]) for start, end in around), inside)
            for text, own in candidates.items()
            for around, inside in _with_context(skims[text].spans(), own)
        ]


def _reworded(texts: Sequence[str], skims: Sequence[Skim], kept: Kept) -> Iterator[Window]:
    """Yield each sentence that gives a fall's day, reworded as if that day were in the stay, with the one before."""
    for text, at, words in kept:
        start, end = skims[text].span(at)
        # "Two days ago" is copied forward from the admission note, and then seems to be in the stay.
        near = texts[text][max(start - _CHARS_BEFORE, 0) : end + _CHARS_AFTER]
        reworded = as_if_today(words, relative=not (ARRIVAL.search(near) or ELSEWHERE.search(near)))
        if reworded and not ELSEWHERE.search(words):
            spans = [skims[text].span(one) for one in range(max(at - 1, 0), at + 1)]
            before = [_one_line(texts[text][slice(*span)]) for span in spans[:-1]]
            yield Window(text, spans, (*before, reworded), [len(before)])


def _one_line(sentence: str) -> str:
    """Copied text is often wrapped afresh, and should still be found in the cache."""
    return " ".join(sentence.split())


def _with_context(
    spans: list[sentences.Span], candidates: list[int]
) -> Iterator[tuple[list[sentences.Span], list[int]]]:
    """Candidates whose contexts overlap share a window, so that no sentence is read twice without need."""
    groups: list[tuple[int, int, list[int]]] = []
    for at in candidates:
        first, last = _context(spans, at)
        if groups and first <= groups[-1][1] and spans[last][1] - spans[groups[-1][0]][0] <= _MAX_WINDOW_CHARS:
            first, _, shared = groups.pop()
            groups.append((first, last, [*shared, at]))
        else:
            groups.append((first, last, [at]))
    for first, last, shared in groups:
        yield spans[first : last + 1], [at - first for at in shared]


def _context(spans: list[sentences.Span], at: int) -> tuple[int, int]:
    """Return the first and last sentence within reach. Both neighbours are, however long they are."""
    first, last = max(at - 1, 0), min(at + 1, len(spans) - 1)
    while first > 0 and spans[at][0] - spans[first - 1][0] <= _CHARS_BEFORE:
        first -= 1
    while last + 1 < len(spans) and spans[last + 1][1] - spans[at][1] <= _CHARS_AFTER:
        last += 1
    return first, last
