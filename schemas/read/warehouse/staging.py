"""Runs the site file's queries once, and keeps their typed rows in scratch files."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import duckdb

from schemas.read.warehouse.casts import EMPTY, cast_of, macros
from schemas.read.warehouse.catalogue import Catalogue, column_names, is_parquet
from schemas.read.warehouse.columns import ENTERED_LATER, KINDS, WarehouseError
from schemas.read.warehouse.database import Connection, connect, explained, file_list, literal, quoted, scan_of
from schemas.read.warehouse.delimited import layout_of
from schemas.read.warehouse.review import Say, check_ids, keep_damaged, quirks_of, review, say_assumed
from schemas.read.warehouse.typed import NO_QUIRKS, typed_query
from schemas.settings.site import Site
from schemas.settings.tables import Tables

ROWS_A_GROUP, NOTES_A_GROUP, GROUPS_A_FILE = 122_880, 4096, 8
"""A scratch file is small enough to be sorted in memory."""
ROWS_A_QUERY = 10**12
"""A row's `n` is its place in its query's result, plus this for each query of its kind that came before."""


@dataclass
class Warehouse:
    """The typed rows of a warehouse. It may be passed to another process, and lasts as long as its folder does."""

    folder: Path
    memory_mb: int
    shards: int = 1
    undated: int = 0
    """So many results, doses and falls did not say when they became known."""

    @contextmanager
    def opened(self, shard: int | None = None) -> Iterator[Connection]:
        """Give a connection with a view of each kind, for one shard or for all. `typed_query` lists their columns.

        The view `damaged` has the file and line of each row that could not be cut into cells. Shard 0 holds them.
        """
        with closing(connect(self.folder, f"spill-{shard}", self.memory_mb)) as connection, explained("[tables]"):
            for kind in (*KINDS, "damaged"):
                connection.execute(f"CREATE VIEW {kind} AS {self.scan(kind, shard)}")
            yield connection

    def files(self, kind: str, shard: int | None = None, query: int | str = "*") -> list[Path]:
        if shard is None or (kind == "damaged" and shard == 0):
            return sorted(self.folder.glob(f"{kind}/query-{query}/*.parquet"))
        return sorted(self.folder.glob(f"{kind}/cut-*/shard={shard}/*.parquet"))

    def scan(self, kind: str, shard: int | None = None, query: int | str = "*") -> str:
        files = self.files(kind, shard, query) or [self.folder / f"{kind}.parquet"]
        return f"FROM read_parquet({file_list(files)}, hive_partitioning = false)"


def stage(
    catalogue: Catalogue, site: Site, folder: Path, warn: Say, progress: Say = lambda _: None, *, judged: bool = False
) -> Warehouse:
    """Every query is checked before any is run. `delay_hours` applies only where the scores are to be `judged`."""
    settings = site.tables or Tables()
    if not judged:
        settings = settings.model_copy(update={"delay_hours": 0})
    if not settings.stays:
        raise WarehouseError(
            "[tables] has no query for `stays`, so no row can belong to a stay: see docs/reference/tables.md."
        )
    warehouse, files = Warehouse(folder, settings.memory_mb), [f for parts in catalogue.tables.values() for f in parts]
    with closing(connect(folder, "spill", settings.memory_mb, files)) as connection:
        connection.execute(macros(settings.timezone or site.timezone, settings.date_order))
        copies = _add_tables(connection, catalogue, site, settings, folder)
        queries = _checked(connection, catalogue, site, settings, warehouse)
        unknown = Counter[str]()
        for (kind, number), (place, query) in queries.items():
            with explained(place):
                (folder / kind).mkdir(exist_ok=True)
                tick = partial(progress, f"Reading {place}")
                _write(connection, query(), folder, kind, number, tick)
                quirks = quirks_of(connection, warehouse.scan(kind, query=number), kind, site, settings)
                for name in quirks.dates:
                    warn(f"{place}: every `{name}` is midnight, so each is taken as a date with no time.")
                if quirks != NO_QUIRKS:
                    _write(connection, query(quirks), folder, kind, number, tick)
                connection.execute(f"CREATE OR REPLACE VIEW staged.stays AS {warehouse.scan('stays')}")
                unknown[kind] += review(connection, warehouse.scan(kind, query=number), kind, place, warn)
        with explained("[tables]"):
            for kind in KINDS:
                check_ids(connection, warehouse.scan(kind), kind, warn)
            keep_damaged(connection, folder, copies, warn)
    say_assumed(unknown, settings.delay_hours, warn)
    warehouse.undated = sum(unknown[kind] for kind in ENTERED_LATER)
    for copy in copies:
        copy.unlink()
    return warehouse


def _add_tables(
    connection: Connection, catalogue: Catalogue, site: Site, settings: Tables, folder: Path
) -> dict[Path, Path]:
    """Make a view of each table and of each of the site's own views. Return the file that each copy was made of."""
    names, copies = column_names(settings), dict[Path, Path]()
    for name, files in catalogue.tables.items():
        layouts = []
        for file in (file for file in files if not is_parquet(file)):
            copy = folder / f"copy-{len(copies)}.csv"
            if layout := layout_of(file, names, settings.encoding or site.encoding, copy):
                layouts.append(layout)
                copies |= {copy: file} if layout.file == copy else {}
        # A file with not even a header has no rows, and any column that a query may ask of it.
        nothing = f"SELECT {', '.join(f'NULL::VARCHAR AS {quoted(one)}' for one in sorted(names))} LIMIT 0"
        with explained(f"The table {name} ({files[0]})"):
            connection.execute(f"CREATE VIEW {quoted(name)} AS {scan_of(files, layouts) or nothing}")
    for name, query in settings.views.items():
        if name.lower() in catalogue.tables:
            raise WarehouseError(f"tables.views.{name} has the name of one of the tables: give it another.")
        _add_view(connection, quoted(name), query, f"tables.views.{name}", catalogue)
    return copies


def _add_view(connection: Connection, view: str, query: str, place: str, catalogue: Catalogue) -> dict[str, str]:
    """Return the type of each of its columns."""
    with explained(place, catalogue.tables):
        statements = connection.extract_statements(query)
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            raise WarehouseError(f"{place} must be one SELECT. For several, give a list of them.")
        connection.execute(f"CREATE VIEW {view} AS {statements[0].query}")
        return {name.lower(): kind for name, kind, *_ in connection.execute(f"DESCRIBE {view}").fetchall()}


def _checked(
    connection: Connection, catalogue: Catalogue, site: Site, settings: Tables, warehouse: Warehouse
) -> dict[tuple[str, int], tuple[str, Callable[..., str]]]:
    """Return each query's place in the site file, and what gives its typed form. Write each kind's file of no rows."""
    queries: dict[tuple[str, int], tuple[str, Callable[..., str]]] = {}
    connection.execute("CREATE SCHEMA staged")
    for kind, (columns, _, _) in KINDS.items():
        nothing = f"(SELECT {', '.join(f'{EMPTY[wanted]} AS {name}' for name, wanted in columns.items())} LIMIT 0)"
        types = {name: found for name, found, *_ in connection.execute(f"DESCRIBE {nothing}").fetchall()}
        empty = literal(warehouse.folder / f"{kind}.parquet")
        connection.execute(f"COPY ({typed_query(kind, nothing, types, kind, site, settings)}) TO {empty}")
        connection.execute(f"CREATE OR REPLACE VIEW staged.stays AS {warehouse.scan('stays')}")
        for number, query in enumerate(own := getattr(settings, kind)):
            place, view = f"tables.{kind}" + (f", query {number + 1}" if len(own) > 1 else ""), f'"{kind} {number}"'
            found = _add_view(connection, view, query, place, catalogue)
            if found.keys() >= column_names(settings):  # SELECT * from a file with nothing in it
                found = {name: found[name] for name in columns}
            with explained(place):
                found |= dict.fromkeys(_empty_and_mistyped(connection, view, kind, found), "NULL")
            typed = partial(typed_query, kind, view, found, place, site, settings)
            typed()  # this refuses a wrong column
            queries[kind, number] = place, typed
    return queries


def _empty_and_mistyped(connection: Connection, view: str, kind: str, found: dict[str, str]) -> Iterator[str]:
    """Parquet gives a type even to a column with nothing in it, and whatever wrote the file had to guess that."""
    for name, wanted in KINDS[kind].columns.items():
        is_mistyped = name in found and not cast_of(name, wanted, found[name], "'UTC'")
        if is_mistyped and not connection.execute(f"FROM {view} WHERE {quoted(name)} IS NOT NULL LIMIT 1").fetchall():
            yield name


def _write(connection: Connection, query: str, folder: Path, kind: str, number: int, tick: Callable[[], None]) -> None:
    """The query runs in a thread of its own, so that progress is shown and an interrupt is heard meanwhile."""
    rows = f"SELECT * REPLACE (n + {number * ROWS_A_QUERY} AS n) FROM ({query})"
    shutil.rmtree(out := folder / kind / f"query-{number}", ignore_errors=True)
    sizes = f"ROW_GROUP_SIZE {NOTES_A_GROUP if kind == 'notes' else ROWS_A_GROUP}, ROW_GROUPS_PER_FILE {GROUPS_A_FILE}"
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(connection.execute, f"COPY ({rows}) TO {literal(out)} (FORMAT parquet, {sizes})")
        try:
            tick()
            while not wait([running], 1).done:
                tick()
        except BaseException:
            connection.interrupt()
            raise
        running.result()
