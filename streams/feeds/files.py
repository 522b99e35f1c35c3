"""The messages in the paths that a user names: files, folders, gzipped files, or - for standard input."""

import gzip
import heapq
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from schemas.errors import UserError
from schemas.read.framing import split_messages
from schemas.read.reader import Reader
from schemas.read.returns import is_fall_list
from schemas.read.tables import is_table
from schemas.read.warehouse.catalogue import Catalogue, catalogue_of, is_parquet, table_names
from schemas.records.events import UNDATED
from schemas.settings.site import Site
from streams.feeds.clock import Received, timed

CHUNK_BYTES = 2**20
NOT_MESSAGES = frozenset({".md", ".toml", ".html", ".pdf", ".png", ".py"})
MESSAGE_FILE = re.compile(r"\.(hl7|mllp|jsonl|ndjson)(\.gz)?$", re.IGNORECASE)
NAMES_SHOWN = 12
NO_QUERY = "no query in the site file's [tables] names it"

Warn = Callable[[str], None]


class FileError(UserError):
    pass


def files_in(paths: Iterable[Path], warn: Warn, *, tables: bool = True) -> list[Path]:
    files = []
    for path in paths:
        if not path.is_dir():
            if str(path) != "-" and not path.exists():
                raise FileError(f"{path} does not exist.")
            if is_parquet(path):
                raise FileError(f"{path} cannot be read, as {NO_QUERY}: see docs/reference/tables.md.")
            files.append(path)
            continue
        for file in sorted(path.rglob("*")):
            if file.is_file() and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts):
                if file.suffix.lower() in NOT_MESSAGES:
                    warn(f"{file}: left out, as its type holds no messages")
                elif is_parquet(file):
                    warn(f"{file}: left out, as {NO_QUERY}")
                elif is_fall_list(file):
                    warn(f"{file}: Fallwatch's own list of falls, which only `train` and `evaluate` read")
                elif is_table(file) and not tables:
                    warn(f"{file}: left out, as a spreadsheet needs an [incidents] table in the site file")
                else:
                    files.append(file)
    return files


def fall_lists_in(paths: Iterable[Path]) -> list[Path]:
    """Return the files that are the board's export of a line for each fall."""
    files = (file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path]))
    return [file for file in files if file.is_file() and not file.name.startswith((".", "~$")) and is_fall_list(file)]


def split_inputs(paths: Iterable[Path], site: Site, warn: Warn) -> tuple[Catalogue, list[Path]]:
    """Return the tables that the site file's queries name, and the files of messages and incidents.

    A warehouse's folder holds much else, so of its other files only those that are plainly messages are read.
    """
    paths = list(paths)
    catalogue = catalogue_of(paths, site.tables)
    beside = [file for file in catalogue.others if MESSAGE_FILE.search(file.name)]
    if unnamed := [
        file.name for file in catalogue.others if (is_table(file) or is_parquet(file)) and not is_fall_list(file)
    ]:
        more = f" and {len(unnamed) - NAMES_SHOWN} more" if len(unnamed) > NAMES_SHOWN else ""
        export = " To read an incident export, name it on the command line." if site.incidents else ""
        warn(f"Left out, as no query in [tables] names them: {', '.join(unnamed[:NAMES_SHOWN])}{more}.{export}")
    files = files_in([path for path in paths if path not in catalogue.paths], warn, tables=site.incidents is not None)
    is_unreadable = all(is_parquet(file) or (is_table(file) and not site.incidents) for file in files)
    if site.tables and not catalogue.tables and is_unreadable:
        named = ", ".join(sorted(table_names(site.tables) - {view.lower() for view in site.tables.views}))
        warn(f"No file has the name of a table that [tables] reads: {named}. Correct the query, or rename the file.")
    return catalogue, list(dict.fromkeys([*files, *beside])) if beside else files


def sources_in(paths: Iterable[Path], site: Site, warn: Warn) -> list[Iterable[tuple[bytes, str]]]:
    """Return the messages of the tables, and of each file."""
    catalogue, files = split_inputs(paths, site, warn)
    if not catalogue.tables:
        return file_sources(files, site, warn)
    from streams.feeds.warehouse import table_messages

    return [table_messages(catalogue, site, warn), *file_sources(files, site, warn)]


def file_sources(files: list[Path], site: Site, warn: Warn) -> list[Iterable[tuple[bytes, str]]]:
    """Each file's messages. Incident exports come last, oldest first, and later ones correct the earlier."""
    exports = _exports([file for file in files if is_table(file)], site, warn)
    return [*(messages_in(file, site, warn) for file in files if not is_table(file)), *exports]


def _exports(files: list[Path], site: Site, warn: Warn) -> list[Iterable[tuple[bytes, str]]]:
    if not files:
        return []
    from schemas.read.incidents.messages import messages_of

    return [*messages_of(files, site, warn)]


def only_exports(paths: Iterable[Path], site: Site) -> bool:
    """An export may rightly hold nothing, as after a week with no incidents."""
    catalogue, files = split_inputs(paths, site, lambda _: None)
    return bool(files) and not catalogue.tables and all(map(is_table, files))


def messages_in(file: Path, site: Site, warn: Warn) -> Iterator[tuple[bytes, str]]:
    """Each message, and where it is in the file."""
    if is_table(file):
        yield from _exports([file], site, warn)[0]
        return
    name = str(file)
    for n, raw in enumerate(split_messages(_chunks(file), lambda warning: warn(f"{name}: {warning}")), 1):
        yield raw, f"{name}#{n}"


def _chunks(file: Path) -> Iterator[bytes]:
    """A small file is closed at once, so that thousands can be read side by side."""
    try:
        if str(file) == "-":
            yield from iter(partial(sys.stdin.buffer.read, CHUNK_BYTES), b"")
            return
        with gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb") as stream:
            chunk = stream.read(CHUNK_BYTES)
            while following := stream.read(CHUNK_BYTES):
                yield chunk
                chunk = following
        yield chunk
    except (OSError, EOFError, zlib.error) as error:
        raise FileError(f"{file} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def received_in_order(paths: Iterable[Path], site: Site, warn: Warn) -> Iterator[Received]:
    """Every message, read. Files are interleaved by their messages' times, and each keeps its own order."""
    reader = Reader(site)
    feeds: list[Iterator[Received]] = []
    fhir: list[Iterator[Received]] = []
    catalogue, files = split_inputs(paths, site, warn)
    for source in file_sources(files, site, warn):
        first = next(messages := iter(source), None)
        if first:
            is_fhir = first[0][:1] in b"{[" and b'"resourceType"' in first[0]
            (fhir if is_fhir else feeds).append(read_in_turn(reader, chain([first], messages)))
    streams = [*map(timed, feeds)]
    if fhir:
        from streams.feeds.fhir_history import in_known_order

        streams.append(in_known_order(fhir, site.mapping_version))
    if catalogue.tables:
        from streams.feeds.warehouse import received_from_tables

        streams.append(received_from_tables(catalogue, reader, warn))
    return in_arrival_order(heapq.merge(*streams, key=lambda message: message.at))


def read_in_turn(reader: Reader, messages: Iterable[tuple[bytes, str]]) -> Iterator[Received]:
    previous = None
    for raw, source in messages:
        parsed = reader.read(raw, previous=previous)
        previous = parsed.known_at or previous
        yield Received(UNDATED, raw, source, parsed)


def in_arrival_order(messages: Iterable[Received], first: int = 1) -> Iterator[Received]:
    for arrived, message in enumerate(messages, first):
        for fact in message.parsed.facts:
            fact.arrived = fact.arrived or arrived
        yield message
