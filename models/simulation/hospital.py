"""The flow of admissions through the hospital group."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import partial
from itertools import count
from random import Random

from models.simulation import codes, emergency
from models.simulation.beds import Beds
from models.simulation.clock import DAY, HOUR, between, epoch, whole_minutes
from models.simulation.course import REPORTED_SHARE, draw_stay
from models.simulation.patients import age_on, draw_patient
from models.simulation.sites import ASSESSMENT_WARD, EMERGENCY_SOURCE, HOSPITALS, SERVICES, SOURCES, Service
from models.simulation.stay import Booking, Patient, Placement, Stay

START = datetime(2025, 1, 1, tzinfo=UTC)
ADMISSIONS_PER_DAY = 50
LONGEST_DEFAULT_DAYS = 700
READMITTED_SHARE = 0.14
SHORTEST_STAY = 6 * HOUR


def simulate(
    admissions: int,
    seed: int,
    *,
    start: datetime = START,
    days: float | None = None,
    noise: bool = False,
    reported_share: float = REPORTED_SHARE,
    fall_rate: float = 1,
    realistic: bool = False,
    unmapped: bool = False,
) -> Iterator[Stay]:
    """Draw stays lazily, in order of admission. The same arguments give the same stays.

    By default 50 patients a day are admitted, which fills about 250 beds. A history that would take over 700 days at
    that pace gets more beds instead. With `noise`, falls and harm depend on nothing. `fall_rate` multiplies every
    hazard, so that a short history can hold enough falls to learn from. The `realistic` hospital charts as a real one
    does, and also has emergency visits that end at home, which are not counted among the admissions. With
    `unmapped`, the hazard also depends on results that no table maps.
    """
    if admissions < 0:
        raise ValueError(f"The number of admissions is {admissions}: give 0 or more.")
    if not 0 <= reported_share <= 1:
        raise ValueError(f"The reported share is {reported_share}: give a number from 0 to 1.")
    if days is None:
        days = min(admissions / ADMISSIONS_PER_DAY, LONGEST_DEFAULT_DAYS)
    elif not days > 0:
        raise ValueError(f"The span is {days} days: give more than 0.")
    rng = Random(seed)
    draw = partial(draw_stay, rng, noise=noise, reported_share=reported_share, fall_rate=fall_rate, unmapped=unmapped)
    return _stays(rng, _arrivals(rng, admissions, epoch(start), days), draw, realistic)


def _arrivals(rng: Random, admissions: int, start: int, days: float) -> Iterator[int]:
    """Draw uniform times, already sorted: each is the least of the draws that remain."""
    left = days * DAY
    for remaining in range(admissions, 0, -1):
        left *= rng.random() ** (1 / remaining)
        yield whole_minutes(start + days * DAY - left)


def _stays(rng: Random, arrivals: Iterator[int], draw: Callable[[Booking], Stay], realistic: bool) -> Iterator[Stay]:
    beds = Beds()
    registered: Counter[str] = Counter()
    returning: list[tuple[int, str, Patient]] = []
    visits = (f"V{number:07d}" for number in count(1))

    def register(at: int) -> Patient:
        hospital = rng.choices(HOSPITALS, [each.share for each in HOSPITALS])[0]
        registered[hospital.name] += 1
        return draw_patient(rng, hospital, registered[hospital.name], _date(at), realistic=realistic)

    previous = None
    for admit in arrivals:
        if realistic and previous is not None and rng.random() < emergency.GO_HOME_PER_ADMISSION:
            patient = register(at := between(rng, previous, admit))
            yield draw(emergency.going_home(rng, beds, patient, next(visits), age_on(patient.born, _date(at)), at))
        previous = admit
        patient = heapq.heappop(returning)[2] if returning and returning[0][0] <= admit else register(admit)
        stay = draw(_book(rng, beds, patient, next(visits), admit, realistic))
        if rng.random() < READMITTED_SHARE and not stay.died:
            heapq.heappush(returning, (stay.discharge + between(rng, 3 * DAY, 60 * DAY), stay.visit, _after(stay)))
        yield stay


def _date(at: int) -> date:
    return datetime.fromtimestamp(at, UTC).date()


def _book(rng: Random, beds: Beds, patient: Patient, visit: str, admit: int, realistic: bool) -> Booking:
    age = age_on(patient.born, _date(admit))
    service = rng.choices(SERVICES, [each.older_weight if age >= 75 else each.younger_weight for each in SERVICES])[0]
    source = rng.choices(SOURCES, [each.older_weight if age >= 75 else each.younger_weight for each in SOURCES])[0]
    length = SHORTEST_STAY + whole_minutes(rng.gammavariate(1.6, (service.mean_days * DAY - SHORTEST_STAY) / 1.6))
    before = emergency.before_the_ward(rng, beds, patient, admit) if realistic and source == EMERGENCY_SOURCE else ()
    on_ward = before[-1].end if before else admit
    placements = (*before, *_place(rng, beds, patient, service, on_ward, on_ward + length))
    return Booking(patient, visit, age, service, source, placements, realistic=realistic)


def _place(
    rng: Random, beds: Beds, patient: Patient, service: Service, admit: int, discharge: int
) -> tuple[Placement, ...]:
    """Some patients come through the assessment ward, and some change beds on their own ward."""
    wards, times = [service.ward], [admit, discharge]
    if discharge - admit > DAY and rng.random() < 0.25:
        wards.insert(0, ASSESSMENT_WARD)
        times.insert(1, admit + between(rng, 4 * HOUR, 20 * HOUR))
    if discharge - admit > 3 * DAY and rng.random() < 0.2:
        wards.append(service.ward)
        times.insert(-1, between(rng, admit + DAY, discharge - DAY))
    return tuple(beds.book(f"{patient.hospital.name}-{ward}", times[i], times[i + 1]) for i, ward in enumerate(wards))


def _after(stay: Stay) -> Patient:
    conditions = stay.patient.conditions
    if stay.falls and codes.HISTORY_OF_FALLING not in conditions:
        conditions += (codes.HISTORY_OF_FALLING,)
    return replace(stay.patient, conditions=conditions, earlier_stays=stay.patient.earlier_stays + 1)
