"""Results that no table maps. The hazard depends on four of them, and the rest say nothing."""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from models.simulation.clock import DAY, HOUR, MINUTE, between
from models.simulation.codes import Code
from models.simulation.stay import Booking, Result, Results

ALBUMIN = Code("1751-7", "Albumin", "LN")
UREA = Code("3094-0", "Urea nitrogen", "LN")
PULSE = Code("32001", "Pulse", "L")
ASSISTANCE = Code("32002", "Help with transfers", "L")
SHEET, BLOODS = Code("SIGNS", "Observations", "L"), Code("LAB17", "Blood tests", "L")
IDLE_ROWS = tuple(Code(f"3210{n}", f"Flowsheet row {n}", "L") for n in range(4))
HELP = ("Independent", "Supervision", "One person", "Hoist")

# These are conventions. Each ratio holds from when the result is sent, so a model that reads it can match the truth.
LOW_ALBUMIN, LOW_ALBUMIN_RATIO = 3.0, 3.0
FAST_PULSE, FAST_PULSE_RATIO = 110, 2.5
UREA_RISE, UREA_RISE_RATIO = 8, 2.5
HELP_RATIOS = dict(zip(HELP, (1.0, 1.0, 3.0, 0.5), strict=True))
USUAL_RATIO = 2.5
"""The hazard is divided by this, so that falls stay about as frequent as they are without these results."""


class Signs(NamedTuple):
    """`entries` are in the order in which they are sent."""

    entries: list[Results]

    def _values(self, code: Code, at: int, within: int) -> list[float | str]:
        known = (entry for entry in self.entries if entry.known <= at < entry.at + within)
        return [result.value for entry in known for result in entry.results if result.code == code]

    def ratio(self, at: int) -> float:
        """The latest albumin and answer count, the highest pulse of the last day, and urea's rise over three days."""
        albumin, urea, pulse = (
            list(map(float, self._values(code, at, within)))
            for code, within in ((ALBUMIN, 3 * DAY), (UREA, 3 * DAY), (PULSE, DAY))
        )
        ratio = HELP_RATIOS[str([HELP[0], *self._values(ASSISTANCE, at, 3 * DAY)][-1])] / USUAL_RATIO
        ratio *= LOW_ALBUMIN_RATIO if albumin and albumin[-1] < LOW_ALBUMIN else 1
        ratio *= UREA_RISE_RATIO if urea and urea[-1] - urea[0] >= UREA_RISE else 1
        return ratio * (FAST_PULSE_RATIO if max(pulse, default=0) >= FAST_PULSE else 1)

    def change_times(self) -> list[int]:
        return [time for entry in self.entries for time in (entry.known, entry.at + DAY, entry.at + 3 * DAY)]


def draw_signs(rng: Random, booking: Booking) -> Signs:
    return Signs(sorted([*_sheets(rng, booking), *_bloods(rng, booking)], key=lambda entry: entry.known))


def _sheets(rng: Random, booking: Booking) -> Iterator[Results]:
    pulse, needs = rng.gauss(84, 13), rng.choices(HELP, (5, 2, 2, 1))[0]
    for shift in range(booking.admit, booking.discharge, 12 * HOUR):
        at, needs = shift + between(rng, 0, HOUR), rng.choice(HELP) if rng.random() < 0.05 else needs
        rows = [Result(PULSE, round(rng.gauss(pulse, 8)), "/min"), Result(ASSISTANCE, needs)]
        rows += [Result(code, round(rng.gauss(50, 10)), "1") for code in IDLE_ROWS]
        yield Results(at, at + between(rng, MINUTE, 40 * MINUTE), rows, SHEET)


def _bloods(rng: Random, booking: Booking) -> Iterator[Results]:
    albumin, urea, rise = rng.gauss(3.5, 0.5), rng.lognormvariate(3, 0.4), 6 if rng.random() < 0.2 else 0
    for day, start in enumerate(range(booking.admit, booking.discharge, DAY)):
        at = start + between(rng, 15 * MINUTE, HOUR)
        rows = [
            Result(ALBUMIN, round(rng.gauss(albumin, 0.12), 1), "g/dL"),
            Result(UREA, max(round(rng.gauss(urea + rise * min(day, 8), 1.5)), 2), "mg/dL"),
        ]
        yield Results(at, at + between(rng, 30 * MINUTE, 2 * HOUR), rows, BLOODS)
