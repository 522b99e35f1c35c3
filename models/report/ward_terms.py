"""What each way of flagging patients would mean on a ward, in the units that the first page uses."""

from msgspec import Struct

from models.dataset.landmarks import Landmarks
from models.judging.options import Option
from models.judging.thresholds import operating
from models.report.names import score_names
from models.stats.arrays import Mask
from models.stats.cells import is_small
from models.stats.discrimination import sensitivity
from models.stats.estimates import Estimate, proportion
from schemas.settings.site import Site

BEDS = 30
ALIKE_OF_100 = 3
"""A larger difference in the falls flagged is stated, even where it may be chance."""


class OnTheWard(Struct):
    """A figure is None if it would rest on a small count."""

    name: str
    falls_flagged: Estimate | None
    median_lead_hours: float | None
    share_flagged: float | None
    pages_a_shift: Estimate | None
    """This is for a ward of `BEDS` occupied beds."""


def option_name(option: Option, at: Landmarks, site: Site) -> str:
    name = score_names(at, site)[option.score]
    return f"{name} {at.scales[option.score].high:g} or more" if option.score in at.scales else name


def shift_hours(site: Site) -> float:
    return 24 / len(site.board.shifts)


def on_the_ward(option: Option, at: Landmarks, site: Site) -> OnTheWard:
    point = operating("", None, option.flags, at)
    flagged = _falls_flagged(option, at) if option.can_be_shown(at.fell) else None
    name = option_name(option, at, site)
    return OnTheWard(name, flagged, point.median_lead_hours, point.share_flagged, pages_a_shift(option, site))


def _falls_flagged(option: Option, at: Landmarks) -> Estimate:
    """Where all or none were flagged, the patients do not vary, and Wilson's interval stands in."""
    caught, missed = option.caught_and_missed(at.fell)
    if not (caught and missed):
        return proportion(caught, caught + missed)
    found = sensitivity(option.flags.astype(float), at.fell, at.patients).estimate
    return Estimate(found.value, found.se, max(found.low, 0), min(found.high, 1))


def pages_a_shift(option: Option, site: Site, within: Mask | None = None) -> Estimate | None:
    if not option.pages or is_small(option.pages.sent.sum()) or not (rate := option.pages.per_bed_day(within)):
        return None
    bed_days = BEDS * shift_hours(site) / 24
    return Estimate(rate.value * bed_days, rate.se * bed_days, max(rate.low, 0) * bed_days, rate.high * bed_days)


def more_of_100(gain: Estimate) -> str:
    """Put a difference in the share of falls flagged into words that follow "flags"."""
    value, low, high = (round(100 * x) for x in (gain.value, gain.low, gain.high))
    if low == high == 0:
        return "the same number of falls"
    difference = f"{abs(value)} {'more' if gain.value > 0 else 'fewer'} of every 100 falls"
    if gain.low <= 0 <= gain.high:
        ends = (f"{-low} fewer" if low else "no fewer"), (f"{high} more" if high else "no more")
        if abs(value) > ALIKE_OF_100:
            return f"{difference}, which may be chance ({ends[0]} to {ends[1]})"
        return f"about as many falls (from {ends[0]} to {ends[1]} in every 100)"
    nearer, further = sorted((abs(low), abs(high)))
    return f"{difference} ({nearer or 'under 1'} to {further})"
