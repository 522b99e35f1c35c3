"""What it would mean on the ward to flag patients from a given risk, and the risks at which the bands begin."""

import numpy as np
from msgspec import Struct

from models.band.by_model import Cutoffs
from models.dataset.landmarks import Landmarks
from models.stats.arrays import Floats, Mask
from models.stats.cells import blurred, is_small, rate

SHARES_TRIED = np.arange(1, 201) / 400
FALLS_IN_THE_LOW_BAND = 0.1


class Operating(Struct):
    choice: str
    threshold: float | None
    share_flagged: float | None
    sensitivity: float | None
    ppv: float | None
    alerts_per_100_beds_a_day: float | None
    median_lead_hours: float | None


def operating(choice: str, threshold: float | None, flags: Mask, at: Landmarks) -> Operating:
    """Describe what these flags would mean on the ward.

    Lead time runs from the first of an unbroken run of flagged midnights to the fall. A `threshold` is one of many
    on a risk, so its counts are rounded.
    """
    alerts, caught = _alerts(flags, at), np.flatnonzero(flags & at.fell)
    starts = np.flatnonzero(alerts)
    began = starts[np.searchsorted(starts, caught, side="right") - 1]
    leads = (at.rows["at"][caught] - at.rows["at"][began]) / 3600 + at.rows["hours_to_fall"][caught]
    count = _exact if threshold is None else blurred
    falls = int(at.fell.sum())
    flagged, true = count(int(flags.sum()), len(flags)), count(len(caught), falls)
    return Operating(
        choice,
        threshold,
        None if flagged is None else rate(flagged, len(flags)),
        None if true is None else rate(true, falls),
        None if true is None or flagged is None or true > flagged else rate(true, flagged),
        None if is_small(len(starts)) else 100 * len(starts) / len(flags),
        float(np.median(leads)) if len(caught) and true is not None else None,
    )


def _exact(part: int, whole: int) -> int | None:
    return None if is_small(part, whole - part) else part


def _alerts(flags: Mask, at: Landmarks) -> Mask:
    """Pick out the flags on patients who had none at the midnight before."""
    return flags & ~(np.roll(flags, 1) & at.follows_on)


def cutoffs_for(risks: Floats, at: Landmarks, alerts_per_100_beds: float) -> Cutoffs:
    """Choose where the bands begin.

    High reaches as far down as the budget allows, to half the beds at most. Low holds a tenth of the falls.
    """
    high = float(np.nextafter(risks.max(), 1))
    for threshold in np.quantile(risks, 1 - SHARES_TRIED):
        if 100 * _alerts(risks >= threshold, at).mean() > alerts_per_100_beds:
            break
        high = float(threshold)
    return Cutoffs(min(float(np.quantile(risks[at.fell], FALLS_IN_THE_LOW_BAND)), high), high)
