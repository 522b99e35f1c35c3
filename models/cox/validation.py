"""A Cox model's discrimination on each of the first seven days, and its calibration, in each fold."""

import numpy as np
from msgspec import Struct

from models.cox.fitting import cox_risks, falls_a_day, followed_rows
from models.cox.model import CoxFit
from models.dataset.landmarks import judged_rows
from models.dataset.rows import Rows
from models.stats.arrays import Mask
from models.stats.calibration import Calibration, poisson_calibration
from models.stats.cells import SMALLEST_CELL
from models.stats.discrimination import auc, roc_curve
from models.stats.estimates import Estimate, mean_of
from models.stats.splits import numbered

DAYS = range(1, 8)
FEWEST_FALLS_A_FOLD = 3
"""A fold needs this many falls to count towards a day's combined figure."""


class Day(Struct):
    day: int
    auc: dict[str, Estimate | None]
    combined: Estimate | None
    combined_roc: list[float] | None
    """These are the folds' sensitivities, averaged at each false positive rate."""


class Validation(Struct):
    auc: Estimate | None
    """This AUC is over every midnight, combined across the folds."""
    days: list[Day]
    calibration: dict[str, Calibration]


def validate(rows: Rows, folds: dict[str, tuple[Mask, CoxFit]]) -> Validation:
    """Judge each fold's fit on that fold.

    Day n is the patients who are in a bed at the nth midnight of their stay, and a fall in the next 24 hours.
    """
    judged, scored, calibration = judged_rows(rows), {}, {}
    for name, (fold, fit) in folds.items():
        which = fold & judged
        day = rows["start"][which] // 24 + 1
        scored[name] = cox_risks(fit, rows, which), rows.fell[which], numbered(rows["patient"][which]), day
        which = fold & followed_rows(rows)
        if (fell := rows["ends_in_fall"][which]).sum() >= SMALLEST_CELL:
            rates, days = falls_a_day(fit, rows, which), (rows["stop"][which] - rows["start"][which]) / 24
            calibration[name] = poisson_calibration(np.log(rates), rates * days, fell, days)

    def on(wanted: int) -> Day:
        """Judge one day of the stay, or every day if `wanted` is 0."""
        areas, curves, falls = {}, [], {}
        for name, (risks, fell, patients, day) in scored.items():
            kept = (day == wanted) | (not wanted)
            if min(fell[kept].sum(), (~fell[kept]).sum()) >= FEWEST_FALLS_A_FOLD:
                areas[name], falls[name] = auc(risks[kept], fell[kept], patients[kept]).estimate, fell[kept].sum()
                curves.append(roc_curve(risks[kept], fell[kept]))
        each = {name: areas[name] if falls.get(name, 0) >= SMALLEST_CELL else None for name in scored}
        if sum(each[name] is None for name in areas) == 1:  # the mean and the others would give it away
            each[min((name for name in areas if each[name]), key=falls.__getitem__, default=next(iter(areas)))] = None
        if sum(falls.values()) < SMALLEST_CELL:
            return Day(wanted, each, None, None)
        return Day(wanted, each, mean_of(list(areas.values())), np.mean(curves, axis=0).tolist())

    return Validation(on(0).combined, [on(day) for day in DAYS], calibration)
