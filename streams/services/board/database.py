"""The SQLite file, and the names that things go by in it."""

import errno
import os
import shutil
import sqlite3
from importlib.resources import files
from pathlib import Path

from platformdirs import user_data_path

from schemas.errors import UserError
from schemas.records.outputs import Risk, digest
from schemas.records.outputs.anonymous import ERASED, nameless
from schemas.settings.site import Site

FORMAT = 1
FULL_BYTES = 2**20
NO_WARD = "(no ward)"
ON_THE_BOARD = "status IN ('admitted', 'on_leave')"
NOT_ERASED = f"json_extract(CAST(record AS TEXT), '$.patient') != '{ERASED}'"


def board_file(site: Site, suffix: str) -> Path:
    return ((site.board.data or user_data_path("fallwatch") / "board") / site.kafka.prefix).with_suffix(suffix)


def stay_token(patient: str, stay: str | None) -> str:
    """Name a stay in an address, which proxies log and browsers remember, without its identifiers."""
    return digest([patient, stay])


def successor_of(risk: Risk) -> str | None:
    """Return the token of the stay that this one became by a merge, a move or a new number, if it did."""
    now = risk.merged_into, risk.merged_stay or risk.stay
    return stay_token(risk.merged_into, now[1]) if risk.merged_into and now != (risk.patient, risk.stay) else None


def census_token(patient: str, stay: str | None) -> str:
    """Return the token of the same stay once it has no name."""
    return stay_token(ERASED, stay if patient == ERASED else nameless(patient, stay))


def owner_only(path: Path | str, flags: int) -> int:
    """Open a file that holds patient data, so that only this user can read it."""
    descriptor = os.open(path, flags | os.O_CREAT, 0o600)
    os.fchmod(descriptor, 0o600)
    return descriptor


def connect(file: Path) -> sqlite3.Connection:
    """Each thread needs its own. SQLite gives its journal files the mode of the main one."""
    try:
        if not file.exists():
            os.close(owner_only(file, os.O_WRONLY))
        file.chmod(0o600)
        db = sqlite3.connect(file, check_same_thread=False)
        if db.execute("PRAGMA user_version").fetchone()[0] not in (0, FORMAT):
            raise sqlite3.DatabaseError("another release wrote it")
        db.executescript(
            f"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
            f"PRAGMA user_version = {FORMAT}; {(files(__package__) / 'tables.sql').read_text()}"
        )
    except (OSError, sqlite3.DatabaseError) as error:
        raise unusable(file, error) from None
    return db


def is_disk_full(error: BaseException, file: Path) -> bool:
    """SQLite reports a full disk as a mere I/O error if it is the journal's index that cannot grow."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    is_full = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
    return is_full or shutil.disk_usage(file.parent).free < FULL_BYTES


def unusable(file: Path, error: BaseException) -> UserError:
    """Only a file that is damaged should be moved away, since it holds more history than the topics do."""
    if is_disk_full(error, file):
        return UserError(f"The disk that holds {file} is full. Free some space, and keep that file: it is sound.")
    if isinstance(error, OSError | sqlite3.OperationalError):
        return UserError(f"The board cannot use {file}: {error}. Keep it, and check its disk and permissions.")
    return UserError(f"The board cannot use {file}: {error}. Move it away, and the board rebuilds it from the topics.")
