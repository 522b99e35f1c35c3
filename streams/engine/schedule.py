"""Which patients a tick must look at. It is an index over their states, and is rebuilt from them."""

import heapq
from collections.abc import Collection
from datetime import datetime, timedelta

from schemas.records.events import END_OF_TIME
from streams.engine.state import PatientState, Standing, Tick

LONGEST_HOLD = timedelta(minutes=2)
"""A feed that is always late, as with a wrong time zone, delays an alert by no more than this."""


class Schedule:
    def __init__(self) -> None:
        self._due: dict[str, datetime] = {}
        self._heap: list[tuple[datetime, str]] = []
        self._standings: dict[str, Standing] = {}
        self._keys: dict[Standing, dict[str, datetime]] = {standing: {} for standing in Standing}
        """The keys are listed by standing, with when each was last heard of. Those who are away are left out."""
        self._overdue_falls: dict[str, datetime] = {}

    def update(self, state: PatientState) -> None:
        key, standing = state.key, state.standing
        if (before := self._standings.get(key, Standing.AWAY)) is not standing:
            self._keys[before].pop(key, None)
            self._standings[key] = standing
        if standing is Standing.AWAY:
            self._standings.pop(key, None)
        else:
            self._keys[standing][key] = state.heard_at
        is_held = standing is Standing.CATCHING_UP
        if state.due is None or is_held:
            self._due.pop(key, None)
        elif self._due.get(key) != state.due:
            self.book(key, state.due)
        if state.awaits_reports_until and not is_held:
            self._overdue_falls[key] = state.awaits_reports_until
        elif self._overdue_falls:
            self._overdue_falls.pop(key, None)

    def book(self, key: str, due: datetime) -> None:
        self._due[key] = due
        heapq.heappush(self._heap, (due, key))
        if len(self._heap) > 4 * len(self._due) + 64:
            self._heap = sorted((due, key) for key, due in self._due.items())

    def next_due(self) -> datetime | None:
        while self._heap:
            due, key = self._heap[0]
            if self._due.get(key) == due:
                return due
            heapq.heappop(self._heap)
        return None

    @property
    def holds_any(self) -> bool:
        """Whether some patient waits for old messages to stop arriving."""
        return bool(self._keys[Standing.CATCHING_UP])

    def needs(self, tick: Tick) -> bool:
        due = self.next_due()
        return (due is not None and due <= tick.at) or bool(self._wrongly_marked(tick) or self._unblocked(tick))

    def take(self, tick: Tick) -> list[str]:
        """The caller passes each of these to `update` again."""
        keys = {*self._wrongly_marked(tick), *self._unblocked(tick)}
        while (due := self.next_due()) is not None and due <= tick.at:
            key = heapq.heappop(self._heap)[1]
            del self._due[key]
            keys.add(key)
        return sorted(keys)

    def _wrongly_marked(self, tick: Tick) -> Collection[str]:
        return self._keys[Standing.CURRENT if tick.stale else Standing.STALE]

    def _unblocked(self, tick: Tick) -> list[str]:
        if not self._overdue_falls and not self._keys[Standing.CATCHING_UP]:
            return []
        reported = [key for key, until in self._overdue_falls.items() if until <= (tick.reports_until or until)]
        held_from = tick.at - LONGEST_HOLD if tick.catching_up else END_OF_TIME
        return reported + [key for key, heard_at in self._keys[Standing.CATCHING_UP].items() if heard_at < held_from]
