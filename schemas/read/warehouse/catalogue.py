"""Finds the files that are the tables which the site file's queries name."""

import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from schemas.read.warehouse.columns import KINDS, TYPE_OF
from schemas.settings.tables import Tables

SUFFIX = re.compile(r"\.((snappy\.|zstd\.|gz\.)?parquet|pq|(csv|tsv|psv|txt)(\.gz)?)$", re.IGNORECASE)
TOKEN = re.compile(r"""--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'|"((?:[^"]|"")*)"|(\w+|,)""", re.DOTALL)


class Catalogue(NamedTuple):
    tables: dict[str, list[Path]]
    """Each table that a query names has its file, or its parts."""
    others: list[Path]
    """These files are in the same folders, and no query names them."""
    paths: list[Path]
    """Of the paths that were given, these hold the tables."""


def is_parquet(file: Path) -> bool:
    return file.suffix.lower() in (".parquet", ".pq")


def _words(settings: Tables) -> list[str]:
    """Return the words and commas of the queries in lower case, without their comments and their text in quotes."""
    queries = [*settings.views.values(), *(query for kind in KINDS for query in getattr(settings, kind))]
    found = (quoted.replace('""', '"') or word for query in queries for quoted, word in TOKEN.findall(query))
    return [word.lower() for word in found if word]


def column_names(settings: Tables) -> set[str]:
    """Return every word that may name a column. With SELECT *, those are Fallwatch's own."""
    return {*_words(settings), *TYPE_OF} - {","}


def table_names(settings: Tables) -> set[str]:
    """A column may have the name of a file that no query reads, so only the words in a table's place count."""
    names, is_listing_columns = set(), False
    for before, word in pairwise(_words(settings)):
        is_listing_columns = before == "select" or (is_listing_columns and before != "from")
        if before in ("from", "join", "pivot", "unpivot") or (before == "," and not is_listing_columns):
            names.add(word)
    return names


def catalogue_of(paths: Iterable[Path], settings: Tables | None) -> Catalogue:
    found = Catalogue({}, [], [])
    names = table_names(settings) if settings else set()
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
