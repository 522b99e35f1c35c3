"""Takes erased patients out of the board's file. Their stays, falls and alerts still count, under no name."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec

from schemas.records.outputs import Alert, Fall, Risk, to_json
from schemas.records.outputs.anonymous import ERASED, anonymous
from streams.engine.erasure import key_digest
from streams.services.board.database import stay_token

SKEW_SECONDS = 5
"""A later fall or alert is of a new stay, which the board read before the tombstone that is on another topic."""

_decode = msgspec.json.Decoder(Risk | Fall | Alert).decode


class Erased:
    """Remembers who has been erased, since the topics hold their older records for a while yet."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._times: dict[str, float] = dict(db.execute("SELECT digest, at FROM erased"))
        self._unswept: dict[str, float] = {}
        self._has_dropped = False

    def add(self, times: Mapping[str, float]) -> None:
        """`times` gives the time of erasure by a key's digest. Call `sweep` in the same transaction."""
        news = {digest: at for digest, at in times.items() if at > self._times.get(digest, 0)}
        self._db.executemany("REPLACE INTO erased VALUES (?, ?)", news.items())
        self._times |= news
        self._unswept |= news

    def covers(self, record: Risk | Fall | Alert, written_at: float) -> bool:
        """The clearings of a patient's alerts are written just after the erasure, and bear its time."""
        if not self._times:
            return False
        at = min(written_at, record.as_of.timestamp()) if isinstance(record, Alert) else written_at
        return self.is_later(record.patient, at)

    def is_later(self, patient: str, at: float) -> bool:
        """Say whether the patient was erased at this time or after it."""
        return bool(self._times) and at <= self._times.get(key_digest(patient), -1)

    def drop_names(self, patient: str) -> None:
        """The tombstone is on the names' own topic, so it follows them whatever the clocks say."""
        self._has_dropped |= self._db.execute("DELETE FROM names WHERE patient = ?", (patient,)).rowcount > 0

    def sweep(self, count_days: Callable[[str, Risk], None]) -> bool:
        """Make anonymous what is stored about those who have just been added. Return whether there were any."""
        has_dropped, self._has_dropped = self._has_dropped, False
        if not self._unswept:
            return has_dropped
        db = self._db
        for patient, written_at in db.execute("SELECT patient, written_at FROM names").fetchall():
            if self.is_later(patient, written_at):
                db.execute("DELETE FROM names WHERE patient = ?", (patient,))
        for row, token, risk in self._rows("stays"):
            new = stay_token(ERASED, risk.stay)
            for table in ("scores", "nights", "bed_days", "presence"):
                db.execute(f"DELETE FROM {table} WHERE stay = ?", (token,))
            db.execute("UPDATE OR REPLACE places SET stay = ?, bed = '' WHERE stay = ?", (new, token))
            db.execute(
                "UPDATE OR REPLACE stays SET stay = ?, patient = ?, status = ?, band = ?, record = ? WHERE rowid = ?",
                (new, ERASED, risk.status, risk.band, to_json(risk), row),
            )
            count_days(new, risk)
        for table, closing in (("falls", ""), ("alerts", ", open = 0")):
            for row, _, record in self._rows(table):
                values = stay_token(ERASED, record.stay), to_json(record), row
                db.execute(f"UPDATE {table} SET stay = ?, record = ?{closing} WHERE rowid = ?", values)
        db.executemany("DELETE FROM alert_log WHERE rowid = ?", [(row,) for row, *_ in self._rows("alert_log")])
        db.execute("UPDATE versions SET version = version + 1")
        self._unswept = {}
        return True

    def _rows(self, table: str) -> Iterator[tuple[int, str, Any]]:
        """Yield the rowid, the stay's token and the anonymous record of each row that is to be swept."""
        query = f"SELECT rowid, stay, as_of, json_extract(CAST(record AS TEXT), '$.patient') FROM {table}"
        for row, token, as_of, patient in self._db.execute(query).fetchall():
            at = self._unswept.get(key_digest(patient))
            if at is not None and (table == "stays" or as_of <= at + SKEW_SECONDS):
                (raw,) = self._db.execute(f"SELECT record FROM {table} WHERE rowid = ?", (row,)).fetchone()
                yield row, token, anonymous(_decode(raw), datetime.fromtimestamp(at, UTC))
