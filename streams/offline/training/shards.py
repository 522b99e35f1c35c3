"""Reads a history once, in parallel, and sorts its facts on disk into shards that each hold whole patients."""

import math
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import msgspec
from joblib import Parallel, delayed
from scipy.cluster.hierarchy import DisjointSet

from models.dataset.truth import Truth
from models.progress import Progress
from schemas.read.reader import Reader
from schemas.read.warehouse.sharding import shards_of
from schemas.read.warehouse.staging import Warehouse
from schemas.records.events import UNDATED, AnyFact, FallReport, Note, other_key
from schemas.records.events.incidents import incident_of
from schemas.records.keys import is_patient
from schemas.records.outputs import Fall
from schemas.settings.site import Site
from streams.feeds.clock import Received, timed
from streams.feeds.files import Warn, file_sources, in_arrival_order, read_in_turn
from streams.feeds.tally import Tally
from streams.offline.training.common_facts import CommonFacts
from streams.offline.training.reviewed_falls import decisions_in_record

CHUNK_BYTES = 2**22
SHARD_BYTES = 2**23
FEWEST_SHARDS, MOST_SHARDS = 4, 200  # the most are open at once


class Dossier(msgspec.Struct, array_like=True):
    """What some messages say under one key."""

    facts: list[AnyFact] = []
    truths: list[Truth] = []


@dataclass
class Survey:
    """What reading finds out about the history as a whole."""

    counts: Counter[str] = field(default_factory=Counter)
    links: list[tuple[str, str]] = field(default_factory=list)
    days: Counter[int] = field(default_factory=Counter)
    """This counts the messages of each day. Fall reports are left out, since an export may run on past the feed."""
    common: list[AnyFact] = field(default_factory=list)
    latest: dict[int, datetime] = field(default_factory=dict)
    reports_until: datetime | None = None

    def count_day(self, latest: datetime, messages: int = 1) -> None:
        """Add some messages of one day, of which the last became known at that time."""
        self.days[day := latest.toordinal()] += messages
        self.latest[day] = max(latest, self.latest.get(day, latest))


Packed = list[tuple[str, bytes]]
_encode = msgspec.msgpack.Encoder().encode


def read_files(
    files: list[Path], site: Site, folder: Path, progress: Progress, warn: Warn, *, texts: bool
) -> tuple[list[Path], dict[str, str], Survey]:
    """Return the scratch files of the facts, and for each key that a message joins to others, the least of them."""
    whole, chunks = Survey(), []
    raws = (raw for source in file_sources(files, site, warn) for raw, _ in source)
    jobs = (delayed(_read)(chunk, site, folder / f"chunk-{n}", n, texts) for n, chunk in enumerate(_chunks(raws)))
    people, common = DisjointSet(), CommonFacts(folder)
    for file, part in Parallel(n_jobs=-1, return_as="generator", batch_size=1)(jobs):
        chunks.append(file)
        common.add(part.common)
        whole.counts += part.counts
        for day, latest in part.latest.items():
            whole.count_day(latest, part.days[day])
        whole.reports_until = max(filter(None, (whole.reports_until, part.reports_until)), default=None)
        for one, other in part.links:
            people.add(one)
            people.add(other)
            people.merge(one, other)
        if files:
            progress("Reading messages", whole.counts["messages"], None)
    common.close()
    return chunks, {key: min(keys) for keys in people.subsets() for key in keys}, whole


def _chunks(raws: Iterator[bytes]) -> Iterator[list[bytes]]:
    chunk, size = [], 0
    for raw in raws:
        chunk.append(raw)
        if (size := size + len(raw)) > CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    yield chunk


def _in_turn(reader: Reader, raws: list[bytes], chunk: int) -> Iterator[Received]:
    """Yield the chunk's messages, read as `score` reads them.

    FHIR may be in no order, so its neighbours say nothing.
    """
    messages = read_in_turn(reader, ((raw, "") for raw in raws))
    is_fhir = bool(raws) and b'"resourceType"' in raws[0]
    return in_arrival_order(messages if is_fhir else timed(messages), chunk * CHUNK_BYTES + 1)


def _read(raws: list[bytes], site: Site, file: Path, number: int, texts: bool) -> tuple[Path, Survey]:
    reader, tally, survey = Reader(site), Tally(), Survey()
    dossiers: dict[str, Dossier] = {}
    for _, raw, _, parsed in _in_turn(reader, raws, number):
        if parsed.kind == "unreadable" and parsed.skipped == ["truth"]:
            with suppress(msgspec.DecodeError):
                truth = msgspec.json.decode(raw, type=Truth)
                dossiers.setdefault(truth.patient, Dossier()).truths.append(truth)
                continue
        if parsed.kind == "unreadable" and parsed.skipped == ["fall"]:
            with suppress(msgspec.DecodeError):
                fall = msgspec.json.decode(raw, type=Fall)
                dossiers.setdefault(fall.patient, Dossier()).facts += decisions_in_record(fall)
                continue
        tally.add(parsed)
        for fact in parsed.facts:
            if type(fact) is Note and not texts:
                fact.text = ""
            elif type(fact) is FallReport and fact.register:
                survey.common.append(incident_of(fact))
            if is_patient(fact.patient):
                dossiers.setdefault(fact.patient, Dossier()).facts.append(fact)
            else:
                survey.common.append(fact)
        if parsed.reports_until:
            survey.reports_until = max(parsed.reports_until, survey.reports_until or UNDATED)
        elif (at := parsed.known_at) and not any(type(fact) is FallReport for fact in parsed.facts):
            survey.count_day(at)
    for key, dossier in dossiers.items():
        survey.links += [(key, other) for other in map(other_key, dossier.facts) if other != key]
    survey.counts = counts_of(tally)
    file.write_bytes(_encode([(key, _encode(dossier)) for key, dossier in dossiers.items()]))
    return file, survey


def counts_of(tally: Tally) -> Counter[str]:
    return Counter(
        messages=tally.messages,
        recognised=tally.recognised,
        dead_letters=tally.dead_letters.total(),
        unmapped_codes=tally.unmapped,
    )


def write_shards(
    chunks: list[Path], homes: dict[str, str], folder: Path, progress: Progress, warehouse: Warehouse | None
) -> list[Path]:
    """Keys that any message joins go to one shard, under one name. With tables, it is the shard of their rows."""
    wanted = math.ceil(sum(chunk.stat().st_size for chunk in chunks) / SHARD_BYTES)
    count = warehouse.shards if warehouse else min(max(wanted, FEWEST_SHARDS), MOST_SHARDS)
    shards = [folder / f"shard-{n}" for n in range(count)]
    with ExitStack() as stack:
        files = [stack.enter_context(shard.open("wb")) for shard in shards]
        for done, chunk in enumerate(chunks, 1):
            parts: list[Packed] = [[] for _ in shards]
            people = [
                (homes.get(key, key), one) for key, one in msgspec.msgpack.decode(chunk.read_bytes(), type=Packed)
            ]
            places = shards_of(warehouse, (home for home, _ in people)) if warehouse else None
            for home, packed in people:
                parts[places[home] if places else zlib.crc32(home.encode()) % count].append((home, packed))
            for file, block in zip(files, map(_encode, parts), strict=True):
                file.write(len(block).to_bytes(8) + block)
            chunk.unlink()
            progress("Sorting by patient", done, len(chunks))
    return shards


def read_shard(shard: Path) -> Iterator[tuple[str, Dossier]]:
    """Yield each person's key and facts."""
    people: dict[str, list[bytes]] = {}
    with shard.open("rb") as file:
        while size := int.from_bytes(file.read(8)):
            for key, packed in msgspec.msgpack.decode(file.read(size), type=Packed):
                people.setdefault(key, []).append(packed)
    decode = msgspec.msgpack.Decoder(Dossier).decode
    for key in sorted(people):
        parts = [decode(packed) for packed in people.pop(key)]
        yield key, Dossier([f for part in parts for f in part.facts], [t for part in parts for t in part.truths])
