"""The pages that the engine's own alert rules sent when a sample of the history was replayed through them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from models.bundle import Bundle
from models.dataset.rows import Rows
from models.stats.arrays import Mask
from models.stats.estimates import Estimate, Statistic
from models.stats.splits import numbered


@dataclass
class Rehearsal:
    pages: dict[int, list[float]] = field(default_factory=dict)
    """Each patient who was replayed is here, by their hash in `Rows`, with the times of their pages in seconds."""
    traits: Counter[str] = field(default_factory=Counter)
    """These count the midnights at which the risk records showed each trait."""


Rehearse = Callable[[Bundle], Rehearsal]
"""It replays the sample with the band set by the bundle's validated model, or by the rules if it has none."""


class Pages:
    """A page counts in the row that it was sent in, so it has that row's ward and month and the same time at risk."""

    def __init__(self, rehearsal: Rehearsal, rows: Rows) -> None:
        self._rows = rows
        self.sampled = np.isin(rows["patient"], np.fromiter(rehearsal.pages, np.int64))
        self.days = np.where(self.sampled, rows["stop"] - rows["start"], 0) / 24
        self.sent = np.zeros(len(rows), int)
        of_patient: dict[int, list[int]] = {}
        for row in np.flatnonzero(self.sampled).tolist():
            of_patient.setdefault(int(rows["patient"][row]), []).append(row)
        for patient, own in of_patient.items():
            starts = rows["at"][own]
            ends = starts + np.round(self.days[own].astype(float) * 86400)
            for at in rehearsal.pages[patient]:
                if len(within := np.flatnonzero((starts <= at) & (at < ends))):
                    self.sent[own[within[-1]]] += 1

    @property
    def stays(self) -> int:
        return len(np.unique(self._rows["stay"][self.sampled]))

    def per_bed_day(self, within: Mask | None = None) -> Estimate | None:
        """Return the rate, with an interval that allows for one patient sending many pages."""
        kept = self.sampled if within is None else self.sampled & within
        sent, days = self.sent[kept], self.days[kept].astype(float)
        if not days.sum():
            return None
        rate = sent.sum() / days.sum()
        patients = numbered(self._rows["patient"][kept])
        return Statistic.by_patient(rate, (sent - rate * days) / days.sum(), patients).estimate
