"""Keeps the board's file bounded."""

import sqlite3

from schemas.settings.board import Board
from streams.services.board.bed_days import DAY
from streams.services.board.database import ON_THE_BOARD


def prune(db: sqlite3.Connection, board: Board, now: float) -> None:
    """A stay with a fall keeps its scores and alerts for as long as the register keeps the fall.

    Every stay keeps its risk at each midnight for that long, since calibration needs it if a fall is reported late.
    """
    cutoffs = {"trend": now - board.trend_days * DAY, "register": now - board.register_days * DAY}
    old = f"SELECT stay FROM stays WHERE NOT {ON_THE_BOARD} AND as_of < :register"
    needed = f"SELECT stay FROM stays WHERE {ON_THE_BOARD} OR as_of >= :trend UNION SELECT stay FROM falls"
    with db:
        db.execute("DELETE FROM falls WHERE at < :register", cutoffs)
        db.execute("DELETE FROM alerts WHERE NOT open AND as_of < :register", cutoffs)
        for table in ("places", "nights", "bed_days", "presence", "stays"):
            db.execute(f"DELETE FROM {table} WHERE stay IN ({old})", cutoffs)
        for table in ("scores", "alert_log"):
            db.execute(f"DELETE FROM {table} WHERE as_of < :trend AND stay NOT IN ({needed})", cutoffs)
        db.execute("DELETE FROM band_stays WHERE until < :register", cutoffs)
        db.execute("DELETE FROM pages WHERE at < :register", cutoffs)
        db.execute(
            "DELETE FROM names WHERE written_at < :trend AND patient NOT IN (SELECT patient FROM stays)", cutoffs
        )
