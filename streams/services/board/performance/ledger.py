"""Keeps the running sums behind the performance page, as the store takes each record."""

import sqlite3
from bisect import bisect_right
from collections.abc import Sequence

from models.judging.traits import LEVELS, nights_of, traits_of
from schemas.records.outputs import OPEN, Alert, Risk
from schemas.records.outputs.anonymous import ERASED, BandChange
from schemas.settings.site import Site
from streams.services.board.bed_days import Place, month_of, spans
from streams.services.board.database import NO_WARD, census_token, successor_of
from streams.services.board.performance.band_days import Span, update_course

TABLES = ("band_stays", "band_totals", "pages", "page_totals", "nights", "night_totals", "trait_totals")


class Ledger:
    def __init__(self, db: sqlite3.Connection, site: Site) -> None:
        self._db, self._site = db, site

    def add_risk(self, token: str, risk: Risk, last: Risk | None, places: Sequence[Place]) -> None:
        """`last` is the stay's record before this one. Most records change nothing here."""
        nights = [at.timestamp() for at in nights_of(last, risk.as_of, self._site)] if last else []
        is_moved = not last or (last.spells, last.status, last.admitted_at) != (
            risk.spells,
            risk.status,
            risk.admitted_at,
        )
        is_banded = risk.status in OPEN and risk.band != "none"
        is_changed = is_banded and (not last or last.status not in OPEN or last.band != risk.band)
        if not (nights or is_moved or is_changed or risk.status not in OPEN):
            return
        at, stay = risk.as_of.timestamp(), census_token(risk.patient, risk.stay)
        until = at if risk.status in OPEN else float("inf")
        wards = [(ward, start, min(end, until)) for ward, start, end in spans(risk, places)]
        became = None
        if successor_of(risk) and risk.merged_into:
            became = census_token(risk.merged_into, risk.merged_stay or risk.stay), at
        update_course(self._db, stay, [(at, risk.band == "high")] if is_changed else [], wards, self._site, became)
        if last and (is_moved or risk.status not in OPEN):
            self._move_nights(token, wards)
        for night in nights:
            if last and (ward := _ward_at(night, wards)):
                self._add_night(token, night, ward, last)

    def add_change(self, change: BandChange) -> None:
        stay = census_token(ERASED, change.stay)
        update_course(self._db, stay, [(change.at.timestamp(), change.high)], None, self._site)

    def add_alert(self, alert: Alert) -> None:
        """An alert that is still open may page again, and each page counts where and when it went out."""
        at = alert.as_of.timestamp()
        if alert.priority != "notify":
            return
        if self._db.execute("INSERT OR IGNORE INTO pages VALUES (?, ?)", (alert.alert, at)).rowcount:
            self._db.execute(
                "INSERT INTO page_totals VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET pages = pages + 1",
                (alert.ward or NO_WARD, month_of(at, self._site.at(alert.facility).zone)),
            )

    def _add_night(self, token: str, at: float, ward: str, risk: Risk) -> None:
        month = month_of(at, self._site.at(risk.facility).zone)
        self._db.executemany(
            "INSERT INTO trait_totals VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET nights = nights + 1",
            [(month, trait) for trait in traits_of(risk, self._site)],
        )
        for score in (risk.boosted, risk.cox if risk.cox and risk.cox.calibrated else None):
            if score:
                night = score.model, ward, month, bisect_right(LEVELS, score.risk_24h), score.risk_24h
                if self._db.execute(
                    "INSERT OR IGNORE INTO nights VALUES (?, ?, ?, ?, ?, ?, ?)", (token, at, *night)
                ).rowcount:
                    self._count_night(1, *night)

    def _move_nights(self, token: str, wards: list[Span]) -> None:
        """A move or a discharge that is entered late changes where, or whether, the patient spent a night."""
        held = self._db.execute("SELECT at, model, ward, month, level, risk FROM nights WHERE stay = ?", (token,))
        for at, model, ward, *rest in held.fetchall():
            if (true_ward := _ward_at(at, wards)) == ward:
                continue
            self._count_night(-1, model, ward, *rest)
            self._db.execute("DELETE FROM nights WHERE stay = ? AND at = ? AND model = ?", (token, at, model))
            if true_ward:
                self._count_night(1, model, true_ward, *rest)
                self._db.execute(
                    "INSERT INTO nights VALUES (?, ?, ?, ?, ?, ?, ?)", (token, at, model, true_ward, *rest)
                )

    def _count_night(self, sign: int, model: str, ward: str, month: str, level: int, risk: float) -> None:
        self._db.execute(
            "INSERT INTO night_totals VALUES (?, ?, ?, ?, ?, ?)"
            " ON CONFLICT DO UPDATE SET nights = nights + excluded.nights, expected = expected + excluded.expected",
            (model, ward, month, level, sign, sign * risk),
        )


def _ward_at(at: float, wards: list[Span]) -> str | None:
    return next((ward for ward, start, end in wards if start <= at < end), None)
