"""A read-only copy of the state topic. A state stays packed, so whoever asks for one gets a copy of their own."""

from collections.abc import Iterable
from typing import Any

from schemas.records.events import END_OF_TIME, UNDATED
from schemas.records.keys import SHARED
from schemas.records.sent import Description
from streams.engine.packing import keep_furthest, peek_heard_at, peek_state, unpack_state
from streams.engine.state import PatientState


class Mirror:
    """One thread writes this while another reads it."""

    def __init__(self) -> None:
        self._packed: dict[str, bytes] = {}
        self.heard_at = UNDATED
        """The feed last said anything about any patient at this time."""

    def take(self, changelog: Iterable[Any]) -> None:
        """An erased patient's tombstone removes them from here as it does from the score workers."""
        keep_furthest(self._packed, records := list(changelog))
        for packed in {record.key: record.value for record in records}.values():
            if packed and peek_state(packed)[1] != END_OF_TIME:
                self.heard_at = max(self.heard_at, peek_heard_at(packed))

    def state(self, key: str) -> PatientState | None:
        """Return the state that holds this key's chart, through any merges. Each redirect leads to a lesser key."""
        state = unpack_state(packed) if (packed := self._packed.get(key)) else None
        if state and state.home:
            home = self.state(state.home)
            return home if home and key in home.absorbed else state
        return state

    def description(self, name: str) -> Description | None:
        """Return what the feed has said about a shared resource, such as a Medication."""
        state = self.state(SHARED + name)
        resource = state.record.chart.resources.get(name) if state else None
        return resource.description if resource else None
