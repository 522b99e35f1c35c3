from collections import defaultdict
from datetime import UTC, datetime
from itertools import islice, pairwise, product
from statistics import mean

import pytest

from models.simulation import demo_stays, simulate
from models.simulation.clock import DAY, HOUR
from models.simulation.hazard import NOISE_FALLS_PER_DAY
from models.simulation.stay import Admission, NewDiagnoses
from tests.models.simulation.figures import measure, morse_totals


@pytest.fixture(scope="module")
def stays():
    return list(simulate(3000, 1))


@pytest.fixture(scope="module")
def figures():
    return measure(simulate(15_000, 2))


@pytest.mark.parametrize(
    ("figure", "low", "high"),
    [
        ("mean_stay_days", 4.5, 5.5),
        ("hl7_messages_per_stay", 27, 33),
        ("falls_per_1000_days", 2.9, 4.1),
        ("unreported", 0.18, 0.32),
        ("noted", 0.85, 0.95),
        ("injured", 0.21, 0.35),
        ("moderate_or_worse", 0.07, 0.17),
        ("hazard_auc", 0.79, 0.86),
        ("morse_auc", 0.62, 0.73),
    ],
)
def test_the_hospital_has_its_declared_figures(figures, figure, low, high):
    assert low < figures[figure] < high


@pytest.mark.slow
def test_noise_makes_falls_and_harm_depend_on_nothing():
    stays = list(simulate(8000, 3, noise=True))
    assert {step.falls_per_day for stay in stays for step in stay.hazard} == {NOISE_FALLS_PER_DAY}
    assert len({fall.harm_probability for stay in stays for fall in stay.falls}) == 1
    figures = measure(stays)
    assert 2.6 < figures["falls_per_1000_days"] < 4.4
    assert abs(figures["morse_auc"] - 0.5) < 3 / (12 * figures["falls"]) ** 0.5


def test_a_seed_gives_the_same_stays_and_another_seed_does_not():
    assert list(simulate(50, 1)) == list(simulate(50, 1)) != list(simulate(50, 2))


def test_stays_are_drawn_lazily():
    assert len(list(islice(simulate(10**9, 1), 3))) == 3


def test_admissions_come_in_order_within_the_span():
    start = datetime(2026, 3, 1, tzinfo=UTC)
    admits = [stay.admit for stay in simulate(200, 1, start=start, days=2)]
    assert len(admits) == 200
    assert admits == sorted(admits)
    assert start.timestamp() <= admits[0] < admits[-1] <= start.timestamp() + 2 * DAY


def test_the_reported_share_changes_only_the_reports(stays):
    falls = [fall for stay in simulate(3000, 1, reported_share=1) for fall in stay.falls]
    assert all(fall.reported for fall in falls)
    assert [fall.at for fall in falls] == [fall.at for stay in stays for fall in stay.falls]


def test_no_bed_holds_two_patients_and_no_patient_two_beds(stays):
    periods = defaultdict(list)
    for stay in stays:
        for start, end, *bed in stay.placements:
            assert start < end
            periods[tuple(bed)].append((start, end))
            periods[stay.patient.hospital.name, stay.patient.mrn].append((start, end))
    assert all(earlier[1] <= later[0] for each in periods.values() for earlier, later in pairwise(sorted(each)))
    assert any(stay.patient.earlier_stays for stay in stays)


def test_the_hospitals_differ_in_age(stays):
    oak, elm, ash = (mean(s.age for s in stays if s.patient.hospital.name == name) for name in ("OAK", "ELM", "ASH"))
    assert oak + 5 < elm < ash - 5


def test_a_chart_opens_with_the_admission_and_closes_with_coding_that_shows_any_fall(stays):
    for stay in stays:
        first, *_, last = stay.entries
        assert isinstance(first, Admission)
        assert isinstance(last, NewDiagnoses)
        assert last.known >= stay.discharge + 2 * DAY
        assert all(entry.at <= entry.known and entry.at % 60 == entry.known % 60 == 0 for entry in stay.entries)
        assert all(stay.admit < fall.at < stay.discharge for fall in stay.falls)
        if stay.falls:
            assert "W19.XXXA" in {diagnosis.code.code for diagnosis in first.diagnoses + last.diagnoses}


def test_morse_totals_are_possible_on_the_scale(stays):
    possible = {sum(items) for items in product((0, 25), (0, 15), (0, 15, 30), (0, 20), (0, 10, 20), (0, 15))}
    assert {total for stay in stays for _, total in morse_totals(stay)} <= possible


@pytest.mark.parametrize(
    "mistake",
    [{"admissions": -1}, {"days": 0}, {"reported_share": 75}, {"start": datetime(2026, 1, 1)}],  # noqa: DTZ001
)
def test_a_bad_argument_is_refused_at_the_call(mistake):
    with pytest.raises(ValueError, match=r": (give|pass)"):
        simulate(**{"admissions": 10, "seed": 1} | mistake)


@pytest.mark.parametrize("seed", [1, 2])
def test_the_demo_is_full_and_has_an_undocumented_fall_and_a_reported_one(seed):
    moment = datetime(2026, 3, 2, 14, 7, 31, tzinfo=UTC)
    now, stays = moment.timestamp(), demo_stays(moment, seed)
    in_bed = [stay for stay in stays if stay.admit <= now < stay.discharge]
    falls = [fall for stay in in_bed for fall in stay.falls]
    assert 200 < len(in_bed) < 300
    assert [stay.admit for stay in stays] == sorted(stay.admit for stay in stays)
    assert stays[-1].admit > now + 2 * DAY
    assert any(fall.noted and not fall.reported and 14 * HOUR <= now - fall.at <= 40 * HOUR for fall in falls)
    assert any(fall.reported and fall.reported_at <= now < fall.at + DAY for fall in falls)
