"""Whatever the engine keeps about a patient always equals what it would work out afresh from their chart.

The results are drawn from the table of measures and the diagnoses from the table of factors, so a new row is tried here
with no change. A new kind of fact needs a line in `staff_and_notes` or `messages`.
"""

import random
from collections import Counter

import pytest
from msgspec.structs import replace

from models.bundle import Bundle
from models.patient.encounters import Encounters
from models.patient.falls import falls_of
from models.patient.parts import PARTS
from models.patient.spells import spells_of
from models.simulation import feed, simulate
from schemas.read.reader import Reader
from schemas.records.events import Concern, Doubt, FallCorrection, Procedure, Verdict
from schemas.records.outputs import digest
from schemas.settings.site import Site
from streams.engine.assessment import Assessor, describe
from streams.engine.engine import Engine
from streams.engine.folding import follow
from streams.engine.intake import entries_of
from streams.engine.publishing import Batch
from streams.engine.register import register_changes
from streams.engine.state import Facts, Tick
from streams.feeds.clock import timed
from streams.feeds.files import in_arrival_order, read_in_turn
from tests.messages import Patient
from tests.streams.engine.test_fall_order import noted

OWN_TABLES = {
    "measures": {"brief": {"lowest": 0, "highest": 9, "lasts_hours": 5}},
    "factors": {"odd": {"action": "Look.", "results": {"brief": {"above": 3}}, "diagnoses": ["Q99"], "lasts_days": 2}},
}
SITE, WITH_NO_SCORE = Site(**OWN_TABLES), Site(**OWN_TABLES, mode="assessment")
DIAGNOSES = ["F05", "F03.90", "R26.81", "W19", "S72.002A", "I10"]
DIAGNOSES += [code for row in SITE.factor_table.values() for code in row.diagnoses[:1]]
DRUGS = ["lorazepam", "morphine", "warfarin", "sertraline", "paracetamol", "zzyzx"]
STEPS_HOURS = [0, 0, 0.25, 1, 1, 3, 7, 13, 30, 24 * 6]


class Checked:
    """An engine that is compared with fresh work after every entry."""

    def __init__(self, site=SITE):
        self.site, self.setup = site, (site, Bundle())
        self.engine, self.batch, self.applied = Engine(site, Bundle()), Batch(), 0
        self.seen = Counter()

    def apply(self, entries):
        follow(entries, self.batch, self._apply)

    def _apply(self, entry):
        self.applied += 1
        self.engine.apply(entry, (self.applied, 0), self.batch)
        for state in self.batch.touched.values():
            if not state.home:
                self._check_record(state)
                if not state.unpublished and (kept := self.engine._assessors.get(state.key)):
                    self._check_assessment(state, kept)
        self.batch.touched.clear()

    def _check_record(self, state):
        record = state.record
        assert record.stays == Encounters(record.chart).stays(record.person.died_at)
        assert record.falls == falls_of(record.chart, record.stays, record.falls)
        self.seen.update(fall.status for fall in record.falls)
        if not state.unpublished:
            assert not register_changes(replace(state, published=replace(state.published)), state.clock, *self.setup)
        if not state.unpublished and state.in_bed:
            assert state.latest.spells == spells_of(record.stay)
        for stay in record.stays if not state.unpublished else ():
            if not stay.is_open and stay.id in state.published.stays:
                assert state.published.stays[stay.id][1] == digest(describe(record, stay, self.site))

    def _check_assessment(self, state, kept):
        """A message that changes nothing moves the clock, so the kept assessor is asked again, as a tick would."""
        record, fresh = state.record, Assessor(self.site, Bundle())
        ours, theirs = (one.assess(record, record.stay, state.clock, set()) for one in (kept, fresh))
        assert kept._view.inputs == fresh._view.inputs
        assert (ours.factors, ours.risk, ours.rules) == (theirs.factors, theirs.risk, theirs.rules)
        assert ours.content == theirs.content
        self.seen.update(name for name, held in kept._view._held.items() if any(held.fields.values()))


def messages(rng, patient, hours):
    """Return one message that is sent at that hour, about then or about earlier."""
    at = hours - rng.choice([0, 0, 0, 2, 30, 200])
    name = rng.choice(["brief", *rng.sample(list(SITE.measure_table), 5)])
    measure = SITE.measure_table[name]
    value = rng.choice([measure.lowest, measure.highest, 1])
    movement = rng.choice(["A02", "A02", "A03", "A06", "A07", "A08", "A08", "A11", "A12", "A13", "A21", "A22"])
    choices = [
        (4, lambda: patient.admit(at, f2=rng.choice("IIIE"))),
        (5, lambda: patient.adt(movement, at, f3=rng.choice(["4W", "5E", ""]))),
        (8, lambda: patient.result(name, value, at, sent=hours, status=rng.choice("FFFFCD"))),
        (3, lambda: patient.morse(rng.choice([15, 40, 85]), hours // 8 * 8, sent=hours, status=rng.choice("FFCD"))),
        (3, lambda: patient.diagnose(rng.choice(DIAGNOSES), at, rng.choice(["", "", "D"]))),
        (4, lambda: patient.order(rng.choice(DRUGS), at, f"O{rng.randrange(4)}", rng.choice(["NW", "NW", "DC", "RL"]))),
        (4, lambda: patient.give(rng.choice(DRUGS), at)),
        (2, lambda: patient.report_fall(at, f"I{rng.randrange(3)}", sent=hours, status=rng.choice("FFFW"))),
        (1, lambda: patient.note("Ate well.", hours, f"D{rng.randrange(5)}", rng.choice(["T02", "T02", "T11"]))),
        (0.2, lambda: patient.merge_into(Patient(mrn=rng.choice("12")), hours)),
    ]
    weights, makers = zip(*choices, strict=True)
    return rng.choices(makers, weights)[0]()


def staff_and_notes(rng, patient, hours, falls):
    """Return the facts of one entry that does not come from the feed."""
    about = {"patient": patient.key, "stay": patient.visit, "at": patient.time(hours), "known_at": patient.time(hours)}
    found = [replace(fact, **about) for fact in noted(rng, f"D{rng.randrange(5)}", hours)]
    choices = [
        found,
        found[:1],
        [Concern(**about, id="C", withdrawn=rng.random() < 0.4)],
        [Doubt(**about, id="a time that cannot be right", kind="time")],
        [Procedure(**about | {"at": patient.time(hours + rng.choice([-200, 0, 9]))}, id="P", code="0SR902A")],
    ]
    for fall in falls[-1:]:
        accounts, fell_at = tuple(fall.accounts), patient.time(hours - rng.randrange(60))
        choices.append([Verdict(**about, id=fall.id, confirmed=rng.random() < 0.6, accounts=accounts)])
        choices.append([FallCorrection(**about, id="F", fall=fall.id, accounts=accounts, fell_at=fell_at)])
    return rng.choice(choices)


def play(seed, length=120):
    site = SITE if seed % 3 else WITH_NO_SCORE
    rng, reader, checked, hours = random.Random(seed), Reader(site), Checked(site), 0
    for n in range(length):
        hours += rng.choice(STEPS_HOURS) if rng.random() > 0.01 else 24 * 360
        mrn, born = rng.choice("1112"), rng.choices(["19460310", "19610305", ""], [20, 1, 2])[0]
        patient = Patient(mrn=mrn, born=born, visit=f"V{mrn}-{n // 30 - rng.choice([0, 0, 0, 0, 1])}")
        now = patient.time(hours)
        if rng.random() < 0.3:
            checked.apply([Tick(now)])
        if rng.random() < 0.2:
            falls = [fall for state in checked.engine.states.values() for fall in state.record.falls]
            checked.apply([Facts(patient.key, now, staff_and_notes(rng, patient, hours, falls))])
        else:
            checked.apply(entries_of(reader.read(messages(rng, patient, hours)), now)[0])
    return checked.seen


def test_what_is_kept_equals_fresh_work_through_late_corrected_withdrawn_and_merged_messages():
    seen = sum(map(play, range(15)), Counter())
    assert not {*PARTS, "reported", "suspected", "confirmed", "dismissed"} - seen.keys()


@pytest.mark.parametrize("wire", ["hl7", "fhir"])
def test_what_is_kept_equals_fresh_work_in_the_simulated_hospital(wire):
    checked = Checked()
    raws = [(raw, "test") for _, raw in feed(simulate(20, seed=3, fall_rate=40), wire)]
    for message in in_arrival_order(timed(read_in_turn(Reader(SITE), raws))):
        checked.apply([Tick(message.at), *entries_of(message.parsed, message.at)[0]])
    assert checked.seen["reported"] and checked.seen["drugs"]


def test_a_stay_with_many_moves_keeps_each_spell_and_the_ward_of_an_early_fall():
    checked, patient, reader = Checked(), Patient(), Reader(SITE)
    raws = [patient.admit(), patient.adt("A08", 1, f3="7S^1^A"), patient.report_fall(2, "I1")]
    raws += [patient.adt("A08" if hours % 3 else "A02", hours, f3=f"W{hours // 2}") for hours in range(4, 164)]
    for raw in raws:
        parsed = reader.read(raw)
        checked.apply(entries_of(parsed, parsed.known_at)[0])
    [state] = checked.engine.states.values()
    assert [(fall.ward, fall.before.bed) for fall in state.published.falls.values()] == [("7S", "1-A")]
    assert [spell.ward for spell in checked.batch.outputs[-1].spells] == ["4W", "7S", *(f"W{n}" for n in range(2, 82))]


def test_a_change_that_only_reorders_what_is_unread_is_a_change():
    checked, patient = Checked(), Patient()
    checked.apply(entries_of(Reader(SITE).read(patient.admit()), patient.time(0))[0])
    for hours, kind in enumerate(["time", "result", "time"], 1):
        at = patient.time(hours)
        doubt = Doubt(patient=patient.key, stay=patient.visit, id=kind, at=at, known_at=at, kind=kind)
        checked.apply([Facts(patient.key, at, [doubt])])
    assert [unread.kind for unread in checked.batch.outputs[-1].unread] == ["result", "time"]
