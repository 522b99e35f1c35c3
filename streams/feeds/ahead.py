"""Reads the input in a process of its own, so that reading and scoring each have a core. The messages are the same."""

import multiprocessing
import pickle
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from multiprocessing.connection import Connection
from pathlib import Path

import msgspec

from schemas.errors import UserError
from schemas.read.parsed import Unreadable
from schemas.records.events import UNDATED
from schemas.settings.site import Site
from streams.feeds.clock import BATCH_BYTES, BATCH_MESSAGES, Received, in_batches
from streams.feeds.files import Warn, received_in_order, split_inputs
from streams.feeds.tally import Tally

WORTH_A_PROCESS_BYTES = 2**21
SMALL_BYTES = BATCH_BYTES // BATCH_MESSAGES
"""Messages of this size fill a batch by their number before they fill it by their size."""

_encode = msgspec.msgpack.Encoder(enc_hook=lambda fault: (fault.code, str(fault))).encode
_decode = msgspec.msgpack.Decoder(list[Received], dec_hook=lambda _, fault: Unreadable(*fault)).decode


def read_ahead(paths: list[Path], site: Site, warn: Warn, tally: Tally) -> Generator[Received, None, None]:
    """Yield the messages in order. The tally is complete once the last has been taken."""
    if Path("-") in paths or _size(paths, site) < WORTH_A_PROCESS_BYTES:
        yield from _counted(received_in_order(paths, site, warn), tally)
        return
    ours, theirs = multiprocessing.Pipe(duplex=False)
    reader = multiprocessing.Process(target=_send, args=(ours, theirs, paths, site, warn), daemon=True)
    reader.start()
    theirs.close()
    try:
        while batch := ours.recv_bytes():
            yield from _decode(batch)
        if isinstance(outcome := pickle.loads(ours.recv_bytes()), UserError):
            raise outcome
        vars(tally).update(vars(outcome))
    except EOFError:
        raise UserError("The process that reads the input stopped early, so the results are not complete.") from None
    finally:
        ours.close()  # if the reader is not done, its next batch ends it, and it removes its scratch files
        reader.join()


def _send(ours: Connection, theirs: Connection, paths: list[Path], site: Site, warn: Warn) -> None:
    """Send each batch, an empty one, and then the tally or the error that stopped the reading."""
    ours.close()
    tally = Tally()
    outcome: Tally | UserError = tally
    with suppress(BrokenPipeError, KeyboardInterrupt):
        try:
            for batch in in_batches(_counted(received_in_order(paths, site, warn), tally)):
                theirs.send_bytes(_encode([*map(_for_scoring, batch)]))
        except UserError as error:
            outcome = UserError(str(error))
        theirs.send_bytes(b"")
        theirs.send_bytes(pickle.dumps(outcome))


def _for_scoring(message: Received) -> Received:
    """Leave out what only the tally or a dead letter needs."""
    at, raw, _, parsed = message
    parsed.unmapped, parsed.origins = [], []
    return message if parsed.faults else Received(at, raw if len(raw) > SMALL_BYTES else b"", "", parsed)


def _counted(messages: Iterable[Received], tally: Tally) -> Iterator[Received]:
    """A FHIR message whose facts have been taken out to be sorted is counted, and has nothing left for the engine."""
    for message in messages:
        tally.add(parsed := message.parsed)
        if parsed.facts or parsed.faults or parsed.reports_until or message.at > UNDATED:
            yield message


def _size(paths: list[Path], site: Site) -> int:
    """Return the bytes of the files and the tables that will be read."""
    catalogue, files = split_inputs(paths, site, lambda _: None)
    return sum(file.stat().st_size for file in chain(files, *catalogue.tables.values()))
