"""The model of Parsons et al., J Med Internet Res 2024;26:e59634.

Its spline in hours since admission is left out: only the unpublished baseline hazard cancels it.
"""

import math
from datetime import timedelta
from functools import lru_cache

from models.patient.inputs import Inputs
from models.stats.splines import spline_basis
from schemas.records.outputs import CoxScore

NAME = "parsons-2024"
FOLLOW_UP_HOURS = 14 * 24
FOLLOW_UP = timedelta(hours=FOLLOW_UP_HOURS)
STUDY_YEARS = 4.0

FEMALE = -0.2189
EARLIER_FALL = 0.9053
AGE_KNOTS, AGE = (14, 49, 71, 90), (0.0221, -0.0051, -0.0297)
YEAR_KNOTS, YEAR = (0.26, 1.48, 2.67, 3.8), (0.0228, -0.037, 0.0451)
# As in the paper, any other level counts as "other". A missing one takes the reference level, whose weight is 0.
SOURCES = {
    "transfer": 0.0,
    "community": 0.0054,
    "emergency": -0.0003,
    "outpatient": -0.3924,
    "practitioner": -0.7988,
    "care_home": -0.0465,
    "readmission": -0.8621,
    "other": -0.5548,
}
SERVICES = {
    "general_medicine": 0.0,
    "geriatrics": 0.2673,
    "neurosurgery": -0.0202,
    "orthopaedics": -0.3137,
    "palliative": 0.2389,
    "psychiatry": -0.3366,
    "psychogeriatrics": -0.0213,
    "rehabilitation": 0.0417,
    "spinal": -0.5627,
    "other": -0.571,
}


def linear_predictor(age: float, female: bool, years_since_2018: float, source: str, service: str, falls: int) -> float:
    years = min(max(years_since_2018, 0.0), STUDY_YEARS)
    terms = zip((*AGE, *YEAR), (*spline_basis(age, AGE_KNOTS), *spline_basis(years, YEAR_KNOTS)), strict=True)
    return (
        sum(beta * x for beta, x in terms)
        + FEMALE * female
        + SOURCES.get(source or "transfer", SOURCES["other"])
        + SERVICES.get(service or "general_medicine", SERVICES["other"])
        + EARLIER_FALL * falls
    )


REFERENCE = linear_predictor(65, False, 0, "emergency", "general_medicine", 0)
"""Hazards are relative to a man of 65, admitted in the same year to general medicine from the emergency department."""


def score_published(inputs: Inputs, falls_per_1000_days: float) -> CoxScore | None:
    """Score a patient with the published weights. Return None where the age is not known."""
    if inputs.age is None:
        return None
    stay, beyond = inputs.stay, inputs.now - inputs.stay.admitted_at > FOLLOW_UP
    return _score(
        inputs.age, inputs.sex == "female", stay.source, stay.service, inputs.fall_count, beyond, falls_per_1000_days
    )


@lru_cache(16384)
def _score(age: int, female: bool, source: str, service: str, falls: int, beyond: bool, rate: float) -> CoxScore:
    hazard = math.exp(linear_predictor(age, female, 0, source, service, falls) - REFERENCE)
    return CoxScore(round(hazard, 4), round(-math.expm1(-hazard * rate / 1000), 6), False, NAME, beyond)
