"""Results that nobody has mapped: how they are read, kept and turned into features, in training and live alike."""

import random
from datetime import UTC, datetime

import numpy as np
import pytest

from models.bundle import Bundle
from models.features.needs import signal_of
from models.features.view import view_at
from models.patient.windows import Series
from models.progress import unwatched
from models.training.signal_choice import with_signals
from schemas.read.reader import Reader
from schemas.records.events import SignalValue
from schemas.records.signals import Signal
from schemas.settings.site import Site
from streams.engine.packing import pack_state, unpack_state
from streams.feeds.files import received_in_order
from streams.offline.replay import Replay
from streams.offline.training.history import replay_history
from streams.offline.training.signal_log import logs_in
from tests.messages import Patient, Scored, segment
from tests.streams.offline.training.test_history import features, written

PULSE, UREA = Signal("8867-4", "loinc", "/min", label="Pulse"), Signal("U", "local", "mg/dl")
RESTLESS, CALM = Signal("B", "local", answer="restless"), Signal("B", "local", answer="calm")
WANTED = (PULSE, UREA, RESTLESS, CALM, Signal("BP", "local", "mmhg"), Signal("BP/2", "local", "mmhg"))
SITE = Site().with_signals(WANTED)


def charted(patient, code, value, hours, unit="", *, sent=None, status="F", kind="ST"):
    obx = segment("OBX", f1=1, f2=kind, f3=code, f5=value, f6=unit, f11=status, f14=patient.stamp(hours))
    return patient.message("ORU^R01", hours if sent is None else sent, segment("OBR", f1=1, f4="FLOW"), obx)


def pulse(patient, value, hours, **options):
    return charted(patient, "8867-4^Pulse^LN", value, hours, "/min", **options)


def live_features(hours, *messages):
    patient = Patient()
    record = Scored(patient.admit(), *messages, site=SITE).states[patient.key].record
    return view_at(record, record.stay, patient.time(hours), SITE).inputs.signals


def test_a_number_gives_its_latest_value_its_recent_extremes_and_its_change():
    ann = Patient()  # admitted at 08:00, so the first step ends after 4 hours
    messages = [pulse(ann, value, hours) for value, hours in ((140, 1), (60, 5), (99, 20), (80, 21))]

    def at(hours):
        return {name.partition(":")[0]: value for name, value in live_features(hours, *messages).items()}

    assert at(27.9) == {"latest": 80, "lowest": 60, "highest": 140, "change": -60, "fresh": 1}
    assert at(28) == {"latest": 80, "lowest": 60, "highest": 99, "change": -60, "fresh": 1}
    assert at(76) == {"latest": 80, "change": 20, "fresh": 0}
    assert at(94) == {}


def test_an_answer_is_ended_by_the_next_even_if_no_model_reads_that_one():
    ann = Patient()
    messages = [charted(ann, "B^Behaviour^L", said, n, kind="CE") for n, said in enumerate(("2^Calm", "1^RESTLESS"))]
    assert live_features(3, *messages) == {f"answer:{CALM.name}": 0, f"answer:{RESTLESS.name}": 1, "fresh:B|local|=": 1}
    scored = Scored(ann.admit(), *messages, charted(ann, "B^Behaviour^L", "Asks for Odile", 2), site=SITE)
    state = unpack_state(pack_state(scored.states[ann.key]))
    assert view_at(state.record, state.record.stay, ann.time(3), SITE).inputs.signals[f"answer:{RESTLESS.name}"] == 0
    assert "odile" not in str(state.record.chart.signals).lower()


@pytest.mark.parametrize(
    ("code", "value", "unit", "expected"),
    [
        ("U^Urea^L", "20", "mg/dL", {UREA.name: 20}),
        ("U^Urea", "<20,5", "MG/DL", {UREA.name: 20.5}),
        ("U^Urea^L", "20 mg/dL", "", {UREA.name: 20}),
        ("U^Urea^L", "7", "mmol/L", {}),
        ("U^Urea^L", "7", "", {}),
        ("U^Urea^99OTHER", "20", "mg/dL", {}),
        ("U^Urea^L", "Not done", "mg/dL", {}),
        ("HR^Pulse^L^8867-4^Heart rate^LN", "70", "bpm", {PULSE.name: 70}),
        ("BP^Blood pressure^L", "120/80", "mm[Hg]", {"BP|local|mmhg": 120, "BP/2|local|mmhg": 80}),
    ],
)
def test_a_value_counts_only_under_the_same_code_system_and_unit(code, value, unit, expected):
    found = live_features(2, charted(Patient(), code, value, 1, unit))
    assert {signal_of(name): x for name, x in found.items() if name.startswith("latest")} == expected


def test_fhir_names_a_signal_as_hl7_does():
    def read(code, **value):
        resource = {"resourceType": "Observation", "id": "o", "status": "final", "subject": {"reference": "Patient/p"}}
        resource |= {"code": {"coding": [code]}, "effectiveDateTime": "2026-03-02T09:00:00Z", **value}
        return [(fact.signal, fact.value) for fact in Reader(SITE).read(str(resource).replace("'", '"').encode()).facts]

    rate = {"system": "http://loinc.org", "code": "8867-4"}
    assert read(rate, valueQuantity={"value": 70, "code": "{beats}/min"}) == [(PULSE.name, 70)]
    assert read({"code": "B"}, valueCodeableConcept={"coding": [{"code": "1", "display": "Calm"}]}) == [(CALM.name, 1)]


def test_nothing_is_read_where_no_bundle_asks_nor_a_row_that_is_ignored_or_is_a_scale():
    ann, every = Patient(), Site(codes={"observations": {"U": "ignore"}}).with_signals(every=True)
    assert Reader(Site()).read(pulse(ann, 70, 1)).facts == []
    assert Reader(SITE).read(charted(ann, "K^Potassium^L", 4, 1)).facts == []
    messages = charted(ann, "U^Urea^L", 9, 1), ann.morse(50, 1), ann.report_fall(1), pulse(ann, 70, 1)
    facts = [fact for message in messages for fact in Reader(every).read(message).facts]
    assert [fact.signal for fact in facts if type(fact) is SignalValue] == [PULSE.name]


def test_a_monitor_that_sends_every_few_minutes_leaves_a_bounded_chart():
    ann, rng = Patient(), random.Random(1)
    values = [rng.randrange(40, 180) for _ in range(600)]
    scored = Scored(ann.admit(), *(pulse(ann, value, n / 5) for n, value in enumerate(values)), site=SITE)
    record = scored.states[ann.key].record
    assert len(record.chart.signals) <= 13 * 8
    found = view_at(record, record.stay, ann.time(120), SITE).inputs.signals
    assert found[f"highest:{PULSE.name}"] == max(values[94 * 5 :])
    assert found[f"change:{PULSE.name}"] == values[-1] - values[46 * 5]


def random_result(rng):
    return rng.choice(
        [
            *[("8867-4^Pulse^LN", rng.randrange(50, 130), "/min")] * 3,
            ("U^Urea^L", round(rng.uniform(5, 60), 1), rng.choice(["mg/dL", "mg/dL", "mmol/L"])),
            ("B^Behaviour^L", rng.choice(["Calm", "Restless", "Singing", "Unknown"]), ""),
            ("BP^Pressure^L", f"{rng.randrange(90, 180)}/{rng.randrange(40, 99)}", "mmHg"),
        ]
    )


def random_history(rng):
    """Two charts that are merged on the way, and a readmission, with values that are late, corrected and withdrawn."""
    ann, unknown, again = Patient(), Patient("900001", visit="V0"), Patient(visit="V2")
    timed = [(0, ann.admit()), (50, unknown.merge_into(ann, 50)), (100, ann.discharge(100)), (130, again.admit(130))]
    for sent in sorted(rng.randrange(-40, 700) / 4 for _ in range(130)):
        who = again if sent >= 130 else unknown if sent < 50 and rng.random() < 0.3 else ann
        at = sent if rng.random() < 0.5 else (sent - rng.choice([0, 3, 30, 90])) // 6 * 6
        code, value, unit = random_result(rng)
        timed.append((sent, charted(who, code, value, at, unit, sent=sent, status=rng.choice("FFFFFPCD"))))
    timed += [(60 + n / 8, pulse(ann, rng.randrange(50, 130), 60 + n / 8 + 0.01)) for n in range(30)]
    return [message for _, message in sorted([*timed, (180, again.discharge(180))], key=lambda pair: pair[0])]


def random_tables(rng, folder):
    """Rows with and without ids, some of them corrected or withdrawn, and some with only a date."""
    ann = Patient()
    lines = ["patient,id,happened_at,known_at,withdrawn,code,system,value,unit"]
    for sent in rng.sample(range(-10, 150), 120):
        at = ann.time(sent if rng.random() < 0.5 else (sent - rng.choice([0, 3, 30, 90])) // 6 * 6)
        times = f"{at:%Y-%m-%d}" if rng.random() < 0.1 else at.isoformat(), ann.time(sent).isoformat()
        code, value, unit = random_result(rng)
        name, system = code.split("^")[::2]
        own = f"{name}-{rng.randrange(9)}" if rng.random() < 0.4 else ""
        is_withdrawn = rng.random() < 0.1
        result = ("", "", "", "") if own and is_withdrawn else (name, system, value, unit)
        lines.append(",".join(map(str, (1, own, *times, is_withdrawn, *result))))
    (folder / "results.csv").write_text("\n".join(lines))
    (folder / "visits.csv").write_text(f"patient,stay,admitted_at,discharged_at\n1,V,{ann.time(0)},{ann.time(160)}")
    columns = lines[0].replace(",", ", ")
    queries = {"stays": "SELECT patient, stay, admitted_at, discharged_at FROM visits"}
    return Site(tables={"authority": "ELM", "observations": f"SELECT {columns} FROM results", **queries})


@pytest.mark.parametrize(("form", "seed"), [("messages", 0), ("messages", 1), ("messages", 2), ("tables", 0)])
def test_training_gives_every_row_the_features_that_the_live_engine_had(form, seed, tmp_path, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    (feed := tmp_path / "feed").mkdir()
    paths, site = [feed], random_tables(random.Random(seed), feed) if form == "tables" else Site()
    if form == "messages":
        written(feed, random_history(random.Random(seed)))
    examples = replay_history(paths, site.with_signals(every=True), signals=tmp_path)
    replay = Replay(site.with_signals(WANTED), Bundle(), notes=False)
    names = [name for name in Series(signal.name for signal in WANTED).features if not name.startswith("fresh")]
    rows = with_signals(examples, logs_in(tmp_path), WANTED, names, unwatched).rows
    messages, compared = list(received_in_order(paths, replay.site, print)), 0
    for n in np.argsort(rows["at"]):
        now = datetime.fromtimestamp(rows["at"][n], UTC)
        list(replay.run([messages.pop(0) for message in list(messages) if message.at <= now], now))
        (state,) = [state for state in replay.engine.states.values() if state.in_bed]
        live = replay.engine._assessors[state.key].assess(state.record, state.record.stay, now, set()).inputs.features
        live = {name: value for name, value in live.items() if signal_of(name)}
        assert {name: value for name, value in features(rows, n).items() if signal_of(name)} == live
        compared += len(live)
    assert compared > 150
