"""Reads what the store has kept, as the topics' own types."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from msgspec.json import Decoder

from schemas.records.outputs import Alert, Band, Fall, Risk
from schemas.records.outputs.anonymous import ERASED
from schemas.records.outputs.names import Names
from schemas.settings.site import Site
from streams.services.board.bed_days import FOREVER, Place, by_month
from streams.services.board.database import NOT_ERASED, ON_THE_BOARD, census_token, stay_token, successor_of
from streams.services.board.names import decode_names
from streams.services.board.needs import Need, need_of
from streams.services.board.ward_names import shown_as, zone_of

EVERYTHING, FALLS = "everything", "falls"
"""These scopes, like each ward, have a version that rises when something in them changes."""
IN_WARD = f"SELECT stay FROM stays WHERE {ON_THE_BOARD} AND ward = :ward"
CODED_AND_UNDECIDED = (
    "falls.status = 'doubtful' AND coalesce(json_extract(CAST(falls.record AS TEXT), '$.coded[0]'),"
    " json_extract(CAST(falls.record AS TEXT), '$.between')) NOTNULL"
)
PRESENCE_BY_DAY = """
WITH RECURSIVE days(start) AS (
    SELECT min(since) FROM presence UNION ALL
    SELECT (SELECT min(since) FROM presence WHERE since >= (CAST(start / 86400 AS INTEGER) + 1) * 86400)
    FROM days WHERE start NOTNULL
) SELECT start, (SELECT max(until) FROM presence WHERE CAST(since / 86400 AS INTEGER) = CAST(start / 86400 AS INTEGER))
FROM days WHERE start NOTNULL"""
"""This steps from day to day through the indexes, since grouping would read years of stays."""

_risk, _fall, _alert = Decoder(Risk).decode, Decoder(Fall).decode, Decoder(Alert).decode


def ward_scope(ward: str) -> str:
    return f"ward/{ward}"


class Point(NamedTuple):
    at: float
    band: Band
    chance: float | None


class Census(NamedTuple):
    ward: str
    bands: dict[str, int]
    unseen: int
    needs: Counter[Need]
    """These are the patients whose band is "none"."""


class History:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    @property
    def db(self) -> sqlite3.Connection:
        """A page that has tables of its own reads them through this."""
        return self._db

    def _one(self, query: str, *values: object) -> Any:
        row = self._db.execute(query, values).fetchone()
        return row[0] if row else None

    def version(self, scope: str) -> int:
        return self._one("SELECT version FROM versions WHERE scope = ?", scope) or 0

    def last_written(self, topic: str) -> float | None:
        return self._one("SELECT max(written_at) FROM offsets WHERE topic = ?", topic)  # type: ignore[no-any-return]

    def is_feed_silent(self) -> bool:
        """Marking scores as stale is itself a record, so the time of the last record does not show a dead feed."""
        last = self._one(f"SELECT max(rowid) FROM stays WHERE {ON_THE_BOARD}")
        return bool(self._one("SELECT json_extract(CAST(record AS TEXT), '$.stale') FROM stays WHERE rowid = ?", last))

    def census(self) -> list[Census]:
        wards: dict[str, dict[str, int]] = defaultdict(dict)
        for ward, band, n in self._db.execute(
            f"SELECT ward, band, count(*) FROM stays WHERE {ON_THE_BOARD} GROUP BY 1, 2 ORDER BY 1"
        ):
            wards[ward][band] = n
        unseen = dict(
            self._db.execute(
                "SELECT stays.ward, count(DISTINCT stay) FROM stays CROSS JOIN alerts USING (stay) WHERE open"
                f" AND {ON_THE_BOARD} AND json_extract(CAST(alerts.record AS TEXT), '$.seen') IS NULL GROUP BY 1"
            )
        )
        needs: dict[str, Counter[Need]] = defaultdict(Counter)
        for ward, record in self._db.execute(f"SELECT ward, record FROM stays WHERE {ON_THE_BOARD} AND band = 'none'"):
            needs[ward][need_of(_risk(record))] += 1
        return [Census(ward, bands, unseen.get(ward, 0), needs[ward]) for ward, bands in wards.items()]

    def in_ward(self, ward: str) -> dict[str, Risk]:
        rows = self._db.execute(f"SELECT stay, record FROM stays WHERE {ON_THE_BOARD} AND ward = ?", (ward,))
        return {token: _risk(record) for token, record in rows}

    def left_ward(self, ward: str, since: float) -> dict[str, Risk]:
        """Return the latest records of those who were on the ward at some time after `since`, and are not now."""
        rows = self._db.execute(
            "SELECT record FROM stays WHERE status = 'discharged' AND ward = :ward AND as_of > :since UNION"
            " SELECT record FROM places AS move INDEXED BY places_by_time CROSS JOIN stays USING (stay)"
            " WHERE move.at > :since AND stays.ward != :ward AND status NOT IN ('cancelled', 'merged') AND :ward ="
            " (SELECT ward FROM places WHERE stay = move.stay AND at < move.at ORDER BY at DESC LIMIT 1)",
            {"ward": ward, "since": since},
        )
        risks = [_risk(record) for (record,) in rows]
        risks = [risk for risk in risks if not risk.discharged_at or risk.discharged_at.timestamp() > since]
        return {stay_token(risk.patient, risk.stay): risk for risk in risks if risk.patient != ERASED}

    def points_in_ward(self, ward: str, since: float) -> dict[str, list[Point]]:
        """Return each stay's scores, from the one that stood at `since`."""
        points = defaultdict(list)
        for token, at, band, chance in self._db.execute(
            f"SELECT stay, as_of, band, chance FROM ({IN_WARD}) AS here CROSS JOIN scores USING (stay) WHERE as_of >="
            " coalesce((SELECT max(as_of) FROM scores WHERE stay = here.stay AND as_of <= :since), :since)"
            " ORDER BY as_of, scores.rowid",
            {"ward": ward, "since": since},
        ):
            points[token].append(Point(at, band, chance))
        return points

    def alerts_in_ward(self, ward: str) -> dict[str, list[Alert]]:
        """Return the open alerts of those who are on the ward now, wherever they were raised."""
        alerts = defaultdict(list)
        rows = self._db.execute(f"SELECT stay, record FROM alerts WHERE open AND stay IN ({IN_WARD})", {"ward": ward})
        for token, record in rows:
            alerts[token].append(_alert(record))
        return alerts

    def stay(self, token: str) -> Risk | None:
        record = self._one("SELECT record FROM stays WHERE stay = ?", token)
        return _risk(record) if record else None

    def open_stay(self, patient: str) -> Risk | None:
        query = f"SELECT record FROM stays INDEXED BY stays_by_patient WHERE patient = ? AND {ON_THE_BOARD}"
        return _risk(record) if (record := self._one(query, patient)) else None

    def became(self, token: str) -> str:
        """Follow a stay through its merges and new numbers, to the last that the board holds."""
        seen = [token]
        while self._one("SELECT status FROM stays WHERE stay = ?", seen[-1]) == "merged":
            successor = (risk := self.stay(seen[-1])) and successor_of(risk)
            if not successor or successor in seen or not self.stay(successor):
                break
            seen.append(successor)
        return seen[-1]

    def names(self, patient: str) -> Names:
        record = self._one("SELECT record FROM names WHERE patient = ?", patient)
        return decode_names(record) if record else Names(patient)

    def scores(self, token: str, since: float = -FOREVER) -> list[Risk]:
        query = "SELECT record FROM scores WHERE stay = ? AND as_of >= ? ORDER BY as_of, rowid"
        return [_risk(record) for (record,) in self._db.execute(query, (token, since))]

    def score_before(self, token: str, at: float) -> Risk | None:
        query = "SELECT record FROM scores WHERE stay = ? AND as_of < ? ORDER BY as_of DESC, rowid DESC LIMIT 1"
        return _risk(record) if (record := self._one(query, token, at)) else None

    def places(self, token: str) -> list[Place]:
        query = "SELECT at, ward, bed, in_bed FROM places WHERE stay = ? ORDER BY at"
        return [Place(*row) for row in self._db.execute(query, (token,))]

    def open_alerts(self, token: str) -> list[Alert]:
        query = "SELECT record FROM alerts WHERE open AND stay = ? ORDER BY as_of"
        return [_alert(record) for (record,) in self._db.execute(query, (token,))]

    def alert_log(self, token: str, before: float) -> list[Alert]:
        query = "SELECT record FROM alert_log WHERE stay = ? AND as_of < ? ORDER BY as_of, rowid"
        return [_alert(record) for (record,) in self._db.execute(query, (token, before))]

    def fall(self, name: str) -> Fall | None:
        record = self._one("SELECT record FROM falls WHERE fall = ?", name)
        return _fall(record) if record else None

    def falls_in_stay(self, token: str) -> list[Fall]:
        query = "SELECT record FROM falls WHERE stay = ? AND status != 'dismissed' ORDER BY at"
        return [_fall(record) for (record,) in self._db.execute(query, (token,))]

    def falls_with(self, *statuses: str, changed_since: float = -FOREVER) -> list[tuple[Fall, float]]:
        """Return each fall with the time that it was first found, oldest first."""
        marks = ", ".join("?" * len(statuses))
        wanted = f"status IN ({marks}) AND as_of >= ? AND {NOT_ERASED}"
        query = f"SELECT record, found_at FROM falls WHERE {wanted} ORDER BY found_at, fall"
        return [(_fall(record), found_at) for record, found_at in self._db.execute(query, (*statuses, changed_since))]

    def wards_of(self, fall: Fall) -> list[str | None]:
        """A fall with no time and no ward may have been on any ward of its stay, so it is each one's to look into."""
        stay = self.stay(stay_token(fall.patient, fall.stay)) if fall.between and not fall.ward else None
        return [fall.ward, *(spell.ward for spell in (stay.spells if stay else ()) if spell.counted)]

    def awaiting_review(self) -> list[list[str | None]]:
        """Return the wards of each fall that waits for a reviewer. Every page asks, so few records are decoded."""
        rows = self._db.execute(
            "SELECT json_extract(CAST(record AS TEXT), '$.ward'), record FROM falls"
            f" WHERE status IN ('suspected', 'doubtful') AND {NOT_ERASED}"
        )
        return [[ward] if ward else self.wards_of(_fall(record)) for ward, record in rows.fetchall()]

    def wards_at(self, facility: str) -> dict[str, str]:
        """Return each name that a ward of the facility may have, with the name that the board shows it by."""
        owners = self._db.execute("SELECT ward, facility FROM ward_names")
        return {ward: shown_as(ward, facility, owner) for ward, owner in owners}

    def register(self) -> list[tuple[str | None, Fall]]:
        """Return falls in the order they happened, each with its stay's token if the stay's days are counted."""
        rows = self._db.execute(
            "SELECT stays.stay, stays.status, falls.record FROM falls LEFT JOIN stays ON stays.stay = falls.stay"
            f" WHERE falls.status IN ('reported', 'confirmed', 'suspected') OR {CODED_AND_UNDECIDED} ORDER BY at"
        )
        register = []
        for token, status, record in rows.fetchall():
            fall = _fall(record)
            if not token:
                token = census_token(fall.patient, fall.stay)
                status = self._one("SELECT status FROM stays WHERE stay = ?", token)
            register.append((None if status in (None, "cancelled", "merged") else token, fall))
        return register

    def totals(self) -> list[tuple[str, str, float, int, int]]:
        """Return, by ward and month, the days in beds that have since been left, alerts, and alerts that notified."""
        query = "SELECT ward, month, round(days, 6) AS rounded, alerts, notified FROM totals WHERE rounded OR alerts"
        return self._db.execute(query).fetchall()

    def in_beds_since(self) -> list[tuple[str, float]]:
        return self._db.execute("SELECT ward, since FROM stays WHERE status = 'admitted' AND since NOTNULL").fetchall()

    def days_so_far(self, now: datetime, site: Site) -> Iterator[tuple[str, str, float]]:
        """Yield the ward, the month and the days of those who are still in their beds, which `totals` lacks."""
        for ward, since in self.in_beds_since():
            for month, days in by_month(since, now.timestamp(), zone_of(ward, self._db, site)):
                yield ward, month, days

    def presence(self) -> list[tuple[float, float]]:
        """Return, for each day's new stays, when the first began and when any was last known to be in a bed."""
        return self._db.execute(PRESENCE_BY_DAY).fetchall()
