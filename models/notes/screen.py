"""The first stage: a linear model on hashed words that clears most sentences in about a microsecond each."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from models.notes import manifest
from models.notes.lexicon import GROUPS

_BITS = 18
FEATURES = 1 << _BITS
GROUP_ROW = 2
"""The row of `features` that holds each word's group in the lexicon."""

# A sentence scores as its best stretch of this many words, so a long one cannot bury a fall.
_STRETCH_WORDS = 12
_PAIR_REACH = 4
_CHUNK_SENTENCES = 2_000
_MIX = np.uint64(0x9E3779B97F4A7C15)
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_LETTERS = bytes(ord(chr(byte).lower()) if bytes([byte]).isalpha() else 0 for byte in range(256))

Indices = NDArray[np.intp]


def _words(sentences: Sequence[str]) -> tuple[NDArray[np.uint64], Indices]:
    """Each word's first eight letters packed into a number, and the sentence that it is in."""
    text = " ".join(["", *sentences, " " * 8]).encode("ascii", "replace").translate(_LETTERS)
    letters = np.frombuffer(text, np.uint8)
    is_letter = letters != 0
    edges = np.flatnonzero(is_letter[1:] != is_letter[:-1]) + 1
    starts, ends = edges[::2], edges[1::2]
    packed = sliding_window_view(letters, 8)[starts].view("<u8")[:, 0] & _FIRST_BYTES[np.minimum(ends - starts, 8)]
    sentence_ends = np.cumsum([len(sentence) + 1 for sentence in sentences])
    counts = np.diff(np.searchsorted(starts, sentence_ends), prepend=0)
    return packed, np.repeat(np.arange(len(sentences)), counts)


_GROUPED_WORDS, _first = np.unique(_words(list(GROUPS.values()))[0], return_index=True)
_GROUP_OF = (_words(list(GROUPS.values()))[1][_first] + 1).astype(np.uint64)


def features(sentences: Sequence[str]) -> tuple[Indices, Indices]:
    """A column of feature numbers for each word (0 is no feature), and the sentence that each word is in."""
    words, sentence = _words(sentences)
    at = np.searchsorted(_GROUPED_WORDS, words).clip(max=len(_GROUPED_WORDS) - 1)
    group = _GROUP_OF[at] * (_GROUPED_WORDS[at] == words)
    stem = words & _FIRST_BYTES[4]

    def earlier(values: NDArray[np.uint64], distance: int) -> NDArray[np.uint64]:
        shifted = np.zeros_like(values)
        shifted[distance:] = values[:-distance] * (sentence[distance:] == sentence[:-distance])
        return shifted

    def pair(first: NDArray[np.uint64], second: NDArray[np.uint64], kind: int) -> NDArray[np.uint64]:
        return np.where((first != 0) & (second != 0), (first * _MIX + np.uint64(kind)) * _MIX + second, np.uint64(0))

    keys = [words, stem << np.uint64(8), group, pair(earlier(stem, 1), stem, 1), pair(earlier(stem, 2), stem, 2)]
    keys += [pair(earlier(group, distance), group, 3) for distance in range(1, _PAIR_REACH + 1)]
    return ((np.stack(keys) * _MIX) >> np.uint64(64 - _BITS)).astype(np.intp), sentence


def _stretch_scores(word_scores: NDArray[np.float64], sentence: Indices) -> NDArray[np.float64]:
    """The score of the stretch that ends at each word."""
    counts = np.bincount(sentence)
    first_of_sentence = np.repeat(np.cumsum(counts) - counts, counts)
    starts = np.maximum(np.arange(len(sentence)) + 1 - _STRETCH_WORDS, first_of_sentence)
    totals: NDArray[np.float64] = np.concatenate([[0.0], np.cumsum(word_scores)])
    return totals[1:] - totals[starts]


@dataclass(frozen=True, slots=True)
class Screen:
    weights: NDArray[np.float32]
    bias: float

    @classmethod
    def load(cls, folder: Path) -> "Screen":
        try:
            saved = load_file(folder / "screen.safetensors")
            return cls(saved["weights"].astype(np.float32), float(saved["bias"][0]))
        except (OSError, SafetensorError, KeyError) as error:
            raise manifest.unreadable(folder, error) from error

    def save(self, folder: Path) -> None:
        tensors = {"weights": self.weights.astype(np.float16), "bias": np.array([self.bias])}
        save_file(tensors, folder / "screen.safetensors")

    def logits(self, sentences: Sequence[str]) -> NDArray[np.float64]:
        """Below zero, the sentence could not describe a fall."""
        best: NDArray[np.float64] = np.full(len(sentences), -np.inf)
        for start in range(0, len(sentences), _CHUNK_SENTENCES):
            columns, sentence = features(sentences[start : start + _CHUNK_SENTENCES])
            scores = _stretch_scores(self.weights[columns].sum(0, dtype=np.float64), sentence)
            np.maximum.at(best, start + sentence, scores)
        return best + self.bias
