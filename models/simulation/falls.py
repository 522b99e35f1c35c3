"""Draws a stay's falls from the true hazard, and whether anyone reports or notes each."""

from random import Random

from models.simulation import harm, hazard
from models.simulation.care import Care
from models.simulation.clock import DAY, HOUR, MINUTE, between, whole_minutes
from models.simulation.signs import Signs
from models.simulation.stay import Booking, Fall, HazardStep

NOTED_SHARE = 0.9
ASSISTED_SHARE = 0.15


def draw_falls(
    rng: Random,
    booking: Booking,
    care: Care,
    *,
    noise: bool,
    reported_share: float,
    fall_rate: float = 1,
    signs: Signs | None = None,
) -> tuple[list[Fall], list[HazardStep], int]:
    """Return the falls, the hazard that they came from, and the end of the stay, which a fatal fall brings forward."""
    falls: list[Fall] = []
    steps: list[HazardStep] = []
    changes = hazard.change_times(booking, care) + (signs.change_times() if signs else [])
    at, end = booking.admit, booking.discharge
    while at < end:
        rate = hazard.NOISE_FALLS_PER_DAY if noise else hazard.falls_per_day(booking, care, at, len(falls))
        rate *= fall_rate * (signs.ratio(at) if signs and not noise else 1)
        if not steps or steps[-1].falls_per_day != rate:
            steps.append(HazardStep(at, rate))
        until = min([end, *(change for change in changes if change > at)])
        fall_at = at + MINUTE + whole_minutes(rng.expovariate(rate / DAY))
        at = min(fall_at, until)
        if fall_at <= until and fall_at < end:
            probability = harm.NOISE_HARM_PROBABILITY if noise else harm.harm_probability(booking, care, at)
            falls.append(_fall(rng, at, probability, reported_share))
            if falls[-1].harm == "death":
                end = min(end, at + between(rng, 6 * HOUR, DAY))
    return falls, steps, end


def _fall(rng: Random, at: int, harm_probability: float, reported_share: float) -> Fall:
    level = harm.draw_harm(rng, harm_probability)
    # Drawn whether used or not, so that the reported share changes nothing else in a history.
    reported_at = at + between(rng, 10 * MINUTE, 8 * HOUR)
    noted_at = at + between(rng, 10 * MINUTE, 2 * HOUR)
    return Fall(
        at=at,
        harm=level,
        harm_probability=harm_probability,
        injury=rng.choice(harm.INJURIES[level]),
        assisted=rng.random() < ASSISTED_SHARE,
        reported_at=reported_at if rng.random() < reported_share else None,
        noted_at=noted_at if rng.random() < NOTED_SHARE else None,
    )
