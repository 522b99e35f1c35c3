"""The messages that a warehouse's tables give. DuckDB is imported with this, so it is imported only when needed."""

import heapq
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from schemas.errors import UserError
from schemas.meaning.meanings import Meanings
from schemas.read.parsed import Parsed
from schemas.read.reader import Reader
from schemas.read.warehouse.catalogue import Catalogue
from schemas.read.warehouse.database import Connection
from schemas.read.warehouse.messages import Unread, choose_results, messages_in
from schemas.read.warehouse.staging import stage
from schemas.records.events import UNDATED
from schemas.settings.site import Site
from streams.feeds.clock import Received

HEARTBEAT_SECONDS = 600


@contextmanager
def _opened(catalogue: Catalogue, site: Site, warn: Callable[[str], None]) -> Iterator[Connection]:
    try:
        with (
            TemporaryDirectory(prefix="fallwatch-") as folder,
            stage(catalogue, site, Path(folder), warn).opened() as connection,
        ):
            yield connection
    except OSError as error:
        raise UserError(
            f"Tables are sorted in {gettempdir()}, and that failed: {error.strerror}. Set TMPDIR to a folder with room."
        ) from None


def table_messages(catalogue: Catalogue, site: Site, warn: Callable[[str], None]) -> Iterator[tuple[bytes, str]]:
    """Yield the rows that can give a fact, as JSON arrays, and where the first of each is from."""
    with _opened(catalogue, site, warn) as connection:
        meanings = Meanings(site)
        if left_out := sum(unread.rows for unread in choose_results(connection, meanings)):
            warn(f"Results that nothing reads, and that are left out: {left_out:,}. `fallwatch profile` lists them.")
        for rows in messages_in(connection, meanings):
            yield b"[%b]" % b",".join(raw for raw, _ in rows), rows[0][1]


def received_from_tables(catalogue: Catalogue, reader: Reader, warn: Callable[[str], None]) -> Iterator[Received]:
    """Yield every row, read. The results that nothing reads are only counted, and show that the feed was alive."""
    with _opened(catalogue, reader.site, warn) as connection:
        for unread in choose_results(connection, reader.meanings):
            yield Received(UNDATED, b"", "", counted(unread))
        beats = connection.execute(
            "SELECT epoch(max(known_at)) FROM observations WHERE problem IS NULL "
            f"GROUP BY epoch(known_at)::BIGINT // {HEARTBEAT_SECONDS} ORDER BY ALL"
        ).fetchall()
        alive = (Received(datetime.fromtimestamp(at, UTC), b"", "", Parsed("")) for (at,) in beats)
        yield from heapq.merge(_read(connection, reader), alive, key=lambda message: message.at)


def counted(unread: Unread) -> Parsed:
    unmapped = [("observations", unread.code, unread.label)] if unread.is_unmapped else []
    return Parsed("observation row", unmapped=unmapped, copies=unread.rows)


def _read(connection: Connection, reader: Reader) -> Iterator[Received]:
    """Each row is counted by itself, and the last of those that go together has the facts of them all."""
    clock = UNDATED
    for rows in messages_in(connection, reader.meanings):
        read = [reader.read_row(raw) for raw, _ in rows]
        facts = [fact for parsed in read for fact in parsed.facts]
        clock = max(clock, read[0].known_at or clock)
        for (raw, source), parsed in zip(rows, read, strict=True):
            parsed.facts = facts if parsed is read[-1] else []
            yield Received(clock, raw, source, parsed)
