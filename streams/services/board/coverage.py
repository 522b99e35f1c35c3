"""Which months the board has heard of from start to end."""

from collections.abc import Iterable

from schemas.settings.site import Site
from streams.services.board.bed_days import DAY, by_month, month_of

GAP = 7 * DAY
"""This long with no one in any bed is a gap in the feed."""


def months_running(now: float, site: Site) -> set[str]:
    """There are two while the month has turned at one facility and not at another."""
    return {month_of(now, site.at(facility).zone) for facility in (None, *site.facilities)}


def months_held(now: float, site: Site) -> tuple[str, str]:
    """Return the month after which the board's figures begin, and their last."""
    return month_of(now - site.board.register_days * DAY, site.zone), max(months_running(now, site))


def partial_months(months: Iterable[str], presence: list[tuple[float, float]], now: float, site: Site) -> set[str]:
    """`presence` has the times from and until which someone was known to be in a bed, in order."""
    began = reached = presence[0][0] if presence else now
    zone, partial = site.zone, months_running(now, site)
    for start, end in (*presence, (now, now)):
        if start - reached > GAP:
            partial.update(month for month, _ in by_month(reached, start, zone))
        reached = max(reached, end)
    return {month for month in months if month <= month_of(began, zone) or month in partial}
