"""The shipped method. Each stage is dearer than the last, and sees only what the last let through.

1. Rules rewrite each field of a form as plain words, and the screen scores every sentence and field by its words.
2. The gate reads what is left with the encoder's lowest layers, one at a time.
3. The whole encoder reads what is still left, one at a time.
4. If that could be a fall, it reads it again among its neighbours, which may place the fall elsewhere. A field that
   speaks of a fall comes straight here, since "Falls: 1" means little without its form.

The rest of the note may then bear a sentence out, or rule it out. One that gives the fall's day is also read as if that
day were in this stay, since only the engine knows whether it is.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from models.notes import sentences
from models.notes.dates import as_if_today
from models.notes.forms import words_of
from models.notes.manifest import Pinned
from models.notes.mentions import Scored
from models.notes.places import ARRIVAL, ELSEWHERE
from models.notes.recent import Recent
from models.notes.skimming import Skim, Skimmer
from models.notes.steps import CPU_STEP_CHARS, Steps, each, finish, look_up, step_chars
from models.notes.weighing import weighed, with_a_yes
from models.notes.windows import CHARS_AFTER, CHARS_BEFORE, Window, one_line, windows_around

if TYPE_CHECKING:
    from models.notes.network import Network

WORTH_CONTEXT = 0.05
"""A sentence that scores less when read alone is cleared. Context mostly rules a fall out, and seldom in."""

_CLEAR = 0.9
"""A candidate with this score needs no other field of its form to bear it out."""

_STREAM_CHARS = 500_000
_GATE_SPEED = 4

_CACHED_SENTENCES = 50_000
_CACHED_WINDOWS = 10_000

Kept = list[tuple[int, int, str]]
"""These are the text, the place in it and the words of each sentence that passes the screen and the gate."""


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
            scores[window.text] |= _scores(window, probabilities)
        reworded = yield from each(lambda one: _reworded(texts[one[0]], skims[one[0]], *one), kept + _cued(skims))
        dated = [window for window in reworded if window]
        read = yield from self._read([window.sentences for window in dated])
        if_dated: list[dict[sentences.Span, float]] = [{} for _ in texts]
        for window, probabilities in zip(dated, read, strict=True):
            if_dated[window.text] |= _scores(window, probabilities)
        scored = []
        for note in zip(texts, skims, scores, if_dated, strict=True):
            scored.append((yield from weighed(*note)))
        return scored

    def kept(self, texts: Sequence[str]) -> Kept:
        """Return what the screen and the gate do not skip."""
        skims = self.skim(texts)
        return finish(self._kept(texts, skims)) + _cued(skims)

    def windows(self, texts: Sequence[str]) -> list[Window]:
        """Return the sentences that still look like a fall when read alone, with their neighbours."""
        skims = self.skim(texts)
        return finish(self._windows(texts, skims, finish(self._kept(texts, skims))))

    def _read(self, windows: Sequence[tuple[str, ...]]) -> Steps[list[list[float]]]:
        step = self.step_chars
        return look_up(self.read, windows, lambda window: sum(map(len, window)) / step)

    def _kept(self, texts: Sequence[str], skims: Sequence[Skim]) -> Steps[Kept]:
        screened = [
            (text, at, _words(texts[text], skim, at))
            for text, skim in enumerate(skims)
            for at in sorted(skim.passed.keys() - skim.cued)
        ]
        step = self.step_chars * _GATE_SPEED
        gated = yield from look_up(self._gate, [words for _, _, words in screened], lambda words: len(words) / step)
        return [
            (text, at, words)
            for (text, at, words), logit in zip(screened, gated, strict=True)
            if skims[text].passed[at] + logit >= 0
        ]

    def _windows(self, texts: Sequence[str], skims: Sequence[Skim], kept: Kept) -> Steps[list[Window]]:
        candidates = [set(skim.cued) for skim in skims]
        read = yield from self._read([(words,) for _, _, words in kept])
        for (text, at, _), (alone,) in zip(kept, read, strict=True):
            if alone >= WORTH_CONTEXT:
                candidates[text].add(at)
        return [
            window
            for text, own in enumerate(candidates)
            if own
            for window in windows_around(text, texts[text], skims[text].parts(), sorted(own))
        ]


def _scores(window: Window, probabilities: list[float]) -> dict[sentences.Span, float]:
    """Return the candidates' scores, and that of the likeliest other field if it says more than they do."""
    scores = {at: with_a_yes(probabilities[at], window.sentences, at) for at in window.candidates}
    if window.others and max(scores.values()) < _CLEAR:
        best = max(window.others, key=probabilities.__getitem__)
        if probabilities[best] > max(scores.values()):
            scores[best] = probabilities[best]
    return {window.spans[at]: score for at, score in scores.items()}


def _words(text: str, skim: Skim, at: int) -> str:
    return one_line(words_of(text, skim.part(at)))


def _cued(skims: Sequence[Skim]) -> Kept:
    return [(text, at, skim.fields[at]) for text, skim in enumerate(skims) for at in skim.cued]


def _reworded(text: str, skim: Skim, number: int, at: int, words: str) -> Window | None:
    """Return a part that gives a fall's day, reworded as if that day were in the stay, with the part before."""
    start, end = skim.span(at)
    # "Two days ago" is copied forward from the admission note, and then seems to be in the stay.
    near = text[max(start - CHARS_BEFORE, 0) : end + CHARS_AFTER]
    reworded = as_if_today(words, relative=not (ARRIVAL.search(near) or ELSEWHERE.search(near)))
    if not reworded or ELSEWHERE.search(words):
        return None
    shown = range(max(at - 1, 0), at + 1)
    before = [_words(text, skim, one) for one in shown[:-1]]
    return Window(number, [skim.span(one) for one in shown], (*before, reworded), [len(before)], [])
