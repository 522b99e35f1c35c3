"""Picks one patient's facts out of a feed, and holds no one else's."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from schemas.read.incidents.messages import changed_by
from schemas.read.parsed import Parsed
from schemas.read.reader import Reader
from schemas.records.events import END_OF_TIME, AnyFact, FallReport, Merge, Note, Resource, origin_of, other_key
from schemas.records.events.incidents import INCIDENT, incident_name, incident_of
from schemas.records.keys import EVERYONE, PROVISIONAL, SHARED, is_patient, is_provisional
from schemas.settings.hospitals import Identity
from schemas.settings.site import Site
from streams.feeds.clock import Received
from streams.feeds.staff_entries import is_staff_entry

HEARTBEAT_SECONDS = 600

Feed = Callable[[], Iterable[Received]]
Known = tuple[Received, list[AnyFact]]


class History(NamedTuple):
    keys: list[str]
    """The user's text may mean any of these keys."""
    messages: list[Received]
    """These hold only the facts of those keys, of any joined to them, and of no one. An empty one shows a live feed."""


def history_of(wanted: str, feed: Feed, site: Site, at: datetime | None) -> History:
    """The feed is read again only if the patient turns out to have another key."""
    keys: set[str] = set()
    joined, linked = defaultdict(set), defaultdict(set)

    def noted() -> Iterator[Known]:
        for message, facts in _known(feed(), at):
            for fact in facts:
                other = other_key(fact)
                keys.update(key for key in {fact.patient, other} if _is_named(key, wanted, site.identity))
                if isinstance(fact, Note) and fact.link:
                    linked[fact.patient].add(SHARED + fact.link)
                if other != fact.patient:
                    joined[fact.patient].add(other)
                    joined[other].add(fact.patient)
            yield message, facts

    messages = _messages(keys, noted(), at)
    related, waiting = set(keys), list(keys)
    while waiting:
        waiting += (found := joined[waiting.pop()] - related)
        related |= found
    related |= {binary for key in related for binary in linked[key]}
    if related != keys:
        messages = _messages(related, _known(feed(), at), at)
    if at:
        _drop_later_corrections(messages, at)
    return History(sorted(keys), messages if keys else [])


def topic_messages(site: Site) -> Iterator[Received]:
    """Yield the input topic's messages, each at its own time, since partitions are in no order with each other."""
    from streams.feeds.input_records import read_records
    from streams.kafka.client import read_batches

    reader, last = Reader(site), None
    for batch in read_batches(site, "in", from_start=True, to_end=True):
        for _, (stored_at, _, _, parsed) in read_records(reader, batch):
            if not is_staff_entry(parsed):
                last = max(stored_at, last or stored_at)
            yield Received(min(parsed.known_at or stored_at, stored_at), b"", "", parsed)
    if last:
        yield Received(last, b"", "", Parsed())


def _is_named(key: str, wanted: str, identity: Identity) -> bool:
    authority, bar, number = wanted.strip().rpartition("|")
    number = number.lstrip("0") if identity.strip_leading_zeros else number
    if bar:
        return key.removeprefix(PROVISIONAL) == f"{identity.aliases.get(authority, authority)}|{number}"
    return is_patient(key) and (key.endswith(f"|{number}") or (is_provisional(key) and key[1:] == number))


def _known(messages: Iterable[Received], at: datetime | None) -> Iterator[Known]:
    """Two names of one patient say nothing of the future, so a link counts whenever it was sent."""
    for message in messages:
        facts = message.parsed.facts
        if at:
            facts = [fact for fact in facts if fact.known_at <= at or (isinstance(fact, Merge) and fact.link)]
        yield message, facts


def _drop_later_corrections(messages: list[Received], at: datetime) -> None:
    """Every version of an export's row is known from its entry. One made after `at` goes, if there is an earlier."""

    def incident(fact: AnyFact) -> str:
        if type(fact) is FallReport and fact.register:
            return incident_name(fact)
        return fact.id if type(fact) is Resource and fact.id.startswith(INCIDENT) else ""

    first: dict[str, int] = {}
    for fact in (fact for message in messages for fact in message.parsed.facts):
        if name := incident(fact):
            first[name] = min(fact.version, first.get(name, fact.version))
    for message in messages:
        message.parsed.facts[:] = [
            fact
            for fact in message.parsed.facts
            if fact.version == first.get(incident(fact), fact.version) or changed_by(fact.version, at)
        ]


def _messages(keys: set[str], feed: Iterable[Known], at: datetime | None) -> list[Received]:
    kept, end = [], at or END_OF_TIME
    origins: set[str] = set()
    heard: dict[float, tuple[datetime, datetime]] = {}
    for message, facts in feed:
        own, until = [fact for fact in facts if fact.patient in keys], message.parsed.reports_until
        origins.update(map(origin_of, own))
        own += [fact for fact in facts if type(fact) is Resource or (fact.patient == EVERYONE and fact.id in origins)]
        own += [incident_of(one) for one in facts if type(one) is FallReport and one.register and one not in own]
        until = until if until and until <= end else None
        if own or until:
            kept.append(Received(min(message.at, end), b"", message.source, Parsed(facts=own, reports_until=until)))
        elif message.at <= end and not is_staff_entry(message.parsed):
            first, last = heard.get(period := message.at.timestamp() // HEARTBEAT_SECONDS, (message.at, message.at))
            heard[period] = min(first, message.at), max(last, message.at)
    theirs = (message for message in kept if any(is_patient(fact.patient) for fact in message.parsed.facts))
    start = min((message.at for message in theirs), default=END_OF_TIME)
    beats = [Received(time, b"", "", Parsed()) for times in heard.values() for time in set(times) if time > start]
    return sorted(kept + beats, key=lambda message: message.at)
