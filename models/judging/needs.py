"""Works out what each fitted model needs to be sent, and how usual each input was in training."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from models.bundle import Bundle, Needs
from models.bundle.manifest import RiskModel
from models.dataset.examples import Examples
from models.dataset.rows import Rows
from models.features.needs import FRESH, MOST_LOST, SETTLED_HOURS, Need, input_label, input_of, signal_of
from models.judging.results import RiskModels
from schemas.records.signals import question_of
from schemas.settings.site import Site

FALLEN_TO = 0.5
"""A later history is said to lack an input when this part of the share in training is left, or less."""


def needs_of(models: RiskModels, examples: Examples, midnights: Rows, site: Site) -> Needs:
    """Only the signals that a tree splits on are asked for."""
    weights: dict[RiskModel, Mapping[str, float]] = {}
    if models.cox:
        weights["cox"] = dict.fromkeys((term.feature for term in models.cox.fit.terms), 1.0)
    if models.boosted:
        weights["boosted"] = models.boosted.gains()
    read = {one for name in map(signal_of, weights.get("boosted", ())) if name for one in (name, question_of(name))}
    signals = tuple(signal for signal in examples.signals if signal.name in read)
    return Needs(signals, {model: _needs(own, midnights, site) for model, own in weights.items()})


def _needs(weights: Mapping[str, float], midnights: Rows, site: Site) -> tuple[Need, ...]:
    shares: Counter[str] = Counter()
    for feature, weight in weights.items():
        if name := input_of(feature, site):
            shares[name] += weight / sum(weights.values())  # type: ignore[assignment]
    return tuple(Need(name, round(share, 4), *_shares(name, midnights, site)) for name, share in shares.most_common())


def _shares(name: str, midnights: Rows, site: Site) -> tuple[float, float]:
    """Return the shares of the settled patients who had the input fresh, and who had it at all."""
    settled = midnights["start"] >= SETTLED_HOURS
    if "|" in name:
        value = midnights.feature(FRESH + name)
        fresh, held = value == 1, ~np.isnan(value)
    else:
        is_of_it = np.array([input_of(feature, site) == name for feature in midnights.names])
        stored = midnights.features
        fresh = held = np.zeros(len(midnights), bool)
        held[np.searchsorted(stored.indptr, np.flatnonzero(is_of_it[stored.indices]), side="right") - 1] = True
    count = max(settled.sum(), 1)
    return round(float(fresh[settled].sum() / count), 3), round(float(held[settled].sum() / count), 3)


def lacked_in(bundle: Bundle, rows: Rows, site: Site) -> list[str]:
    """Say which models are judged without inputs that they lean on."""
    lines, midnights = [], rows.take(rows.at_landmark) if bundle.needs.models else rows
    for model, needs in bundle.needs.models.items():
        lost = [need for need in needs if _shares(need.name, midnights, site)[0] < FALLEN_TO * need.fresh]
        if sum(need.weight for need in lost) >= MOST_LOST:
            labels = ", ".join(input_label(need.name, site) for need in lost)
            lines.append(
                f"This history lacks much of what the {model} model learnt from: {labels}. "
                "`fallwatch profile --models` says whether a code or a unit has changed."
            )
    return lines
