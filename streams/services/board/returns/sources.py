"""Where the command line gets its returns: from the board's own file, or from records that were scored just now."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory

from schemas.errors import UserError
from schemas.records.outputs import OPEN, AnyOutput, Fall, Risk, to_json
from schemas.settings.site import Site
from streams.runtime.processes import user_name
from streams.services.board.audit import Audit, AuditFailed
from streams.services.board.database import board_file, connect, unusable
from streams.services.board.history import History
from streams.services.board.store import Published, Store

OF_STAY = attrgetter("stay", "status", "admitted_at", "partial_history", "spells", "ward", "facility", "age", "sex")


@contextmanager
def boards_history(site: Site) -> Iterator[History]:
    """Read the file as it is at one moment, which is safe while the board is running."""
    if not (file := board_file(site, ".sqlite")).is_file():
        raise UserError(
            f"There is no board history at {file}. Run this as the board's user with its site file, or name files of "
            "messages."
        )
    try:
        with closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as db:
            db.execute("BEGIN")
            yield History(db)
    except sqlite3.DatabaseError as error:
        raise unusable(file, error) from None


def audit_export(site: Site, patients: list[str]) -> None:
    file = board_file(site, ".audit.jsonl")
    try:
        Audit(file).record(f"{user_name()} (command line)", "export_falls", patients=patients)
    except AuditFailed as error:
        raise UserError(f"Nothing was exported, since the audit file {file} cannot be written: {error}.") from None


@contextmanager
def history_of(batches: Iterable[Iterable[AnyOutput]], site: Site) -> Iterator[History]:
    """Keep the records as a board would, in a private scratch file."""
    with TemporaryDirectory() as folder, closing(connect(Path(folder) / "history.sqlite")) as db:
        store = Store(db, site)
        store.resume("files")
        store.take(Published("risk", 0, 0, 0, to_json(one)) for one in _for_returns(chain.from_iterable(batches)))
        yield History(db)


def _for_returns(records: Iterable[AnyOutput]) -> Iterator[Risk | Fall]:
    """Most risk records only give a new score, which no return reads."""
    last: dict[str, object] = {}
    for record in records:
        if isinstance(record, Risk):
            before, last[record.patient] = last.get(record.patient), OF_STAY(record)
            if before != last[record.patient] or record.status not in OPEN:
                yield record
        elif isinstance(record, Fall):
            yield record
