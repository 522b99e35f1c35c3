"""What a run with faults must have in common with a clean one, and the differences if it has not."""

import base64
import json
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice
from random import Random

import msgspec

from models.bundle import Bundle
from models.simulation import feed, simulate
from schemas.read.reader import Reader
from schemas.records.events import UNDATED
from schemas.records.outputs import DeadLetter, digest, to_json
from schemas.settings.site import Site
from streams.engine.packing import unpack_state
from streams.engine.publishing import Batch, finish
from streams.feeds.clock import Received
from streams.kafka import client
from streams.offline.replay import Replay
from streams.services.agents.partition import Partition

KEEP_DAYS = 3660
"""A live worker counts these from a message's arrival, and a replay from its time, so neither may shrink a chart."""
FALL_ALERTS = ("post_fall", "suspected_fall", "undocumented_fall")
MESSAGES_PER_STAY = 20
NOTES = range(250, 3000)
"""The simulator's notes are thinned to a number in this range, since the note model reads them all twice."""
NOTES_SHARE = 0.2
MERGE_EVERY = 40
BOARD_IS_UP = "the ward board is up"


def hospital_feed(count, seed):
    """The realistic hospital with its mishaps, cut off with patients in beds, and with some further merges."""
    stays = simulate(
        count // MESSAGES_PER_STAY + 50, seed, start=datetime(2022, 1, 1, tzinfo=UTC), fall_rate=5, realistic=True
    )
    random, kept = Random(seed), min(max(count // 100, NOTES.start), NOTES.stop) / (count * NOTES_SHARE)
    messages = (raw for _, raw in feed(stays, "mixed", mishaps=True) if not _is_note(raw) or random.random() < kept)
    return list(islice(_with_merges(messages, random), count))


def _is_note(raw):
    return b"|MDM^T" in raw[:200] or b'"DocumentReference"' in raw[:200]


def _with_merges(messages, random):
    earlier = []
    for raw in messages:
        yield raw
        if b"|ADT^A01^" in raw[:200]:
            header, event, pid, *_ = raw.split(b"\r")
            if earlier and random.randrange(MERGE_EVERY) == 0:
                merge = header.replace(b"A01^ADT_A01|", b"A40^ADT_A39|M"), event.replace(b"A01", b"A40"), pid
                yield b"\r".join([*merge, b"MRG|" + random.choice(earlier[-300:]), b""])
            earlier.append(pid.split(b"|")[3])


def outcome(states, records):
    """High-risk alerts are left out: they outlast their cause by a day, so they depend on when scoring happened."""
    stays, falls, alerts = {}, {}, {}
    for one in records:
        if one["type"] == "risk":
            stays[one["patient"], one["stay"]] = one["status"], one["ward"], one["bed"], one["falls"], one["band"]
        elif one["type"] == "fall":
            falls[one["fall"]] = one["status"], one["patient"], one["stay"], one["at"]
        elif one["type"] == "alert" and one["kind"] in FALL_ALERTS:
            alerts[one["alert"]] = one["state"], one["patient"], one["stay"], one["kind"]
    return {
        "charts": Counter((state.key, _facts(state)) for state in states if not state.home),
        "stays": Counter((key, last) for key, last in stays.items() if last[0] not in ("merged", "cancelled")),
        "falls": Counter(fall for fall in falls.values() if fall[0] != "dismissed"),
        "open fall alerts": Counter(alert for alert in alerts.values() if alert[0] == "raised"),
    }


def _facts(state):
    """The note model's probabilities vary in the last place with the other notes in their batch."""
    chart = msgspec.to_builtins(state.record.chart)
    for section in chart.values():  # and the order of arrival is counted differently in files
        for held in section.values():
            for fact in held if isinstance(held, list) else [held]:
                if isinstance(fact, dict):
                    fact.pop("arrived", None)
    for finding in chart.get("findings", {}).values():
        for mention in finding["mentions"]:
            del mention["probability"]
    return digest(json.dumps(chart, sort_keys=True))


def clean_outcome(count, seed, extra):
    """From the engine alone, with each message once and in order, as `fallwatch score` runs it."""
    site = Site(keep_days=KEEP_DAYS)
    reader, replay = Reader(site), Replay(site, Bundle())
    messages = [*hospital_feed(count, seed), *extra]
    read = ((raw, reader.read(raw)) for raw in messages)
    batches = replay.run((Received(one.known_at or UNDATED, raw, "", one) for raw, one in read), datetime.now(UTC))
    found = outcome(replay.engine.states.values(), (json.loads(to_json(one)) for batch in batches for one in batch))
    return found | {"unreadable": {raw for raw in messages if reader.read(raw).faults}}


def compare(rig, clean):
    """For each check, how many things were compared, and those that differ. The workers must have stopped."""
    saved, sent, found = rig.packed_states(), Counter(), {}

    def published():
        for name in ("risk", "falls", "alerts"):
            for record in rig.read(name):
                sent[digest(record.value)] += 1
                yield json.loads(record.value)

    for name, live in outcome(map(unpack_state, saved.values()), published()).items():
        found[name] = clean[name].total(), [*(live - clean[name]), *(clean[name] - live)]
    states, once = _replay_events(rig.site)
    found["distinct outputs, against one pass over the events topic"] = len(once), [*(once ^ sent.keys())]
    found["saved states, against the same pass"] = (
        len(states),
        [key for key in states | saved if not _same(states.get(key), saved.get(key))],
    )
    missing = set(rig.acknowledged).difference(record.value for record in rig.read("in"))
    found["acknowledged MLLP messages"] = len(rig.acknowledged), [*missing]
    letters = {
        base64.b64decode(letter["original"])
        for letter in rig.records("dead-letters")
        if letter["code"] != "not_delivered"
    }
    unreadable = rig.poison | clean["unreadable"]
    found["dead letters"] = len(unreadable), [raw[:100] for raw in letters ^ unreadable]
    in_beds = Counter(key[0] for key, last in clean["stays"] if last[0] in ("admitted", "on_leave"))
    found["patients on the ward board"] = len(in_beds), [*(_on_board(rig) ^ in_beds.keys())]
    return found, sent.total() - len(sent)


def _same(one, other):
    return one and other and unpack_state(one) == unpack_state(other)


def _replay_events(site):
    """What a single worker that never failed would have saved and sent."""
    partitions, sent = [Partition(site, Bundle(), {}, 0) for _ in range(site.kafka.partitions)], set()
    for records in client.read_batches(site, "events", from_start=True, to_end=True):
        batch = Batch()
        for record in records:
            partitions[record.partition].apply(record, batch, 0)
        finish(batch, Bundle(), site)
        sent.update(digest(to_json(output)) for output in batch.outputs if not isinstance(output, DeadLetter))
    return {key.decode(): packed for partition in partitions for key, packed in partition.save()}, sent


def _ask_board(rig, query):
    with closing(sqlite3.connect(rig.folder / "board" / "fallwatch.sqlite")) as db:
        return [value for (value,) in db.execute(query)]


def _on_board(rig):
    return set(_ask_board(rig, "SELECT patient FROM stays WHERE status IN ('admitted', 'on_leave')"))


def board_offsets(rig):
    return sum(_ask_board(rig, "SELECT next FROM offsets")) if rig.logged(rig.workers["board"], BOARD_IS_UP) else None
