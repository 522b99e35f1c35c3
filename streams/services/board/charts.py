"""The geometry of the charts. The templates draw them as SVG."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from itertools import groupby
from typing import NamedTuple

import msgspec

from schemas.records.outputs import Band, Risk
from schemas.records.outputs.risks import validated_risk
from schemas.settings.site import Site
from streams.services.board.quality import ControlPoint
from streams.services.board.wording import charted_scales, label

TICK_HOURS = (1, 3, 6, 12, 24, 48, 96, 168, 336, 720, 2160, 8760)
MOST_TICKS = 7


class Axis(NamedTuple):
    low: float
    high: float
    start: float
    end: float
    ticks: Sequence[tuple[float, str]] = ()

    def at(self, value: float) -> float:
        """A value beyond the axis is drawn at its end."""
        share = (min(max(value, self.low), self.high) - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)


class Series(NamedTuple):
    title: str
    axis: Axis
    points: list[tuple[float, float]]


class StayChart(NamedTuple):
    time: Axis
    bands: list[tuple[Band, float, float]]
    series: Series | None


def value_axis(highest: float, start: float, end: float, unit: str = "") -> Axis:
    """Return an axis from zero to a round number."""
    highest = highest or 1
    rough = highest / 4
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * n for n in (1, 2, 2.5, 5, 10) if power * n >= rough)
    steps = math.ceil(highest / step)
    return Axis(0, steps * step, start, end, [(n * step, f"{n * step:g}{unit}") for n in range(steps + 1)])


def time_axis(first: datetime, last: datetime, zone: tzinfo, start: float, end: float) -> Axis:
    first = min(first, last - timedelta(hours=1))
    hours = next((n for n in TICK_HOURS if last - first <= timedelta(hours=n * MOST_TICKS)), TICK_HOURS[-1] * 50)
    tick, ticks = first.astimezone(zone).replace(hour=0, minute=0, second=0, microsecond=0), []
    while tick <= last:
        if tick >= first:
            ticks.append((tick.timestamp(), f"{tick:%H:%M}" if tick.hour else f"{tick.day} {tick:%b}"))
        tick += timedelta(hours=hours)
    return Axis(first.timestamp(), last.timestamp(), start, end, ticks)


def stay_chart(scores: Sequence[Risk], until: datetime, site: Site) -> StayChart:
    changes = [(band, next(run).as_of.timestamp()) for band, run in groupby(scores, lambda risk: risk.band)]
    ends = [*(at for _, at in changes[1:]), until.timestamp()]
    bands = [(band, at, end) for (band, at), end in zip(changes, ends, strict=True)]
    bands = [*(run for run in bands[:-1] if run[1] < run[2]), bands[-1]]
    return StayChart(time_axis(scores[0].as_of, until, site.zone, 84, 744), bands, _series(scores, site))


def _series(scores: Sequence[Risk], site: Site) -> Series | None:
    """Return a validated model's risk where there is one, and otherwise the nurses' scale."""
    chances = [(risk.as_of, validated_risk(msgspec.to_builtins(risk))) for risk in scores]
    title, unit = "Chance of a fall in the next 24 hours", "%"
    points = {at.timestamp(): 100 * chance for at, chance in chances if chance is not None}
    if not points and (scale := next(iter(charted_scales(scores[-1], site)), None)):
        title, unit = label(scale, site), ""
        points = {
            (risk.scale_at or risk.as_of).timestamp(): risk.scales[scale] for risk in scores if scale in risk.scales
        }
    return Series(title, value_axis(max(points.values()), 300, 190, unit), sorted(points.items())) if points else None


def control_axes(centre: float, points: Sequence[ControlPoint]) -> tuple[Axis, Axis]:
    """A month with few patient-days has limits so wide that they would flatten the rest, so the median sets the top."""
    every = math.ceil(len(points) / 6)
    months = [(n + 0.5, month_name(point.month)) for n, point in enumerate(points) if n % every == 0]
    highest = max(centre, sorted(point.upper for point in points)[len(points) // 2], *(point.rate for point in points))
    return Axis(0, len(points), 40, 512, months), value_axis(highest * 1.05, 200, 12)


def month_name(month: str) -> str:
    return f"{datetime.fromisoformat(f'{month}-01'):%b %Y}"
