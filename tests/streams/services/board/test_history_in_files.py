"""The quality figures follow from what happened, and not from how or when Fallwatch was told."""

import sqlite3
from collections import Counter
from datetime import timedelta
from importlib.resources import files
from itertools import count, pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from models.bundle import Bundle
from schemas.read.reader import Reader
from schemas.records.outputs import Alert, to_json
from schemas.settings.site import Site
from schemas.write.sheets import as_csv
from streams.admin.repairs.stored import Writer
from streams.engine.engine import Engine
from streams.engine.intake import entries_of
from streams.engine.publishing import Batch, finish
from streams.engine.state import Tick
from streams.kafka import client
from streams.services.board.exports import quality_sheet
from streams.services.board.history import History
from streams.services.board.quality import quality_of
from streams.services.board.store import Published, Store
from tests.messages import START, Patient
from tests.services import eventually
from tests.streams.services.board.test_follower import following

SITE = Site()
READER = Reader(SITE)
MIDNIGHT = START.replace(hour=0)
NOW = MIDNIGHT + timedelta(days=400)
SPELLS = st.tuples(st.sampled_from("ABC"), st.integers(2, 25), st.sampled_from(["", "fall", "leave", "false move"]))
PATIENTS = st.lists(st.lists(st.lists(SPELLS, min_size=1, max_size=3), min_size=1, max_size=2), min_size=1, max_size=2)
"""Each patient has stays, and each stay has spells: a ward, its days, and what happens on the second."""


def history_of(patients):
    """Return the messages in the order that they were sent, and the days and falls that a clerk would count."""
    sent, days, falls = [], Counter(), Counter()

    def cell(ward, day):
        return ward, f"{MIDNIGHT + timedelta(days=day):%Y-%m}"

    for n, stays in enumerate(patients):
        day = 20
        for visit, spells in enumerate(stays):
            one, came = Patient(f"70010{n}", visit=f"V{n}{visit}", start=MIDNIGHT), day
            for ward, length, event in spells:
                at, bed = 24 * day, {"f3": f"{ward}^{day}"}
                sent.append((at, one.admit(at, **bed) if day == came else one.adt("A02", at, **bed)))
                days.update(cell(ward, day + each) for each in range(length) if (event, each) != ("leave", 1))
                if event == "fall":
                    sent.append((at + 30, one.report_fall(at + 30, f"I{n}-{day}")))
                    falls[cell(ward, day + 1)] += 1
                elif event == "leave":
                    sent += [(at + 12, one.adt("A21", at + 12, **bed)), (at + 36, one.adt("A22", at + 36, **bed))]
                    days[cell(ward, day)] -= 0.5
                    days[cell(ward, day + 1)] += 0.5
                elif event == "false move":
                    sent += [(at + 24, one.adt("A02", at + 24, f3="X^1")), (at + 30, one.adt("A12", at + 30, **bed))]
                day += length
            sent.append((24 * day, one.adt("A03", 24 * day, f45=one.stamp(24 * day), **bed)))
            day += 9
    expected = {key: (days[key], falls[key], round(1000 * falls[key] / days[key], 6)) for key in days}
    return [message for _, message in sorted(sent, key=lambda pair: pair[0])], expected


def published(parts):
    """Yield the records of each file in turn. The files arrive an hour apart, with a tick after each."""
    engine, offsets = Engine(SITE, Bundle()), count()
    for n, part in enumerate(parts):
        batch, at = Batch(), NOW - timedelta(hours=len(parts) - n)
        for entry in [*(entry for message in part for entry in entries_of(READER.read(message), at)[0]), Tick(at)]:
            engine.apply(entry, (next(offsets), 0), batch)
        finish(batch, engine.bundle, SITE)
        yield batch.outputs


def figures(history):
    cells = quality_of(history, NOW, SITE).cells.items()
    return {key: (round(one.days, 6), one.counts["reported"], round(one.rate("reported"), 6)) for key, one in cells}


def counted(parts):
    db = sqlite3.connect(":memory:")
    db.executescript((files("streams.services.board") / "tables.sql").read_text())
    store = Store(db, SITE)
    for records in published(parts):
        store.take(Published("risk", 0, 0, 0, to_json(record)) for record in records)
    return figures(History(db))


@settings(max_examples=50)
@given(PATIENTS, st.data())
def test_days_and_rates_do_not_depend_on_how_a_history_is_cut_into_files_or_on_their_order(patients, data):
    messages, expected = history_of(patients)
    cuts = sorted(data.draw(st.sets(st.integers(1, len(messages) - 1), min_size=1)))
    parts = data.draw(st.permutations([messages[start:end] for start, end in pairwise([0, *cuts, None])]))
    assert counted(parts) == expected


def test_a_late_file_from_just_a_year_ago_is_not_taken_for_a_slip_in_the_year():
    (admission, move, fall, back, end), expected = history_of([[[("A", 14, ""), ("B", 2, "fall"), ("A", 20, "")]]])
    assert counted([[back], [move, fall], [admission], [end]]) == expected


def test_a_board_that_is_rebuilt_after_kafka_has_dropped_the_old_records_has_the_same_figures(kafka_site, tmp_path):
    """Kafka compacts only after 30 days, so the topics are made again with what it would have kept."""
    stays = [[("A", 20, "fall"), ("B", 9, "leave")], [("C", 4, "fall")], [("B", 3, "false move")]]
    messages, expected = history_of([stays, stays[::-1]])
    records = [record for batch in published([[message] for message in messages]) for record in batch]
    assert any(isinstance(record, Alert) for record in records)

    def exported(file):
        with following(kafka_site, tmp_path / file) as (history, health):
            eventually(lambda: not health.behind)
            assert figures(history) == expected
            return as_csv(quality_sheet(quality_of(history, NOW, SITE), None))

    Writer(kafka_site).outputs(records)
    whole = exported("first")
    kept = {
        name: {record.key: record.value for record in client.read_topic(kafka_site, name, from_start=True, to_end=True)}
        for name in ("risk", "falls", "census")
    }
    assert len(kept["risk"]) == 2
    kafka_site = Site(kafka={"broker": kafka_site.kafka.broker, "prefix": f"{kafka_site.kafka.prefix}-later"})
    for name, values in kept.items():
        client.publish(kafka_site, [(value, "test#") for value in values.values()], name)
    assert exported("second") == whole
