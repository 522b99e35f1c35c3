"""The bed board."""

import heapq
from collections import defaultdict

from models.simulation.clock import MINUTE
from models.simulation.stay import Placement

TURNOVER = 30 * MINUTE


class Beds:
    """Gives each bed to one patient at a time. A full ward opens another bed, so nobody waits."""

    def __init__(self) -> None:
        self._free_from: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)

    def book(self, ward: str, start: int, end: int) -> Placement:
        beds = self._free_from[ward]
        number = heapq.heappop(beds)[1] if beds and beds[0][0] <= start else len(beds)
        heapq.heappush(beds, (end + TURNOVER, number))
        return Placement(start, end, ward, room=str(number // 2 + 1), bed="AB"[number % 2])
