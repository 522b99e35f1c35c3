"""Patient-days: the time that a stay spent in each ward's beds, in each calendar month."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from typing import NamedTuple

from schemas.records.outputs import Fall, Risk
from schemas.settings.site import Site
from streams.services.board.database import NO_WARD

DAY = 86400.0
FOREVER = float("inf")
MONTH = re.compile(r"[12]\d{3}-(0[1-9]|1[0-2])", re.ASCII)


class Place(NamedTuple):
    at: float
    ward: str
    bed: str
    in_bed: bool


def spans(risk: Risk, places: Sequence[Place]) -> Iterator[tuple[str, float, float]]:
    """Yield each ward, with when the patient came and went.

    A record of format 1 has no spells, so `places` stand in.
    """
    if risk.spells:
        places = [Place(one.at.timestamp(), one.ward or NO_WARD, "", one.counted) for one in risk.spells]
    if risk.status in ("cancelled", "merged") or not places:
        return
    began = risk.admitted_at.timestamp() if risk.admitted_at and not risk.partial_history else places[0].at
    ended = (risk.discharged_at or risk.as_of).timestamp() if risk.status == "discharged" else FOREVER
    edges = [began, *(min(max(place.at, began), ended) for place in places[1:]), ended]
    for place, start, end in zip(places, edges, edges[1:], strict=False):
        if place.in_bed and start < end:
            yield place.ward, start, end


def month_of(at: float, zone: tzinfo) -> str:
    return datetime.fromtimestamp(at, zone).isoformat()[:7]


def month_of_fall(fall: Fall, site: Site) -> str:
    return month_of(fall.at.timestamp(), site.at(fall.facility).zone)


def by_month(start: float, end: float, zone: tzinfo) -> Iterator[tuple[str, float]]:
    while start < end:
        local = datetime.fromtimestamp(start, zone)
        turn = datetime(local.year + local.month // 12, local.month % 12 + 1, 1, tzinfo=zone).timestamp()
        yield local.isoformat()[:7], (min(turn, end) - start) / DAY
        start = turn
