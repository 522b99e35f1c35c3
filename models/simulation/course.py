"""Turns a booking into a stay: care first, then falls, then the chart that records both."""

from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter
from random import Random

from models.simulation import codes
from models.simulation.assessments import draw_assessments
from models.simulation.care import Care, doses_and_stops, draw_care
from models.simulation.clock import DAY, MINUTE, between
from models.simulation.falls import draw_falls
from models.simulation.notes import fall_notes, routine_notes, templated
from models.simulation.signs import draw_signs
from models.simulation.stay import (
    Admission,
    Booking,
    Diagnosis,
    Discharge,
    Entry,
    Fall,
    FallReport,
    NewDiagnoses,
    Stay,
    Transfer,
)

REPORTED_SHARE = 0.75
REGISTRATION_DELAY = 2 * MINUTE
FOUND_BY_CODERS = ("D64.9", "E86.0", "E87.6", "K59.00")


def draw_stay(
    rng: Random,
    booking: Booking,
    *,
    noise: bool = False,
    reported_share: float = REPORTED_SHARE,
    fall_rate: float = 1,
    unmapped: bool = False,
) -> Stay:
    care = draw_care(rng, booking)
    signs = draw_signs(rng, booking) if unmapped else None
    falls, hazard, end = draw_falls(
        rng, booking, care, noise=noise, reported_share=reported_share, fall_rate=fall_rate, signs=signs
    )
    if end < booking.discharge:
        booking = _cut_short(booking, end)
    entries = [entry for entry in _on_the_ward(rng, booking, care, falls) if entry.at < end]
    entries += [entry for entry in signs.entries if entry.at < end] if signs else []
    entries += [Discharge(end, end + REGISTRATION_DELAY), _final_coding(rng, end, care, falls)]
    for fall in falls:
        entries += fall_notes(rng, fall, end)
        if fall.reported_at is not None:
            entries.append(FallReport(fall.at, fall.reported_at, fall.harm, fall.assisted))
    entries.sort(key=attrgetter("known"))
    return Stay(
        patient=booking.patient,
        visit=booking.visit,
        age=booking.age,
        service=booking.service,
        source=booking.source,
        placements=booking.placements,
        realistic=booking.realistic,
        entries=entries,
        falls=falls,
        hazard=hazard,
    )


def _cut_short(booking: Booking, end: int) -> Booking:
    *earlier, last = (placement for placement in booking.placements if placement.start < end)
    return replace(booking, placements=(*earlier, last._replace(end=end)))


def _on_the_ward(rng: Random, booking: Booking, care: Care, falls: list[Fall]) -> Iterator[Entry]:
    admit = booking.admit
    diagnoses = [Diagnosis(codes.DIAGNOSES[code], "W" if i else "A", admit) for i, code in enumerate(care.diagnoses)]
    yield Admission(admit, admit + REGISTRATION_DELAY, diagnoses)
    for placement in booking.placements[1:]:
        yield Transfer(placement.start, placement.start + REGISTRATION_DELAY)
    if (onset := care.delirium_at) is not None:
        delirium = Diagnosis(codes.DIAGNOSES[codes.DELIRIUM], "W", onset)
        yield NewDiagnoses(onset, onset + between(rng, 5 * MINUTE, 30 * MINUTE), [delirium])
    if care.procedure:
        yield care.procedure
    if care.drug_chart:
        yield from care.drug_chart.entries
    else:
        yield from care.orders
        yield from doses_and_stops(rng, care.orders)
    yield from draw_assessments(rng, booking, care, falls)
    for note in routine_notes(rng, booking, care):
        yield templated(rng, note, falls) if booking.realistic else note


def _final_coding(rng: Random, discharge: int, care: Care, falls: list[Fall]) -> NewDiagnoses:
    """Final coding comes days late and shows every fall, so reading it as known in the stay leaks the outcome."""
    found = [rng.choice(FOUND_BY_CODERS), *(fall.injury for fall in falls if fall.injury)]
    if falls and codes.FALL_DIAGNOSIS not in care.diagnoses:
        found.append(codes.FALL_DIAGNOSIS)
    at = discharge + between(rng, 2 * DAY, 10 * DAY)
    diagnoses = [Diagnosis(codes.DIAGNOSES[code], "F", None) for code in dict.fromkeys(found)]
    return NewDiagnoses(at, at, diagnoses, from_billing=rng.random() < 0.6)
