"""Looks over the rows that a query gave, and tells the user what is wrong with them. It quotes none."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from schemas.read.warehouse.casts import is_midnight
from schemas.read.warehouse.columns import ENTERED_LATER, KINDS, WarehouseError
from schemas.read.warehouse.database import Connection, literal
from schemas.read.warehouse.typed import NOT_YET, TIMES, Quirks, version_of
from schemas.settings.site import Site
from schemas.settings.tables import Tables

FEWEST_REFUSED = 3
"""A query is refused if one column cannot be read in over half of its rows, and in at least this many."""
CODES_AN_ID = 1.5
"""Ids are shared if each has more codes than this. The counts are estimates, which take no memory."""
FEWEST_DATES = 10
"""A column holds dates if it has at least this many times, and every one is midnight."""
NO_ROW = r"^[\s,;|\x1a]*(\(\d+ rows?(\(s\))? affected\)|Completion time: \S+)?[\s,;|\x1a]*$"
"""Such a line is blank, or is what SQL Server writes under a result."""

Say = Callable[[str], None]


def review(connection: Connection, rows: str, kind: str, place: str, warn: Say) -> int:
    """Refuse a column that is mostly unreadable, say what cannot be used, and count the rows with no `known_at`."""
    assumed = "assumed" if "known_at" in KINDS[kind].columns else "false"
    counts = f"count(*), count_if({assumed}), count_if(patient NOT IN (SELECT patient FROM staged.stays))"
    found = connection.execute(f"SELECT problem, doubt, {counts} {rows} GROUP BY ALL ORDER BY ALL").fetchall()
    if not (total := sum(count for _, _, count, *_ in found)):
        warn(f"{place} gives no rows.")
    causes, unknown, strangers = Counter[tuple[str, bool]](), 0, 0
    for problem, doubt, count, undated, unplaced in found:
        causes[problem or doubt, bool(problem)] += count if problem or doubt else 0
        if not problem:
            unknown, strangers = unknown + undated, strangers + unplaced
    for (cause, is_left_out), count in (+causes).items():
        if cause != NOT_YET and count > total / 2 and count >= FEWEST_REFUSED:
            raise WarehouseError(f"{place}: in {count:,} of {total:,} rows, {cause}.")
        warn(f"{place}: {count:,} of {total:,} rows {'are left out' if is_left_out else 'lack a detail'}, as {cause}.")
    if strangers and (kind != "patients" or strangers == total):
        warn(
            f"{place}: {strangers:,} of {total:,} rows are of patients with no row in `stays`. If they have one, "
            "give `patient` the same number in both, with the same leading zeros."
        )
    return unknown


def quirks_of(connection: Connection, rows: str, kind: str, site: Site, settings: Tables) -> Quirks:
    def exists(condition: str) -> bool:
        return bool(connection.execute(f"SELECT 1 {rows} WHERE {condition} LIMIT 1").fetchall())

    is_mixed = bool(settings.delay_hours) and kind in ENTERED_LATER and exists("assumed") and exists("NOT assumed")
    corrected = f"assumed AND {version_of(kind)} IN (SELECT {version_of(kind)} {rows} WHERE NOT assumed)"
    return Quirks(_dates(connection, rows, kind, settings.timezone or site.timezone), is_mixed and exists(corrected))


def _dates(connection: Connection, rows: str, kind: str, zone: str) -> tuple[str, ...]:
    """Return the columns whose dates were saved as times. Taken as midnight, their rows would be known a day early."""
    if kind in TIMES and "day" not in TIMES[kind]:
        return ()
    found = []
    for name, is_timed in (("happened_at", "day IS NULL"), ("known_at", "NOT assumed")):
        timed = f"{rows} WHERE problem IS NULL AND {name} IS NOT NULL AND {is_timed}"
        enough = f"SELECT count(*) = {FEWEST_DATES} FROM ({timed} LIMIT {FEWEST_DATES})"
        other = f"{timed} AND NOT {is_midnight(name, literal(zone))} LIMIT 1"
        if connection.execute(enough).fetchall()[0][0] and not connection.execute(other).fetchall():
            found.append(name)
    return tuple(found)


def check_ids(connection: Connection, rows: str, kind: str, warn: Say) -> None:
    """The id of a whole form, or a number that each of two tables counts up, would make one row replace another."""
    if "code" in KINDS[kind].columns:
        counts = "approx_count_distinct(hash(patient, id)), approx_count_distinct(hash(patient, id, code, stay))"
        ids, coded = connection.execute(f"SELECT {counts} {rows} WHERE id <> '' AND NOT withdrawn").fetchall()[0]
        if coded > max(CODES_AN_ID * ids, ids + FEWEST_REFUSED):
            warn(
                f"tables.{kind}: many rows with different codes or stays share an `id`, so each replaces the last. "
                "Give each row an id of its own, or give none."
            )


def say_assumed(unknown: Counter[str], delay_hours: float, warn: Say) -> None:
    for assumed in dict.fromkeys(KINDS[kind].assumed for kind in +unknown):
        counts = ", ".join(
            f"{kind} ({count:,})" for kind, count in (+unknown).items() if KINDS[kind].assumed == assumed
        )
        warn(f"Rows with no known_at are taken as {assumed}: {counts}.")
    if delay_hours and (late := [kind for kind in ENTERED_LATER if unknown[kind]]):
        warn(
            f"So that no score is judged on what was entered later, such {' and '.join(late)} count only "
            f"{delay_hours:g} hours after that. Give known_at, or set tables.delay_hours."
        )


def keep_damaged(connection: Connection, folder: Path, copies: dict[Path, Path], warn: Say) -> None:
    connection.execute("CREATE TABLE staged.damaged (file VARCHAR, line BIGINT, undecoded BOOLEAN)")
    connection.execute(f"COPY staged.damaged TO {literal(folder / 'damaged.parquet')}")
    if connection.execute("FROM duckdb_tables() WHERE table_name = 'reject_errors'").fetchall():
        connection.execute(
            "INSERT INTO staged.damaged SELECT file_path, line, bool_or(error_type = 'INVALID ENCODING') "
            "FROM reject_errors JOIN reject_scans USING (scan_id, file_id) "
            f"WHERE NOT regexp_matches(csv_line, {literal(NO_ROW)}) GROUP BY ALL"
        )
        for copy, file in copies.items():
            connection.execute("UPDATE staged.damaged SET file = ? WHERE file = ?", [str(file), str(copy.resolve())])
        for name, count, line in connection.execute(
            "SELECT file, count(*), min(line) FROM staged.damaged GROUP BY ALL ORDER BY ALL"
        ).fetchall():
            warn(f"{name}: lines that cannot be cut into cells or decoded, from line {line:,} on: {count:,}.")
        (first := folder / "damaged" / "query-0").mkdir(parents=True)
        connection.execute(f"COPY staged.damaged TO {literal(first / 'lines.parquet')}")
