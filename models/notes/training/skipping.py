"""Fits the two stages that skip text, the screen and the gate, and sets each to lose very few falls."""

import random
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.nn.utils.rnn import pad_sequence

from models.notes import screen
from models.notes.network import GATE_DEPTH, Gate, Network, length
from models.notes.screen import Screen
from models.notes.training.passages import Passage

# Falls elsewhere, near misses and other people's falls are neither: only the whole encoder can tell those apart.
_SKIPPABLE = ("none", "sense", "risk", "denial")
# The share of falls by an unseen author that one stage may lose. Together they must keep 99%.
_LOSS_ALLOWED = 0.003
_FOLDS = 4

_GATE_EPOCHS = 6
_GATE_BATCH = 32

Stage = TypeVar("Stage")


def fit_screen(passages: Sequence[Passage]) -> Screen:
    cut_off = _cut_off(passages, _regress, lambda fitted, sentences: float(fitted.logits(sentences).max()))
    fitted = _regress(passages)
    return Screen(fitted.weights, fitted.bias - cut_off)


def fit_gate(network: Network, passages: Sequence[Passage]) -> Gate:
    states = _low_states(network, list(dict.fromkeys(_examples(passages)[0])))

    def logits(gate: Gate, sentences: Sequence[str], dropout: float = 0.0) -> Tensor:
        padded = pad_sequence([states[sentence] for sentence in sentences], batch_first=True).float()
        scores: Tensor = gate(torch.nn.functional.dropout(padded, dropout), padded[..., 0])
        return scores

    def fit(some: Sequence[Passage]) -> Gate:
        examples = sorted(zip(*_examples(some), strict=True), key=lambda example: len(states[example[0]]))
        batches = [examples[start : start + _GATE_BATCH] for start in range(0, len(examples), _GATE_BATCH)]
        gate = Gate(network.head.in_features)
        optimizer = torch.optim.AdamW(gate.parameters(), weight_decay=0.1, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-3, total_steps=_GATE_EPOCHS * len(batches))
        for epoch in range(_GATE_EPOCHS):
            for batch in random.Random(epoch).sample(batches, len(batches)):
                sentences, labels = zip(*batch, strict=True)
                loss = binary_cross_entropy_with_logits(logits(gate, sentences, 0.2), torch.tensor(labels).float())
                torch.autograd.backward(loss)
                optimizer.step()
                optimizer.zero_grad()
                schedule.step()
        return gate.requires_grad_(False)

    cut_off = _cut_off(passages, fit, lambda gate, sentences: float(logits(gate, sentences).max()))
    gate = fit(passages)
    gate.weigh.bias.sub_(cut_off)
    return gate


def _cut_off(
    passages: Sequence[Passage],
    fit: Callable[[Sequence[Passage]], Stage],
    best_logit: Callable[[Stage, Sequence[str]], float],
) -> float:
    """The logit that all but `_LOSS_ALLOWED` of falls reach, when the stage is fitted without their authors."""
    authors = sorted({passage.author for passage in passages})
    logits = []
    for fold in range(_FOLDS):
        unseen = authors[fold::_FOLDS]
        stage = fit([passage for passage in passages if passage.author not in unseen])
        logits += [best_logit(stage, p.marked) for p in passages if p.fall and p.author in unseen]
    return float(np.quantile(logits, _LOSS_ALLOWED))


def _examples(passages: Sequence[Passage]) -> tuple[list[str], list[bool]]:
    falls = [sentence for passage in passages for sentence in passage.marked]
    others = [sentence for passage in passages if passage.kind in _SKIPPABLE for sentence in passage.sentences]
    return falls + others, [True] * len(falls) + [False] * len(others)


def _regress(passages: Sequence[Passage]) -> Screen:
    sentences, labels = _examples(passages)
    columns, sentence = screen.features(sentences)
    entries = (np.ones(columns.size), (np.tile(sentence, len(columns)), columns.ravel()))
    present = csr_matrix(entries, shape=(len(sentences), screen.FEATURES)).sign()
    # A larger value is penalised less, so the weight goes to the lexicon's groups, which carry over to new words.
    scale = np.ones(screen.FEATURES)
    scale[columns[screen.GROUP_ROW]] = 2
    scale[0] = 0
    model = LogisticRegression(C=0.1, solver="liblinear", intercept_scaling=10).fit(present.multiply(scale), labels)
    return Screen((model.coef_[0] * scale).astype(np.float32), float(model.intercept_[0]))


def _low_states(network: Network, sentences: list[str]) -> dict[str, Tensor]:
    windows = [[tokens] for tokens in network.tokenize(sentences)]
    states = {}
    with torch.no_grad():
        for batch in network.hardware.batches([length(window) for window in windows]):
            tokens, _ = network.pad([windows[index] for index in batch])
            for index, row in zip(batch, network.encoder(tokens, GATE_DEPTH).half().cpu(), strict=True):
                states[sentences[index]] = row[: length(windows[index])]
    return states
