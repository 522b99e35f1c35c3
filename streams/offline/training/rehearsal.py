"""Replays a sample of a history's patients through the whole engine, to count the pages that it would have sent."""

import heapq
import math
from collections.abc import Iterator
from datetime import datetime
from itertools import count

import msgspec
import numpy as np
from joblib import Parallel, delayed
from msgspec.structs import replace

from models.bundle import Bundle
from models.dataset.rows import Rows, hashed
from models.judging.rehearsal import Rehearsal
from models.judging.traits import nights_of, traits_of
from models.progress import Progress
from models.training.tabulating import UNENDED_STAY
from schemas.meaning.meanings import Meanings
from schemas.meaning.signals import WantedSignals
from schemas.records.events import AnyFact, SignalValue
from schemas.records.keys import SHARED
from schemas.records.outputs import Alert, AnyOutput, Risk
from schemas.settings.site import Site
from streams.engine.engine import Engine
from streams.engine.folding import fold_everywhere, follow
from streams.engine.publishing import Batch
from streams.engine.state import Entry, Facts, PatientState, Tick, new_state
from streams.offline.training.common_facts import CommonFacts
from streams.offline.training.timeline import timeline

MOST_REPLAYED = 2000
FEWEST_NIGHTS, SHARE_OF_NIGHTS = 3000, 0.1
"""So many nights give the rate of pages, and a baseline for drift. A long history gets more, for each ward's rate."""
PEOPLE_A_JOB = 100


class Person(msgspec.Struct, array_like=True):
    key: str
    facts: list[AnyFact]
    shared: dict[str, list[AnyFact]] = {}
    """These are the facts of the shared resources that the chart refers to, by key."""

    def state_of(self, key: str) -> PatientState:
        state = new_state(key)
        if self.shared.get(key):
            state.record.fold(self.shared[key])
        return state


_encode, _decode = msgspec.msgpack.encode, msgspec.msgpack.Decoder(Person).decode


def share_of_draw(sample: int, shards: int) -> int:
    """Each shard draws well over its share, so that the sample does not depend on how the history was sharded."""
    share = sample / shards
    return min(sample, math.ceil(share + 6 * math.sqrt(share)))


class Draw:
    """Keeps the people whose keys have the highest hashes, which is a random sample that is the same on every run."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._kept: list[tuple[int, bytes]] = []

    def packed(self, key: str, facts: list[AnyFact]) -> tuple[int, bytes] | None:
        """Pack a person who may be drawn. Call this before the facts are folded, which may change them."""
        lot = hashed(key)
        may_be_drawn = len(self._kept) < self._size or (self._kept and lot > self._kept[0][0])
        return (lot, _encode(Person(key, facts))) if may_be_drawn else None

    def keep(self, person: tuple[int, bytes]) -> None:
        heapq.heappush(self._kept, person)
        if len(self._kept) > self._size:
            heapq.heappop(self._kept)

    def people(self, common: CommonFacts, meanings: Meanings) -> dict[int, bytes]:
        """Return each person packed with all that a replay will need once the history's scratch files are gone."""
        return {lot: _encode(_completed(packed, common, meanings)) for lot, packed in self._kept}


def _completed(packed: bytes, common: CommonFacts, meanings: Meanings) -> Person:
    person, states = _decode(packed), dict[str, PatientState]()
    person.facts += common.deletions_of(person.facts)
    if common.has_shared:
        for at, known in timeline(_decode(packed).facts):
            for key, facts in known.items():
                fold_everywhere(states, Facts(key, at, facts, meanings.version), meanings, common.state_of)
    person.shared = {key: common.named(key) for key in states if key.startswith(SHARED)}
    return person


def as_many_as_needed(sample: dict[int, bytes], rows: Rows) -> dict[int, bytes]:
    """Return the first people of the draw who between them spent enough nights in a bed."""
    patients, counts = np.unique(rows["patient"][rows.at_landmark], return_counts=True)
    nights, kept = dict(zip(patients.tolist(), counts.tolist(), strict=True)), {}
    wanted = max(FEWEST_NIGHTS, SHARE_OF_NIGHTS * counts.sum())
    for lot in sorted(sample, reverse=True):
        kept[lot] = sample[lot]
        if (wanted := wanted - nights.get(lot, 0)) <= 0:
            break
    return kept


def rehearse(sample: dict[int, bytes], ends_at: datetime, site: Site, progress: Progress, bundle: Bundle) -> Rehearsal:
    """Replay each person alone, with the band set by the bundle's validated model if it has one."""
    site = site.model_copy(update={"models": site.models.model_copy(update={"sets_band": True})})
    site = site.with_signals(bundle.needs.signals if bundle.boosted else ())
    found, people = Rehearsal(), list(sample.values())
    groups = [people[first : first + PEOPLE_A_JOB] for first in range(0, len(people), PEOPLE_A_JOB)]
    jobs = (delayed(_rehearse_some)(group, ends_at, site, bundle) for group in groups)
    for part in Parallel(n_jobs=-1 if len(groups) > 2 else 1, return_as="generator", batch_size=1)(jobs):
        found.pages |= part.pages
        found.traits += part.traits
        progress("Replaying the alert rules", len(found.pages), len(sample))
    return found


def _rehearse_some(people: list[bytes], ends_at: datetime, site: Site, bundle: Bundle) -> Rehearsal:
    found, meanings, wanted = Rehearsal(), Meanings(site), WantedSignals(site.models)
    for person in map(_decode, people):
        engine = Engine(site, bundle, load=person.state_of)
        engine.meanings = meanings  # so that what it remembers of codes serves everyone
        pages = found.pages[hashed(person.key)] = []
        last: dict[str, Risk] = {}
        for record in _outputs(engine, list(_as_read_live(person.facts, wanted)), ends_at):
            if isinstance(record, Alert) and record.priority == "notify":
                pages.append(record.as_of.timestamp())
            elif isinstance(record, Risk):
                if before := last.get(record.stay):
                    for _ in nights_of(before, record.as_of, site):
                        found.traits.update(traits_of(before, site))
                last[record.stay] = record
    return found


def _as_read_live(facts: list[AnyFact], wanted: WantedSignals) -> Iterator[AnyFact]:
    """Training reads every signal, and the live readers keep only those that the model asks for."""
    for fact in facts:
        if type(fact) is not SignalValue:
            yield fact
        elif name := wanted.kept_as(fact.signal):
            yield replace(fact, signal=name)


def _outputs(engine: Engine, facts: list[AnyFact], ends_at: datetime) -> list[AnyOutput]:
    """The feed is taken to be alive throughout, as one patient's messages cannot show that it is not."""
    batch, positions = Batch(), count()

    def apply(entry: Entry) -> None:
        engine.apply(entry, (next(positions), 0), batch)

    def ticks(now: datetime, until: datetime) -> Iterator[Entry]:
        if engine.schedule.needs(Tick(now)):
            yield Tick(now)
        while (due := engine.schedule.next_due()) is not None and due < until:
            yield Tick(max(due, now))

    moments = [(at, known) for at, known in timeline(facts) if at <= ends_at]
    for n, (at, known) in enumerate(moments, 1):
        entries: list[Entry] = [Facts(key, at, own, engine.meanings.version) for key, own in known.items()]
        follow(entries, batch, apply)
        following = moments[n][0] if n < len(moments) else ends_at
        for tick in ticks(at, min(following, at + UNENDED_STAY)):
            follow([tick], batch, apply)
    return batch.outputs
