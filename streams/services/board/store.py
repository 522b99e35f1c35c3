"""Writes the public topics into SQLite. Records and their offsets commit together, and a repeat changes nothing."""

import logging
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from schemas.records.outputs import OPEN, Alert, Fall, Risk, to_json
from schemas.records.outputs.anonymous import ERASED, BandChange, anonymous
from schemas.records.outputs.risks import validated_risk
from schemas.settings.site import Site
from streams.engine.erasure import key_digest
from streams.services.board.bed_days import FOREVER, Place, by_month, month_of, spans
from streams.services.board.cards import OF_CARDS, add_card_record
from streams.services.board.database import NO_WARD, ON_THE_BOARD, census_token, stay_token, successor_of
from streams.services.board.erasure import Erased
from streams.services.board.history import EVERYTHING, FALLS, History, ward_scope
from streams.services.board.names import decode_names, keep_names
from streams.services.board.performance import ledger
from streams.services.board.pruning import prune
from streams.services.board.ward_names import WardNames, zone_of

OF_STAYS = ("stays", "scores", "places", "bed_days", "falls", "alerts", "alert_log")

log = logging.getLogger(__name__)
_decode = msgspec.json.Decoder(Risk | Fall | Alert).decode
_decode_census = msgspec.json.Decoder(Risk | Alert | BandChange).decode


class Published(NamedTuple):
    topic: str
    partition: int
    offset: int
    written_at: float
    value: bytes | None
    key: bytes | None = None


class Store:
    def __init__(self, db: sqlite3.Connection, site: Site) -> None:
        self._db = db
        self._site = site
        self._history = History(db)
        self._changed: set[str] = set()
        self._erased = Erased(db)
        self.wards = WardNames(db)
        self._ledger = ledger.Ledger(db, site)

    def resume(self, identity: str) -> dict[tuple[str, int], int]:
        """Return each partition's next offset. What was read from other topics than these is thrown away first."""
        with self._db as db:
            if (known := db.execute("SELECT identity FROM source").fetchone()) != (identity,):
                if known:
                    log.warning("these are not the topics that the board last read, so it is rebuilding its history")
                for table in ("source", "offsets", *OF_STAYS, "totals", "named", "names", "presence", *ledger.TABLES):
                    db.execute(f"DELETE FROM {table}")
                db.execute("INSERT INTO source VALUES (?, NULL)", (identity,))
                db.execute("UPDATE versions SET version = version + 1")
            return {(name, n): offset for name, n, offset in db.execute("SELECT topic, part, next FROM offsets")}

    def take(self, batch: Iterable[Published]) -> None:
        self._changed, reached = {EVERYTHING}, {}
        with self._sweeping() as db:
            for topic, partition, offset, written_at, value, key in batch:
                reached[topic, partition] = topic, partition, offset + 1, written_at
                if value is None and key and topic == "names":
                    self._erased.drop_names(key.decode(errors="replace"))
                    continue
                if value is None and key and topic == "risk":
                    self._erased.add({key_digest(key.decode(errors="replace")): written_at})
                    continue
                try:
                    if topic == "names":
                        self._add_names(value or b"", written_at)
                    elif topic != "census":
                        self._add(value or b"", written_at)
                    elif key and key.startswith(OF_CARDS):
                        add_card_record(db, value or b"")
                    elif isinstance(entry := _decode_census(value or b""), BandChange):
                        self._ledger.add_change(entry)
                    else:
                        self._add_from_census(self.wards.named(entry))
                except (msgspec.DecodeError, UnicodeDecodeError):
                    log.warning("skipped an unreadable record", extra={"source": f"{topic}/{partition}/{offset}"})
            db.executemany("REPLACE INTO offsets VALUES (?, ?, ?, ?)", reached.values())
            db.executemany(
                "INSERT INTO versions VALUES (?, 1) ON CONFLICT DO UPDATE SET version = version + 1",
                [(scope,) for scope in self._changed],
            )

    def erase(self, times: Mapping[str, float]) -> None:
        """`times` gives the time of each erasure on request, by the key's digest."""
        with self._sweeping():
            self._erased.add(times)

    @contextmanager
    def _sweeping(self) -> Iterator[sqlite3.Connection]:
        """Open a transaction that ends by making anonymous whoever has been erased in it."""
        with self._db as db:
            yield db
            is_swept = self._erased.sweep(self._count_days)
        if is_swept:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # the journal holds the pages as they were

    def prune(self, now: float) -> None:
        prune(self._db, self._site.board, now)

    def _add_names(self, raw: bytes, written_at: float) -> None:
        names = decode_names(raw)
        if not self._erased.is_later(names.patient, written_at):
            keep_names(self._db, names, written_at)
            wards = self._db.execute("SELECT ward FROM stays WHERE patient = ?", (names.patient,))
            self._changed.update(ward_scope(ward) for (ward,) in wards)

    def _add(self, raw: bytes, written_at: float) -> None:
        sent = _decode(raw)
        if (record := self.wards.named(sent)) is not sent:
            raw = to_json(record)
        if self._erased.covers(record, written_at):
            raw = to_json(record := anonymous(record))
        token = stay_token(record.patient, record.stay)
        if self._is_outdated(record, token):
            return
        if held := self._db.execute("SELECT ward FROM stays WHERE stay = ?", (token,)).fetchone():
            self._changed.add(ward_scope(held[0]))
        if isinstance(record, Risk):
            self._add_risk(token, record, raw)
        elif isinstance(record, Fall):
            self._add_fall(token, record, raw)
        else:
            self._add_alert(token, record, raw)

    def _add_from_census(self, record: Risk | Fall | Alert) -> None:
        """It counts only where the board does not hold the same stay or alert under its name."""
        token = stay_token(ERASED, record.stay)
        if isinstance(record, Risk):
            is_named = self._db.execute("SELECT 1 FROM named WHERE nameless = ?", (token,)).fetchone()
            if not is_named and not self._is_outdated(record, token):
                self._add_risk(token, record, to_json(record))
        elif isinstance(record, Alert):
            self._ledger.add_alert(record)
            at, month = record.as_of.timestamp(), self._month_raised(record)
            first = record.alert, token, record.ward or NO_WARD, month, record.priority == "notify"
            self._db.execute(
                "INSERT INTO alerts VALUES (?, ?, ?, ?, ?, 0, ?, ?)"
                " ON CONFLICT DO UPDATE SET notified = max(notified, excluded.notified)",
                (*first, at, to_json(replace(record, sequence=0))),
            )

    def _month_raised(self, alert: Alert) -> str:
        return month_of((alert.raised_at or alert.as_of).timestamp(), self._site.at(alert.facility).zone)

    def _claim(self, risk: Risk) -> None:
        """A stay's named record takes the place of the census's."""
        token = census_token(risk.patient, risk.stay)
        if self._db.execute("INSERT OR IGNORE INTO named VALUES (?)", (token,)).rowcount:
            for table in ("stays", "places", "bed_days", "presence"):
                self._db.execute(f"DELETE FROM {table} WHERE stay = ?", (token,))

    def _is_outdated(self, record: Risk | Fall | Alert, token: str) -> bool:
        """A record is outdated if the one that is held of its stay, fall or alert has a greater `sequence`."""
        if isinstance(record, Risk):
            held, name = "stays WHERE stay = ?", token
        elif isinstance(record, Fall):
            held, name = "falls WHERE fall = ?", record.fall
        else:
            held, name = "alerts WHERE alert = ?", record.alert
        fields = "json_extract(CAST(record AS TEXT), '$.sequence'), json_extract(CAST(record AS TEXT), '$.id')"
        sequence, last_id = self._db.execute(f"SELECT {fields} FROM {held}", (name,)).fetchone() or (0, "")
        return bool(sequence) and (record.order < sequence or (record.order, record.id) == (sequence, last_id))

    def _add_risk(self, token: str, risk: Risk, raw: bytes) -> None:
        """The engine restates a stay by repeating a record under a new `sequence`, and that becomes the latest."""
        at, ward = risk.as_of.timestamp(), risk.ward or NO_WARD
        self._changed.add(ward_scope(ward))
        last = self._history.stay(token)
        if risk.patient != ERASED:
            self._claim(risk)
        self._db.execute(
            "REPLACE INTO stays VALUES (?, ?, ?, ?, ?, ?, NULL, ?)",
            (token, risk.patient, ward, risk.status, risk.band, at, raw),
        )
        if risk.status in OPEN:
            chance = validated_risk(msgspec.to_builtins(risk))
            self._db.execute(
                "REPLACE INTO scores VALUES (?, ?, ?, ?, ?, ?)", (token, at, risk.id, risk.band, chance, raw)
            )
            self._displace_others(token, risk)
        if successor := successor_of(risk):
            self._hand_over(token, successor)
        if risk.status not in ("cancelled", "merged"):
            self._place(
                token, Place(at, ward, risk.bed or "", risk.status != "on_leave" and risk.setting == "inpatient")
            )
        self._count_days(token, risk)
        self._ledger.add_risk(token, risk, last, [] if risk.spells else self._history.places(token))

    def _displace_others(self, token: str, risk: Risk) -> None:
        """Only one of a patient's open stays is scored. Another has missed its discharge, and would never leave."""
        others = f"SELECT stay, ward FROM stays INDEXED BY stays_by_patient WHERE patient = ? AND {ON_THE_BOARD}"
        for other, ward in self._db.execute(others, (risk.patient,)).fetchall():
            if other != token:
                self._changed.add(ward_scope(ward))
                self._db.execute("UPDATE stays SET status = 'displaced' WHERE stay = ?", (other,))
                self._place(other, Place(risk.as_of.timestamp(), ward, "", False))
                if last := self._history.stay(other):
                    self._count_days(other, replace(last, status="discharged", discharged_at=risk.as_of))

    def _hand_over(self, retired: str, survivor: str) -> None:
        for table in ("scores", "places", "alert_log"):
            self._db.execute(f"UPDATE OR IGNORE {table} SET stay = ? WHERE stay = ?", (survivor, retired))
        self._count_days(survivor, self._history.stay(survivor))

    def _place(self, token: str, place: Place) -> None:
        last = "SELECT ward, bed, in_bed FROM places WHERE stay = ? AND at <= ? ORDER BY at DESC LIMIT 1"
        if self._db.execute(last, (token, place.at)).fetchone() != place[1:]:
            self._db.execute("REPLACE INTO places VALUES (?, ?, ?, ?, ?)", (token, *place))

    def _count_days(self, token: str, risk: Risk | None) -> None:
        days: dict[tuple[str, str], float] = defaultdict(float)
        since = None
        places = self._history.places(token) if risk and not risk.spells else []
        counted = list(spans(risk, places)) if risk else []
        if not (risk and counted):
            self._db.execute("DELETE FROM presence WHERE stay = ?", (token,))
        elif (until := counted[-1][2]) < FOREVER or not risk.stale:
            known = token, counted[0][1], risk.as_of.timestamp() if until == FOREVER else until
            self._db.execute("REPLACE INTO presence VALUES (?, ?, ?)", known)
        for ward, start, end in counted:
            if end == FOREVER:
                since = start
                continue
            for month, share in by_month(start, end, zone_of(ward, self._db, self._site)):
                days[ward, month] += share
        self._db.execute("UPDATE stays SET since = ? WHERE stay = ?", (since, token))
        self._db.execute("DELETE FROM bed_days WHERE stay = ?", (token,))
        self._db.executemany("INSERT INTO bed_days VALUES (?, ?, ?, ?)", [(token, *key, n) for key, n in days.items()])

    def _add_fall(self, token: str, fall: Fall, raw: bytes) -> None:
        self._changed.add(FALLS)
        as_of = (fall.as_of or fall.at).timestamp()
        self._db.execute(
            "INSERT INTO falls VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET stay = excluded.stay,"
            " at = excluded.at, status = excluded.status, as_of = excluded.as_of, record = excluded.record",
            (fall.fall, token, fall.at.timestamp(), fall.status, as_of, as_of, raw),
        )

    def _add_alert(self, token: str, alert: Alert, raw: bytes) -> None:
        self._ledger.add_alert(alert)
        at = alert.as_of.timestamp()
        first = alert.alert, token, alert.ward or NO_WARD, self._month_raised(alert)
        self._db.execute(
            "INSERT INTO alerts VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET open = excluded.open,"
            " stay = excluded.stay,"
            " notified = max(notified, excluded.notified), as_of = excluded.as_of, record = excluded.record",
            (*first, alert.priority == "notify", alert.state == "raised", at, raw),
        )
        self._db.execute("REPLACE INTO alert_log VALUES (?, ?, ?, ?)", (alert.id, token, at, raw))
