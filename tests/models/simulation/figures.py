"""Measures the figures in docs/simulator.md: `python -m tests.models.simulation.figures ADMISSIONS SEED`.

It takes `--tidy` and `--noise`.
"""

import sys
from collections import Counter
from collections.abc import Iterable

import numpy as np

from models.simulation import Stay, codes, local_codes, simulate
from models.simulation.clock import DAY
from models.simulation.stay import Dose, Order, Results


def auc(scores: list[float], outcomes: list[bool]) -> float:
    values, positive = np.array(scores), np.array(outcomes)
    cases, controls = values[positive], np.sort(values[~positive])
    below = np.searchsorted(controls, cases, "left") + np.searchsorted(controls, cases, "right")
    return float(below.mean() / 2 / len(controls))


def morse_totals(stay: Stay) -> list[tuple[int, float]]:
    results = (entry for entry in stay.entries if isinstance(entry, Results))
    rows = (codes.MORSE, local_codes.MORSE)
    return [(entry.known, value) for entry in results for code, value, _ in entry.results if code in rows]


def as_needed_orders(stay: Stay) -> list[tuple[Order, bool]]:
    """Return each with whether it was ever given."""
    used = {entry.order.number for entry in stay.entries if isinstance(entry, Dose)}
    orders = (entry for entry in stay.entries if isinstance(entry, Order))
    return [(order, order.number in used) for order in orders if order.dosage and order.dosage.as_needed]


def measure(stays: Iterable[Stay]) -> dict[str, float]:
    """AUCs are for a fall in the next 24 hours, among the inpatients at each midnight."""
    total, falls, hazards, morse, fell = Counter(), [], [], [], []
    fell_with_morse = []
    for stay in stays:
        admit = stay.inpatient_at or stay.discharge
        total.update(emergency=stay.placements[0].emergency, emergency_falls=sum(f.at < admit for f in stay.falls))
        if stay.inpatient_at is None:
            continue
        total.update(stays=1, days=(stay.discharge - admit) / DAY, entries=len(stay.entries))
        total.update("used" if used else "unused" for _, used in as_needed_orders(stay))
        falls += [fall for fall in stay.falls if fall.at >= admit]
        totals = morse_totals(stay)
        for midnight in range((admit // DAY + 1) * DAY, stay.discharge, DAY):
            hazards.append(next(step.falls_per_day for step in reversed(stay.hazard) if step.start <= midnight))
            fell.append(any(midnight < fall.at <= midnight + DAY for fall in stay.falls))
            if not (stay.realistic and stay.patient.hospital.uses_jhfrat):
                morse.append(next((value for known, value in reversed(totals) if known <= midnight), 0))
                fell_with_morse.append(fell[-1])
    serious = [fall.harm not in ("none", "minor") for fall in falls]
    return {
        "mean_stay_days": total["days"] / total["stays"],
        "hl7_messages_per_stay": total["entries"] / total["stays"],
        "falls": len(falls),
        "falls_per_1000_days": 1000 * len(falls) / total["days"],
        "falls_per_1000_emergency": 1000 * total["emergency_falls"] / (total["emergency"] or np.nan),
        "as_needed_unused": total["unused"] / (total["used"] + total["unused"] or np.nan),
        "unreported": np.mean([not fall.reported for fall in falls]),
        "noted": np.mean([fall.noted for fall in falls]),
        "injured": np.mean([fall.harm != "none" for fall in falls]),
        "moderate_or_worse": np.mean(serious),
        "hazard_auc": auc(hazards, fell),
        "morse_auc": auc(morse, fell_with_morse),
        "morse_45_or_more": np.mean(np.array(morse) >= 45),
        "harm_auc": auc([fall.harm_probability for fall in falls], serious),
    }


if __name__ == "__main__":
    options = {"noise": "--noise" in sys.argv, "realistic": "--tidy" not in sys.argv}
    for name, figure in measure(simulate(int(sys.argv[1]), int(sys.argv[2]), **options)).items():
        print(f"{name:26}{figure:.3f}")
