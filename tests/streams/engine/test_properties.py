import random

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.bundle import Bundle
from models.patient.retention import MOVES_KEPT
from models.simulation import feed, simulate
from schemas.read.reader import Reader
from schemas.records.events import END_OF_TIME
from schemas.records.outputs import to_json
from schemas.settings.site import Site
from streams.engine.engine import Engine
from streams.engine.intake import entries_of
from streams.engine.packing import pack_entries, pack_state, unpack_entries, unpack_state
from streams.engine.publishing import Batch, finish
from streams.engine.state import Tick
from tests.messages import START, Patient, Scored, held, latest

SITE = Site()
END = Patient().time(60)


def untidy_feed(seed, length=40):
    """Any trigger at any time about three record numbers, with merges, corrections and withdrawals."""
    rng, messages = random.Random(seed), []
    for _ in range(length):
        mrn, hours = rng.choice("123"), rng.randrange(48 * 4) / 4
        patient = Patient(mrn=mrn, visit=f"V{mrn}{rng.choice('aab')}", born=rng.choice(["19380101", ""]))
        choices = [
            patient.admit(hours),
            patient.adt(
                rng.choice(["A02", "A03", "A06", "A07", "A08", "A08", "A11", "A12", "A13", "A21", "A22"]),
                hours,
                f3=rng.choice(["4W", "5E", ""]),
                f10=rng.choice(["MED", '""', ""]),
            ),
            patient.morse(rng.choice([15, 40, 85]), rng.randrange(12), sent=hours, status=rng.choice("FFFPCD")),
            patient.diagnose(rng.choice(["F05", "F03.90"]), hours, rng.choice(["", "", "D"])),
            patient.order("lorazepam", hours, rng.choice(["O1", "O2"]), rng.choice(["NW", "DC", "RL"])),
            patient.give("morphine", hours),
            patient.report_fall(rng.randrange(48), rng.choice(["I1", "I2"]), sent=hours, status=rng.choice("FFW")),
            patient.merge_into(Patient(mrn=rng.choice("123")), hours),
        ]
        messages += rng.choices(choices, [3, 8, 6, 2, 2, 3, 1, 0.5])
    return messages


def final_state(scored):
    records = {state.record.patient: state.record for state in scored.states.values() if not state.home}
    risks = latest(scored.of("risk"), "patient")
    return {
        patient: (
            held(record.chart),
            record.person,
            record.stays,
            [(fall.at, fall.status, fall.stay) for fall in record.falls],
            {key: value for key, value in risks[patient].items() if key not in ("id", "as_of", "stale")}
            if record.stays
            else None,
        )
        for patient, record in records.items()
    }


@settings(max_examples=150)
@given(st.integers())
@pytest.mark.slow
def test_repeating_and_reordering_messages_leaves_the_same_final_state(seed):
    messages, rng = untidy_feed(seed), random.Random(seed)
    shuffled = rng.sample(messages, len(messages))
    for message in rng.sample(messages, 10):
        shuffled.insert(rng.randrange(len(shuffled)), message)
    assert final_state(Scored(*shuffled, until=END)) == final_state(Scored(*messages, until=END))


def logged(seed):
    """A partition's log as the agents would write it, forwarded entries and ticks included."""
    engine, reader, log, waiting = Engine(SITE, Bundle()), Reader(SITE), [], []
    for n, raw in enumerate(untidy_feed(seed)):
        waiting += [*entries_of(reader.read(raw), END)[0], Tick(Patient().time(2 * n), stale=n % 7 == 6)]
        for entry in waiting[:3] + waiting[3:] * (n % 3 == 0):
            log += pack_entries([waiting.pop(0)])
            engine.apply(entry, (len(log), 0), batch := Batch())
            waiting += batch.forwards
    return list(enumerate(log))


def applied(engine, records):
    batch = Batch()
    for offset, packed in records:
        engine.apply(unpack_entries(packed)[0], (offset, 0), batch)
    finish(batch, engine.bundle, engine.site)
    return [to_json(output) for output in batch.outputs]


@settings(max_examples=80)
@given(st.integers(), st.data())
@pytest.mark.slow
def test_after_a_crash_that_saved_only_some_patients_the_outputs_repeat_exactly(seed, data):
    log = logged(seed)
    clean = Engine(SITE, Bundle())
    expected = applied(clean, log)
    committed = data.draw(st.integers(0, len(log)))
    crashed = data.draw(st.integers(committed, len(log)))

    engine = Engine(SITE, Bundle())
    outputs = applied(engine, log[:committed])
    saved = {key: pack_state(state) for key, state in engine.states.items()}
    outputs += applied(engine, log[committed:crashed])
    saved |= {key: pack_state(state) for key, state in engine.states.items() if data.draw(st.booleans())}
    assert outputs == expected[: len(outputs)]

    restarted = Engine(SITE, Bundle(), map(unpack_state, saved.values()))
    outputs += applied(restarted, log[committed:])
    assert set(outputs) == set(expected)
    assert restarted.states == clean.states


@pytest.mark.slow
def test_the_same_hospital_as_hl7_and_as_fhir_gives_the_same_scores():
    site = Site(identity={"aliases": {f"https://{name}.example/mrn": name.upper() for name in ("elm", "oak", "ash")}})

    def scores(wire):
        scored = Scored(*(raw for _, raw in feed(simulate(150, seed=5, fall_rate=10), wire)), site=site)
        risks = {key: {**risk, "id": ""} for key, risk in latest(scored.of("risk"), "patient", "stay", "as_of").items()}
        falls = sorted(
            (fall["patient"], fall["at"], fall["status"], str(fall["harm"]), fall["ward"]) for fall in scored.falls
        )
        return risks, falls, sorted(scored.alerts)

    (hl7_risks, *hl7_rest), (fhir_risks, *fhir_rest) = scores("hl7"), scores("fhir")
    assert len(hl7_risks) > 1500 and len(hl7_rest[0]) > 10
    assert hl7_rest == fhir_rest
    for key, risk in hl7_risks.items():
        assert fhir_risks.get(key) == risk
    assert hl7_risks.keys() == fhir_risks.keys()


def test_a_patients_state_stops_growing_however_many_events_come():
    patient = Patient()

    def size(count):
        kinds = [
            lambda hours: patient.morse(40, hours),
            lambda hours: patient.adt("A08", hours),
            lambda hours: patient.adt("A02", hours, f3=f"W{hours}"),
            lambda hours: patient.give("morphine", hours),
            lambda hours: patient.note(f"Ate breakfast number {hours}.", hours, f"D{hours}"),
        ]
        scored = Scored(patient.admit(), *(kinds[n % 5](n / 4) for n in range(count)))
        return len(msgspec.msgpack.encode(scored.states[patient.key]))

    full = 3 * MOVES_KEPT  # two messages in five are moves
    assert size(2 * full) < 1.05 * size(full)


def test_a_month_after_discharge_a_patient_is_a_small_record_that_a_late_update_cannot_reopen():
    raws = [raw for _, raw in feed(simulate(40, seed=2, start=START), "mixed")]
    patient = Patient()
    ended = [patient.admit(), patient.discharge(5)]
    scored = Scored(*ended, *raws, patient.adt("A08", 24 * 100), until=patient.time(24 * 200))
    assert all(state.rests_until == END_OF_TIME for state in scored.states.values())
    assert max(len(pack_state(state)) for state in scored.states.values()) < 2000
    assert latest(scored.of("risk"), "patient")[patient.key]["status"] == "discharged"


def test_a_diagnosis_that_is_delivered_twice_has_not_been_recorded_again():
    patient = Patient()
    diagnosis = patient.diagnose("F05", 1)
    assert Scored(patient.admit(), diagnosis, diagnosis).states[patient.key].record.chart.first_diagnosed == {}
