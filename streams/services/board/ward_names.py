"""Keeps apart the wards of different facilities that have the same name."""

import sqlite3
from collections.abc import Mapping
from datetime import tzinfo
from typing import TypeVar

from msgspec.structs import replace

from schemas.records.outputs import Alert, Fall, Risk
from schemas.settings.site import Site

Record = TypeVar("Record", bound=Risk | Fall | Alert)


def shown_as(ward: str, facility: str, owner: str) -> str:
    return ward if facility == owner else f"{ward} ({facility})"


def zone_of(ward: str, db: sqlite3.Connection, site: Site) -> tzinfo:
    """Return the zone in which a ward's months turn, which is its facility's. The name is as the board shows it."""
    if not site.facilities:
        return site.zone
    owner = db.execute("SELECT facility FROM ward_names WHERE ward = ?", (ward,)).fetchone()
    named = (facility for facility in site.facilities if ward.endswith(f" ({facility})"))
    return site.at(owner[0] if owner else next(named, None)).zone


class WardNames:
    """The first facility to use a name keeps it, so that its pages keep their addresses. Another's is `4W (OAK)`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._owners: dict[str, str] = dict(db.execute("SELECT ward, facility FROM ward_names"))
        self.shared: dict[str, str] = {}
        """This holds each name that a second facility has been seen to use, with the facility that keeps it."""

    def settle(self, owners: Mapping[str, str]) -> None:
        """Follow what an earlier board decided, since a rebuild may read the facilities in another order."""
        with self._db as db:
            db.executemany("INSERT OR IGNORE INTO ward_names VALUES (?, ?)", owners.items())
        self._owners = {**owners, **self._owners}

    def named(self, record: Record) -> Record:
        """Return the record itself if no ward of it needs its facility added."""
        changes: dict[str, object] = {}
        if record.ward and (ward := self._name(record.ward, record.facility)) != record.ward:
            changes["ward"] = ward
        if isinstance(record, Risk):
            spells = tuple([replace(one, ward=self._name(one.ward, one.facility)) for one in record.spells])
            if spells != record.spells:
                changes["spells"] = spells
        return replace(record, **changes) if changes else record

    def _name(self, ward: str, facility: str | None) -> str:
        if not (ward and facility):
            return ward
        if ward not in self._owners:
            self._db.execute("INSERT OR IGNORE INTO ward_names VALUES (?, ?)", (ward, facility))
        if (owner := self._owners.setdefault(ward, facility)) != facility:
            self.shared[ward] = owner
        return shown_as(ward, facility, owner)
