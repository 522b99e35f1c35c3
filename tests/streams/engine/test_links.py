"""A number that is sent beside several patients' own does not give one of them the others' risks."""

import random
from itertools import count, permutations

import pytest

from models.bundle import Bundle
from schemas.read.reader import Reader
from streams.engine.engine import Engine
from streams.engine.intake import entries_of
from streams.engine.packing import pack_entries, pack_state, unpack_entries, unpack_state
from streams.engine.publishing import Batch
from tests.measure import bundle
from tests.messages import Patient, Scored, default_site, latest
from tests.resources import coded, encounter, patient

SHARED = "555000"


def numbered(*numbers, born="19410314", visit="V1"):
    return Patient("^^^ELM^MR~".join(numbers), born, visit=visit)


def bands(scored):
    risks = latest(scored.of("risk"), "patient", "stay").values()
    return {risk["patient"].partition("|")[2]: risk["band"] for risk in risks if risk["status"] == "admitted"}


def charts(states):
    return sorted(sorted({state.key, *state.absorbed}) for state in states.values() if not state.home)


@pytest.mark.parametrize("born", ["19520708", ""])
def test_each_patient_keeps_their_own_chart_and_band_in_any_order(born):
    ann, bea = numbered("123457", SHARED), numbered("234568", SHARED, born=born, visit="V2")
    [alone] = bands(Scored(bea.admit(), bea.morse(10, 0.1))).values()
    assert alone != "high"
    for messages in permutations([ann.admit(), ann.morse(85, 0.1), bea.admit(), bea.morse(10, 0.1)]):
        scored = Scored(*messages, *messages)
        assert bands(scored) == {"123457": "high", "234568": alone}
        [letter] = scored.of("dead_letter")
        assert (letter["code"], letter["patient"]) == ("shared_record_number", f"ELM|{SHARED}")
        assert SHARED not in letter["reason"]


@pytest.mark.parametrize("first", ["123457", "700101"])
@pytest.mark.parametrize("hours", [2, 60])
def test_a_chart_that_both_patients_messages_are_filed_in_has_no_band(first, hours):
    ann, bea = numbered(first, SHARED), numbered("700102", SHARED, born="19520708", visit="V2")
    undated = numbered("700102", SHARED, born="", visit="V2")
    scored = Scored(ann.admit(), bea.admit(1), undated.morse(85, 1.5), Patient(SHARED, "", visit="V2").morse(85, hours))
    assert set(bands(scored).values()) == {"unknown"} and not scored.alerts
    assert {letter["code"] for letter in scored.of("dead_letter")} == {"shared_record_number"}


@pytest.mark.parametrize("is_bundled", [False, True])
@pytest.mark.parametrize(("numbers", "scored_apart"), [(("123457", "234568"), True), (("700101", "700102"), False)])
def test_fhir_identifiers_are_treated_alike(numbers, scored_apart, is_bundled):
    resources = []
    for own, born in zip(numbers, ("1941-03-14", "1952-07-08"), strict=True):
        identifiers = [{"type": coded("MR"), "system": "urn:elm", "value": value} for value in (own, SHARED)]
        resources += [
            patient(id=own, identifier=identifiers, birthDate=born),
            encounter(own) | {"subject": {"reference": f"Patient/{own}"}},
        ]
    found = bands(Scored(*([bundle(resources)] if is_bundled else resources)))
    if scored_apart:
        assert tuple(found) == numbers and "unknown" not in found.values()
    else:
        assert found == {SHARED: "unknown"}


@pytest.mark.parametrize(
    "sent",
    [
        [("12", ""), ("12", "")],
        [("12", "19410314"), ("12", "19520708")],
        [("1", "19410314"), ("2", "19520708"), ("12", "19520708")],
        [("123", "19410314"), ("123", "19520708")],
        [("123", ""), ("23", "")],
        [("13", "19410314"), ("23", "19410314")],
        [("12", "19410314"), ("13", "")],
    ],
)
def test_the_numbers_of_one_person_are_linked(sent):
    people = [numbered(*(f"70010{digit}" for digit in digits), born=born) for digits, born in sent]
    scored = Scored(*(one.adt("A08" if n else "A01", n) for n, one in enumerate(people)), people[-1].morse(85, 5))
    assert list(bands(scored).values()) == ["high"] and len(charts(scored.states)) == 1
    assert not scored.of("dead_letter")


@pytest.mark.parametrize("third", ["600042", "800042"])
@pytest.mark.parametrize("is_merged", [False, True])
def test_a_corrected_date_or_a_merge_shows_that_they_were_one_person(third, is_merged):
    right, mistyped = numbered("700101", third), numbered("700102", third, born="19140314")
    mended = Patient("700102").merge_into(right, 2) if is_merged else numbered("700102", third).adt("A08", 2)
    scored = Scored(right.admit(), mistyped.adt("A08", 1), mended, right.morse(85, 30))
    assert list(bands(scored).values()) == ["high"] and len(charts(scored.states)) == 1


def test_a_merge_of_the_first_patient_does_not_free_the_number_for_a_second():
    ann, bea = numbered("123457", SHARED), numbered("234568", SHARED, born="19520708", visit="V2")
    scored = Scored(ann.admit(), Patient("123457").merge_into(Patient("123458"), 1), bea.admit(2), bea.morse(85, 3))
    assert bands(scored) == {"123458": "moderate", "234568": "high"}


@pytest.mark.parametrize("seed", range(25))
def test_no_chart_of_two_people_has_a_band_however_entries_are_delayed_or_repeated(seed):
    """Each key is a partition, which keeps only the order of what one sender gives it. States are stored each time."""
    rng, reader, positions = random.Random(seed), Reader(default_site()), count()
    numbers = rng.sample(["123457", "234568", "345679", "700101", "700102"], 3)
    people = [numbered(own, SHARED, born=f"194{n}0101", visit=f"V{n}") for n, own in enumerate(numbers)]
    messages = [raw for one in people for raw in (one.admit(), one.morse(85, 1), one.adt("A08", 2))] * 2
    queues, states = {}, {}
    for parsed in map(reader.read, rng.sample(messages, len(messages))):
        for entry in entries_of(parsed, people[0].time(2))[0]:
            queues.setdefault((rng.randrange(3), entry.key), []).extend(pack_entries([entry]))
    while waiting := [queue for queue in queues.values() if queue]:
        [entry] = unpack_entries(rng.choice(waiting).pop(0))
        engine = Engine(default_site(), Bundle(), (unpack_state(pack_state(one)) for one in states.values()))
        engine.apply(entry, (next(positions), 0), batch := Batch())
        states = engine.states
        for sent in batch.forwards * rng.choice([1, 2]):
            queues.setdefault((entry.key, sent.key), []).extend(pack_entries([sent]))
    for state in states.values():
        held = [own for own in numbers if f"ELM|{own}" in {state.key, *state.absorbed}]
        assert len(held) <= 1 or state.shared_until
        assert len([own for own in held if own < SHARED]) <= 1
        assert not state.shared_until or max(numbers) > SHARED
