"""Chooses the three operating points from scores on labelled text."""

from collections.abc import Sequence

import numpy as np

from models.notes.manifest import OperatingPoint

# F-beta counts a missed fall as beta squared false flags.
_BETAS: dict[OperatingPoint, float] = {"high_sensitivity": 3.0, "best_f1": 1.0, "high_ppv": 1 / 3}
_LOGITS = np.linspace(-6, 6, 241)
# Scores are smoothed over about this many logits, so that one passage cannot decide a threshold.
_SMOOTHING = 0.4


def choose(
    probabilities: Sequence[float], falls: Sequence[bool], negative_weight: float = 1.0, lowest: float = 0.0
) -> dict[OperatingPoint, float]:
    """`negative_weight` is how many times commoner text without a fall will be in use than it is here."""
    scores, fall = np.clip(probabilities, 1e-9, 1 - 1e-9), np.array(falls)
    flagged = 1 / (1 + np.exp((_LOGITS[:, None] - np.log(scores / (1 - scores))) / _SMOOTHING))
    found, false = flagged[:, fall].sum(1), negative_weight * flagged[:, ~fall].sum(1)
    best = [_LOGITS[np.argmax(found / (beta**2 * fall.sum() + found + false))] for beta in _BETAS.values()]
    chosen = [max(lowest, round(float(1 / (1 + np.exp(-logit))), 4)) for logit in sorted(best)]
    return dict(zip(_BETAS, chosen, strict=True))
