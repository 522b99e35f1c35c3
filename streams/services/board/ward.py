"""A ward's patients in the order that they need attention."""

import re
from collections import Counter
from datetime import datetime
from itertools import takewhile
from typing import Literal, NamedTuple

import msgspec

from models.judging.traits import overdue_at
from schemas.records.outputs import Alert, Band, Risk
from schemas.records.outputs.risks import validated_risk
from schemas.settings.site import Site
from streams.services.board.history import History, Point
from streams.services.board.needs import Need, need_of
from streams.services.board.ranking import BANDS, urgency
from streams.services.board.wording import ALERTS, SHOWN_ELSEWHERE, duration, is_about_injury, label, percent, reason

TREND_SECONDS = 24 * 3600
CHANGE_OF_CHANCE = 1.25
"""A model's risk must change by this factor, and by a tenth of a point, to be called a trend."""


class Trend(NamedTuple):
    direction: Literal["up", "down", "changed", "steady", "new"]
    text: str


class Row(NamedTuple):
    token: str
    risk: Risk
    chance: float | None
    trend: Trend
    stale: bool
    reasons: list[tuple[str, bool]]
    """Each reason comes with whether it sets the band, and those that do come first."""
    injury: list[str]
    alerts: list[Alert]
    unseen: list[Alert]
    tags: list[Alert]
    """This holds one unseen alert of each kind."""


class Overview(NamedTuple):
    """What a page says of the whole ward. A template would take much longer to go through the rows."""

    bands: Counter[Band]
    needs: Counter[Need]
    """A patient is counted in `bands` if scored, and otherwise in `needs`."""
    stale: int
    simulated: bool
    modelled: bool
    has_severity: bool
    facilities: int


def overview_of(rows: list[Row]) -> Overview:
    return Overview(
        bands=Counter(row.risk.band for row in rows if row.risk.band != "none"),
        needs=Counter(need_of(row.risk) for row in rows if row.risk.band == "none"),
        stale=sum(row.stale for row in rows),
        simulated=any(row.risk.simulated for row in rows),
        modelled=any(row.chance is not None for row in rows),
        has_severity=any(row.risk.severity for row in rows),
        facilities=len({row.risk.facility for row in rows}),
    )


def facility_of(rows: list[Row]) -> str | None:
    """A ward's page follows the facility that most of its patients are in."""
    return Counter(row.risk.facility for row in rows).most_common(1)[0][0] if rows else None


def ward_rows(history: History, ward: str, now: datetime, site: Site) -> list[Row]:
    """Patients on leave come last."""
    points = history.points_in_ward(ward, now.timestamp() - TREND_SECONDS)
    alerts, ranked = history.alerts_in_ward(ward), []
    for token, risk in sorted(history.in_ward(ward).items(), key=lambda pair: (bed_order(pair[1]), pair[0])):
        published = msgspec.to_builtins(risk)
        gravest_first = sorted(alerts[token], key=lambda alert: -list(ALERTS).index(alert.kind))
        unseen = [alert for alert in gravest_first if not alert.seen]
        row = Row(
            token=token,
            risk=risk,
            chance=validated_risk(published),
            trend=trend_of(points[token], now.timestamp()),
            stale=is_stale(risk, now, site),
            reasons=_reasons(risk, site),
            injury=[label(factor.name, site) for factor in risk.factors if is_about_injury(factor.name, site)],
            alerts=gravest_first,
            unseen=unseen,
            tags=_tags(unseen),
        )
        ranked.append(((risk.status == "admitted", urgency(published)), row))
    return [row for _, row in sorted(ranked, key=lambda pair: pair[0], reverse=True)]


def bed_order(risk: Risk) -> tuple[bool, list[tuple[bool, int, str]]]:
    """Bed 2 comes before bed 10, numbers before letters, and those with no bed last."""
    parts = re.findall(r"(\d{1,18})|([^\W\d_]+)", (risk.bed or "").casefold())
    return not risk.bed, [(bool(letters), int(digits or 0), letters) for digits, letters in parts]


def _tags(unseen: list[Alert]) -> list[Alert]:
    """A fall that is not reported is also a fall in a note, which then goes without saying."""
    by_kind: dict[str, Alert] = {}
    for alert in unseen:
        by_kind.setdefault(alert.kind, alert)
    if "undocumented_fall" in by_kind:
        by_kind.pop("suspected_fall", None)
    return list(by_kind.values())


def is_stale(risk: Risk, now: datetime, site: Site) -> bool:
    """The engine marks a silent feed. If the engine itself has stopped, only the score's age shows it."""
    return risk.stale or now > overdue_at(risk.as_of, site)


def deciding_factors(risk: Risk) -> set[str]:
    return {name for rule in risk.criteria for name in rule.split("+")}


def _reasons(risk: Risk, site: Site) -> list[tuple[str, bool]]:
    deciding = deciding_factors(risk)
    if "age_65" in deciding and any(factor.name == "age_80" for factor in risk.factors):
        deciding.add("age_80")
    reasons = [
        (reason(factor, risk, site), factor.name in deciding)
        for factor in risk.factors
        if factor.name in deciding or not (is_about_injury(factor.name, site) or factor.name in SHOWN_ELSEWHERE)
    ]
    return sorted(reasons, key=lambda pair: not pair[1])


def trend_of(points: list[Point], now: float) -> Trend:
    """Return the last change of band among a day's scores, or failing that the change in a validated model's risk."""
    points = list({point.at: point for point in points}.values())  # of several at one moment, only the last stood
    points = [point for point in points if point.band != "none"]
    if not points:
        return Trend("new", "New")
    first, last = points[0], points[-1]
    is_new = now - first.at < TREND_SECONDS
    if last.band != "unknown":  # a scale that lapsed and was redone is no change in risk
        lead = list(takewhile(lambda point: point.band == "unknown", points))
        points = [*lead, *(point for point in points if point.band != "unknown")]
    for before, after in zip(points[-2::-1], points[::-1], strict=False):
        if before.band != after.band:
            return _change_of_band(before.band, after.band, duration(now - after.at), is_new)
    if first.chance is not None and last.chance is not None:
        low, high = sorted((first.chance, last.chance))
        if high >= max(low * CHANGE_OF_CHANCE, low + 0.001):
            return Trend("up" if last.chance == high else "down", f"From {percent(first.chance)}")
    return Trend("new", "New") if is_new else Trend("steady", "Steady")


def _change_of_band(before: Band, after: Band, ago: str, is_new: bool) -> Trend:
    """Unknown is neither above low nor above moderate: it ranks high only so that someone looks."""
    if before == "unknown" and is_new:
        return Trend("new", "New")
    if after != "high" and "unknown" in (before, after):
        return Trend("changed", f"Was {before}")
    return Trend("up", f"Up {ago} ago") if BANDS[after] > BANDS[before] else Trend("down", f"Down {ago} ago")
