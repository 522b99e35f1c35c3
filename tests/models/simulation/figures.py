"""Measures the figures in docs/simulator.md: `python -m tests.models.simulation.figures ADMISSIONS SEED`."""

import sys
from collections import Counter
from collections.abc import Iterable

import numpy as np

from models.simulation import Stay, codes, simulate
from models.simulation.clock import DAY
from models.simulation.stay import Results


def auc(scores: list[float], outcomes: list[bool]) -> float:
    values, positive = np.array(scores), np.array(outcomes)
    cases, controls = values[positive], np.sort(values[~positive])
    below = np.searchsorted(controls, cases, "left") + np.searchsorted(controls, cases, "right")
    return float(below.mean() / 2 / len(controls))


def morse_totals(stay: Stay) -> list[tuple[int, float]]:
    results = (entry for entry in stay.entries if isinstance(entry, Results))
    return [(entry.known, entry.results[0].value) for entry in results if entry.results[0].code == codes.MORSE]


def measure(stays: Iterable[Stay]) -> dict[str, float]:
    """AUCs are for a fall in the next 24 hours, among the patients in a bed at each midnight."""
    total, falls, hazards, morse, fell = Counter(), [], [], [], []
    for stay in stays:
        total.update(stays=1, days=(stay.discharge - stay.admit) / DAY, entries=len(stay.entries))
        falls += stay.falls
        totals = morse_totals(stay)
        for midnight in range((stay.admit // DAY + 1) * DAY, stay.discharge, DAY):
            hazards.append(stay.hazard_at(midnight))
            morse.append(next((value for known, value in reversed(totals) if known <= midnight), 0))
            fell.append(any(midnight < fall.at <= midnight + DAY for fall in stay.falls))
    serious = [fall.harm not in ("none", "minor") for fall in falls]
    return {
        "mean_stay_days": total["days"] / total["stays"],
        "hl7_messages_per_stay": total["entries"] / total["stays"],
        "falls": len(falls),
        "falls_per_1000_days": 1000 * len(falls) / total["days"],
        "unreported": np.mean([not fall.reported for fall in falls]),
        "noted": np.mean([fall.noted for fall in falls]),
        "injured": np.mean([fall.harm != "none" for fall in falls]),
        "moderate_or_worse": np.mean(serious),
        "hazard_auc": auc(hazards, fell),
        "morse_auc": auc(morse, fell),
        "morse_45_or_more": np.mean(np.array(morse) >= 45),
        "harm_auc": auc([fall.harm_probability for fall in falls], serious),
    }


if __name__ == "__main__":
    for name, figure in measure(simulate(int(sys.argv[1]), int(sys.argv[2]), noise="--noise" in sys.argv)).items():
        print(f"{name:24}{figure:.3f}")
