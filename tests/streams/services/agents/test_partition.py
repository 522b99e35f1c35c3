"""What a score worker holds, with no broker."""

from datetime import timedelta
from itertools import count
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from models.notes.reading import Mention
from models.patient.retention import NOTES_KEPT
from schemas.errors import UserError
from schemas.read.reader import Reader
from schemas.records.events import END_OF_TIME
from schemas.records.keys import EVERYONE
from schemas.records.outputs import to_json
from schemas.settings.site import Site
from streams.engine.erasure import Erase
from streams.engine.folding import follow
from streams.engine.intake import entries_of, read_notes
from streams.engine.packing import pack_state, unpack_state
from streams.engine.publishing import Batch
from streams.engine.state import Ask, Facts, Tick, new_state
from streams.kafka.faust_app import new_app
from streams.kafka.faust_internals import Fetch
from streams.services.agents.ingest import by_patient
from streams.services.agents.table import PatientTable
from tests import resources
from tests.messages import Patient
from tests.streams.services.agents.patients import Log, entries


def test_a_patient_who_has_left_stays_packed_across_a_restart_and_shrinks_when_due():
    patient, log = Patient(), Log()
    log.apply(entries(patient.admit(), *(patient.morse(10 + n, n) for n in range(8)), patient.give("morphine", 2)))
    assert list(log.partition.engine.states) == [patient.key]
    log.apply(entries(patient.discharge(9)))
    restarted = log.restarted()
    assert log.partition.engine.states == restarted.partition.engine.states == {}
    restarted.apply([Tick(patient.time(9 + 29 * 24))])
    assert restarted.partition.stored == log.partition.stored
    restarted.apply([Tick(patient.time(9 + 30 * 24))])
    state = unpack_state(packed := restarted.partition.stored[patient.key])
    assert state.rests_until == END_OF_TIME and not state.record.chart.observations and len(packed) < 1000
    assert restarted.partition.engine.states == {}


def test_a_finding_counts_however_many_later_notes_and_merges_it_meets():
    patient, survivor, log, text = Patient(), Patient(mrn="1", visit="V2"), Log(), "Found on the floor."
    (note,) = entries_of(Reader(Site()).read(patient.note(text, 1)), patient.time(1))[1]
    log.apply(entries(patient.admit(), *(patient.note("Slept.", 2 + n, f"L{n}") for n in range(NOTES_KEPT))))
    log.apply(entries(*(survivor.note("Slept.", 2 + n, f"S{n}") for n in range(NOTES_KEPT))))
    mention = Mention(0.9, True, text)
    detector = SimpleNamespace(version="test", read=lambda _: [SimpleNamespace(mentions=[mention])])
    (fall,) = (
        output
        for output in log.apply([Facts(patient.key, patient.time(20), *read_notes(detector, [note], Site().zone))])
        if hasattr(output, "fall")
    )
    assert fall.status == "suspected"
    log.apply(entries(patient.merge_into(survivor, 21)))
    assert [one.evidence for one in unpack_state(log.partition.stored[survivor.key]).record.falls] == [[text]]


def test_a_patient_who_is_erased_in_a_bed_and_admitted_again_is_scored_as_a_stranger():
    patient, log = Patient(), Log()
    log.apply(entries(patient.admit(), patient.diagnose("F05", 1), patient.morse(85, 2), patient.give("morphine", 2)))
    log.apply([Erase([patient.key], patient.time(3))])
    assert log.partition.stored == {} == log.partition.engine._assessors
    again = entries(patient.admit(4))
    assert [one.id for one in log.apply([*entries(patient.morse(85, 2)), *again])] == [
        one.id for one in Log().apply(again)
    ]


def test_a_tick_gives_the_answer_about_a_shared_resource_time_to_come():
    arrived, engine, batch, offsets = Patient().time(1), Log().partition.engine, Batch(), count()
    for resource in (resources.patient(), resources.encounter(), resources.order("Medication/m1")):
        logged = entries_of(Reader(Site()).read(to_json(resource)), arrived)[0]
        follow(logged, batch, lambda entry: type(entry) is Ask or engine.apply(entry, (next(offsets), 0), batch))
    assert [engine.schedule.needs(Tick(arrived + timedelta(seconds=n))) for n in (1, 2)] == [False, True]


def test_ingest_puts_each_patients_events_together_in_order_but_moves_none_past_one_for_everyone():
    first, other, second, deletion = (
        Facts(key, Patient().time(n), []) for n, key in enumerate(["B", "A", "B", EVERYONE])
    )
    assert by_patient([first, other, second]) == [other, first, second]
    assert by_patient([first, deletion, other]) == [first, deletion, other]


def test_events_that_were_never_scored_stop_the_worker():
    record = SimpleNamespace(topic="fallwatch.events", partition=2, offset=7)
    with pytest.raises(UserError, match=r"Offsets 5 to 6 of fallwatch\.events/2 were never scored"):
        Log(next_offset=5).partition.apply(record, Batch(), 0)


def recovered(*fetches):
    table = PatientTable(new_app(Site(), "score", 1, 1), "state", 1)
    for start, end, values in fetches:
        fetch = Fetch(0, [SimpleNamespace(key=b"A|1", value=value) for value in values], start, end)
        table.apply_changelog_batch([SimpleNamespace(message=SimpleNamespace(value=[fetch]))])
    table.keep_only([0])
    return table.shards[0]


def test_recovery_keeps_the_furthest_state_and_refuses_a_gap_or_a_later_format():
    old, new = (pack_state(replace(new_state("A|1"), position=(offset, 0))) for offset in (3, 9))
    assert recovered((None, 2, [old, new]), (2, 3, [old])) == {"A|1": new}
    with pytest.raises(UserError, match="interrupted"):
        recovered((None, 1, [old]), (2, 3, [new]))
    with pytest.raises(UserError, match="holds format 200"):
        recovered((None, 2, [old, b"\xc8" + new[1:]]))
