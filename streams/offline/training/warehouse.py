"""Gives training a warehouse's patients, a shard at a time."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain, groupby
from operator import attrgetter

from schemas.read.reader import Reader
from schemas.read.warehouse.columns import KINDS
from schemas.read.warehouse.database import Connection
from schemas.read.warehouse.messages import choose_results, messages_in
from schemas.read.warehouse.staging import Warehouse
from schemas.records.events import AnyFact, Note, other_key
from schemas.settings.site import Site
from streams.feeds.tally import Tally
from streams.feeds.warehouse import counted
from streams.offline.training.shards import Dossier, Survey


def survey_tables(warehouse: Warehouse, survey: Survey) -> None:
    """Add the rows that became known on each day. Falls are left out, since their table may run on past the rest."""
    times = [
        f"SELECT known_at FROM {kind} WHERE problem IS NULL" for kind in KINDS if kind not in ("patients", "falls")
    ]
    times.append("SELECT discharge_known_at FROM stays WHERE problem IS NULL AND discharged_at IS NOT NULL")
    query = f"SELECT count(*), epoch(max(known_at)) FROM ({' UNION ALL '.join(times)}) GROUP BY known_at::DATE"
    survey.counts["rows_undated"] += warehouse.undated
    with warehouse.opened() as connection:
        for count, seconds in connection.execute(query).fetchall():
            survey.count_day(datetime.fromtimestamp(seconds, UTC), count)


def with_rows(
    dossiers: Iterator[tuple[str, Dossier]], warehouse: Warehouse, shard: int, site: Site, tally: Tally, *, texts: bool
) -> Iterator[tuple[str, Dossier]]:
    """Yield each person of one shard, with what both its messages and its rows say.

    Only a person with several keys has to wait for the end of the rows.
    """
    held = dict(dossiers)
    homes = {key: home for home, one in held.items() for fact in one.facts for key in (fact.patient, other_key(fact))}
    keys_of = Counter(homes.values())
    with warehouse.opened(shard) as connection:
        for key, facts in groupby(_facts(connection, site, tally, texts), attrgetter("patient")):
            dossier = held.setdefault(home := homes.get(key, key), Dossier())
            dossier.facts += facts
            if keys_of[home] < 2:
                yield home, held.pop(home)
    yield from held.items()


def _facts(connection: Connection, site: Site, tally: Tally, texts: bool) -> Iterator[AnyFact]:
    reader = Reader(site.with_signals())  # signals are too many to be facts
    for unread in choose_results(connection, reader.meanings):
        tally.add(counted(unread))
    rows = chain.from_iterable(messages_in(connection, reader.meanings, for_training=True))
    for arrived, (raw, _) in enumerate(rows, 1):
        tally.add(parsed := reader.read_row(raw, arrived))
        for fact in parsed.facts:
            if type(fact) is Note and not texts:
                fact.text = ""
            yield fact
