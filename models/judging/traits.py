"""What the patients in beds are like, read from their risk records, and how far that has moved between two periods.

Training and the board both count with these functions, so a difference between them is never one of definition.
"""

import math
from collections.abc import Iterator, Mapping
from datetime import datetime, time, timedelta
from typing import NamedTuple

from models.features.labels import capitalised, label_of
from models.features.needs import MODEL_INPUTS
from schemas.records.outputs import Risk
from schemas.settings.site import Site, hours

EVERYONE = "nights"
"""Every patient has this trait, so its count is the number of nights."""
FEWEST_NIGHTS = 2000
"""A patient is counted on about five nights, so with this many chance moves Cohen's h by about 0.05."""
DRIFTED_FROM = 0.25
"""An input has drifted once Cohen's h is this large, as from 50% to 38%, from 10% to 4%, or from 2% to none."""
LEVELS = (0.002, 0.005, 0.01, 0.02, 0.05)
"""Calibration is shown in the ranges of 24-hour risk that these divide."""
CALIBRATED = 0.8, 1.25
"""A model is calibrated while the falls that are seen, for each one expected, are within these."""
RESCORE_GRACE = timedelta(hours=1)
OF_PERSON = {"female": "Female", "under_65": "Under 65", "over_80": "80 or older"}
NOT_INPUTS = ("model", "age_65", "age_80", "nurse_concern")


class Shift(NamedTuple):
    trait: str
    before: float
    now: float

    @property
    def size(self) -> float:
        """This is Cohen's h, which weighs a change in a rare trait as it does one in a common trait."""
        return 2 * abs(math.asin(math.sqrt(self.now)) - math.asin(math.sqrt(self.before)))

    @property
    def has_drifted(self) -> bool:
        return self.size >= DRIFTED_FROM


def is_miscalibrated(expected: float, seen: int, standard_errors: float) -> bool:
    is_close = CALIBRATED[0] * expected <= seen <= CALIBRATED[1] * expected
    return not is_close and abs(seen - expected) > standard_errors * math.sqrt(expected)


def overdue_at(scored_at: datetime, site: Site) -> datetime:
    """Return the time by which a running engine has surely replaced a score."""
    return scored_at + hours(site.rescore_hours) + RESCORE_GRACE


def nights_of(risk: Risk, until: datetime, site: Site) -> Iterator[datetime]:
    """Yield each midnight before `until` at which this record was an inpatient's current score."""
    if risk.status != "admitted" or risk.setting != "inpatient" or risk.stale or risk.band == "none":
        return
    until = min(until, overdue_at(risk.as_of, site))
    midnight = datetime.combine(risk.as_of.astimezone(site.zone).date(), time(), site.zone)
    while midnight < until:
        if midnight >= risk.as_of:
            yield midnight
        midnight += timedelta(days=1)


def traits_of(risk: Risk, site: Site) -> list[str]:
    age = risk.age
    person = {
        "female": risk.sex == "female",
        "under_65": age is not None and age < 65,
        "over_80": age is not None and age >= 80,
    }
    return [
        EVERYONE,
        *(name for name, holds in person.items() if holds),
        *(f"scored:{name}" for name in risk.scales if name in site.scales),
        *(f"factor:{factor.name}" for factor in risk.factors if factor.name not in NOT_INPUTS),
        *(f"missing:{name}" for name in risk.missing),
    ]


def shares_of(counts: Mapping[str, int]) -> dict[str, float] | None:
    """Return each trait's share of the nights, or None where there are too few nights to go by."""
    nights = counts.get(EVERYONE, 0)
    if nights < FEWEST_NIGHTS:
        return None
    return {name: count / nights for name, count in sorted(counts.items()) if name != EVERYONE}


def shifts(before: Mapping[str, float], now: Mapping[str, float]) -> list[Shift]:
    """Compare every trait that either period has, with the largest change first."""
    found = [Shift(name, before.get(name, 0), now.get(name, 0)) for name in sorted({*before, *now})]
    return sorted(found, key=lambda shift: -shift.size)


def trait_label(trait: str, site: Site) -> str:
    kind, _, name = trait.partition(":")
    if kind == "factor":
        return capitalised(site.factor_label(name))
    if kind == "risk":
        return f"The model's risk is {100 * float(name):g}% or more"
    if kind == "scored":
        return f"Has a {label_of(name, site)} score"
    if trait == f"missing:{MODEL_INPUTS}":
        return "The model lacks inputs, so the rules stand in"
    if kind == "missing":
        return "No recent fall-risk scale" if name == "scale" else f"{capitalised(label_of(name, site))} not known"
    return OF_PERSON[trait]
