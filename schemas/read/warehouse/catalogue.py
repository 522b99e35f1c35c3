"""Finds the files that are the tables which the site file's queries name."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from schemas.read.warehouse.columns import KINDS
from schemas.settings.tables import Tables

SUFFIX = re.compile(r"\.((snappy\.|zstd\.|gz\.)?parquet|pq|(csv|tsv|psv|txt)(\.gz)?)$", re.IGNORECASE)
TOKEN = re.compile(r"""--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'|"((?:[^"]|"")*)"|(\w+)""", re.DOTALL)


class Catalogue(NamedTuple):
    tables: dict[str, list[Path]]
    """Each table that a query names has its file, or its parts."""
    others: list[Path]
    """These files are in the same folders, and no query names them."""
    paths: list[Path]
    """Of the paths that were given, these hold the tables."""


def is_parquet(file: Path) -> bool:
    return file.suffix.lower() in (".parquet", ".pq")


def names_in(settings: Tables) -> set[str]:
    """Return every word of the queries that may be the name of a table or a column, in lower case."""
    queries = [*settings.views.values(), *(query for kind in KINDS for query in getattr(settings, kind))]
    found = (quoted.replace('""', '"') or word for query in queries for quoted, word in TOKEN.findall(query))
    return {name.lower() for name in found if name}


def catalogue_of(paths: Iterable[Path], settings: Tables | None) -> Catalogue:
    found = Catalogue({}, [], [])
    names = names_in(settings) if settings else set()
    for path in dict.fromkeys(paths) if names else ():
        files = _files_in(path)
        tables = {name: parts for name, parts in _tables(path, files).items() if name in names}
        for name, parts in tables.items():
            found.tables.setdefault(name, []).extend(parts)
        if used := {file for parts in tables.values() for file in parts}:
            found.paths.append(path)
            found.others.extend(file for file in files if file not in used)
    return found


def _files_in(path: Path) -> list[Path]:
    """Spark and its like leave files such as _SUCCESS beside the parts of a table."""
    if not path.is_dir():
        return [path] if path.is_file() else []
    files = (file for file in path.rglob("*") if file.is_file())
    ignored = (".", "~$", "_SUCCESS", "_temporary", "_delta_log", "__MACOSX")
    return sorted(file for file in files if not any(part.startswith(ignored) for part in file.relative_to(path).parts))


def _tables(root: Path, files: list[Path]) -> dict[str, list[Path]]:
    """A file is a table by its name or by its path. So is a folder, of all that it holds, unless a file has its name.

    The folder that was given is a table only if no file in it has a name that could be one's, as with part-0.parquet.
    """
    by_file: dict[str, list[Path]] = {}
    by_folder: dict[str, list[Path]] = {}
    for file in files:
        if SUFFIX.search(file.name):
            parts = SUFFIX.sub("", (file.relative_to(root).as_posix() if file != root else file.name).lower()).split(
                "/"
            )
            for name in {parts[-1], "/".join(parts)}:
                by_file.setdefault(name, []).append(file)
            for name in {*parts[:-1], *("/".join(parts[:n]) for n in range(1, len(parts)))}:
                by_folder.setdefault(name, []).append(file)
    if root.is_dir() and by_file and all(re.search(r"\d", name) for name in by_file):
        by_folder.setdefault(root.resolve().name.lower(), [file for file in files if SUFFIX.search(file.name)])
    return by_folder | by_file
