"""Opens DuckDB on a warehouse's files and on nothing else, and words its errors without their data."""

import glob
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from schemas.limits import MESSAGE_BYTES
from schemas.read.warehouse.catalogue import is_parquet
from schemas.read.warehouse.columns import WarehouseError
from schemas.read.warehouse.delimited import Layout

Connection = duckdb.DuckDBPyConnection
EMPTY_CELLS = ("", "NULL", r"\N")


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_list(files: Iterable[Path]) -> str:
    return "[" + ", ".join(literal(glob.escape(str(file.resolve()))) for file in files) + "]"


def connect(scratch: Path, spill: str, memory_mb: int, files: Iterable[Path] = ()) -> Connection:
    """One thread gives rows in the order of their files on every machine. What exceeds the memory spills to disk."""
    settings: dict[str, str | bool | int | float | list[str]] = {
        "threads": 1,
        "memory_limit": f"{memory_mb}MiB",
        "temp_directory": str(scratch / spill),
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
    }
    connection = duckdb.connect(config=settings)
    folders = {scratch.resolve(), *(file.resolve().parent for file in files)}
    allowed = {spelling for folder in map(str, folders) for spelling in (folder, glob.escape(folder))}
    connection.execute(
        "SET TimeZone = 'UTC'; SET enable_progress_bar = false; "
        f"SET allowed_directories = [{', '.join(map(literal, allowed))}]; SET enable_external_access = false"
    )
    return connection


def scan_of(files: list[Path], layouts: list[Layout]) -> str:
    """Return SQL that reads a table's parts. Every column of a CSV is text, so no type rests on a sample of rows."""
    scans = []
    if parquet := list(filter(is_parquet, files)):
        scans.append(f"FROM read_parquet({file_list(parquet)}, union_by_name = true, hive_types_autocast = false)")
    alike: dict[str, list[Path]] = {}
    for file, separator, skipped, headings in layouts:
        columns = ", ".join(f"{literal(heading)}: 'VARCHAR'" for heading in headings)
        packing = "gzip" if file.suffix.lower() == ".gz" else "none"
        options = f"delim = {literal(separator)}, skip = {skipped}, columns = {{{columns}}}, compression = '{packing}'"
        alike.setdefault(options, []).append(file)
    for options, parts in alike.items():
        scans.append(
            f"FROM read_csv({file_list(parts)}, {options}, auto_detect = false, header = true, quote = '\"', "
            f"escape = '\"', nullstr = [{', '.join(map(literal, EMPTY_CELLS))}], max_line_size = {MESSAGE_BYTES // 4}, "
            f"buffer_size = {MESSAGE_BYTES // 2}, hive_partitioning = false, store_rejects = true)"
        )
    return " UNION ALL BY NAME ".join(scans)


@contextmanager
def explained(place: str, tables: Iterable[str] = ()) -> Iterator[None]:
    """An error in binding a query quotes only names. One in running it may quote a cell, so its text is never shown."""
    try:
        yield
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.Error as error:
        raise WarehouseError(f"{place}: {_cause(error, sorted(tables))}") from None


def _cause(error: duckdb.Error, tables: list[str]) -> str:
    text = str(error)
    said = " ".join(re.split(r"\n\n|\n\tCandidate functions", text)[0].partition("Error: ")[2].split())
    if isinstance(error, duckdb.CatalogException) and (name := re.match(r"Table with name (.*?) does not exist", said)):
        return (
            f"there is no table {name[1]}. Give the folder that holds {name[1]}.csv, {name[1]}.parquet or a folder "
            f"of that name, or correct the query. The tables that were found: {', '.join(tables) or 'none'}."
        )
    if isinstance(error, duckdb.ParserException | duckdb.BinderException | duckdb.CatalogException):
        is_type = re.search(r"type cast|Cannot (compare|mix)|explicit cast", said)
        hint = " Every column of a CSV is text: write TRY_CAST(column AS DOUBLE) or local_time(column)."
        return f"{said.rstrip('.!')}. Correct the query.{hint if is_type else ''}"
    if isinstance(error, duckdb.OutOfMemoryException):
        return "it needs more memory or disk: raise tables.memory_mb, or set TMPDIR to a folder with more room."
    if isinstance(error, duckdb.PermissionException):
        return "a query may read only the tables that are given on the command line. Name a table without quotes."
    if isinstance(error, duckdb.ConversionException):
        column = re.search(r"when casting from source column (\w+)\s*(\n\nLINE \d+:|$)", text)
        return (
            f"{f'the column {column[1]}' if column else 'a column'} holds a value that is not of the type that the "
            "query needs. Compare text with text, as in code = '12', and use TRY_CAST or local_time in place of CAST."
        )
    if isinstance(error, duckdb.IOException):
        return "a file cannot be read or written. Export it again if it is cut short, and check that TMPDIR has room."
    return (
        f"DuckDB stopped with {type(error).__name__}, whose text is withheld as it may quote a row. Check that each "
        "file is whole, and that the query's functions can take every value: TRY(...) gives NULL where one cannot."
    )
