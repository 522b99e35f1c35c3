import json
import math

import pytest

from models.cox.published import linear_predictor
from tests.messages import Patient, Scored

SOURCES = {
    "Emergency Department - this hospital": "emergency",
    "Residential Aged Care Service": "care_home",
    "Routine Readmission No Referral Required": "readmission",
    "Admitted Pt Transferred from Other Hosp": "transfer",
}
SERVICES = {"other": "other", "Geriatrics": "geriatrics", "GenMed": "general_medicine"}


@pytest.fixture(scope="module")
def derived(shared):
    return json.loads((shared / "cox" / "parsons-2024.json").read_text())["derived"]


def test_the_linear_predictor_matches_the_published_vectors(derived):
    vectors = derived["test_vectors_uncentred_without_tstart"]
    found = [
        linear_predictor(
            v["age"],
            v["female"],
            v["years_since_2018"],
            SOURCES[v["admit_src"]],
            SERVICES[v["med_service"]],
            v["prev_falls"],
        )
        for v in vectors
    ]
    assert len(found) == 5
    assert found == pytest.approx([vector["lp"] for vector in vectors], abs=1e-6)


def test_the_live_hazard_follows_the_published_age_curve(derived):
    def hazard(age):
        return Scored(Patient(born=f"{2026 - int(age)}0101").admit()).risk["cox"]["relative_hazard"]

    assert {age: hazard(age) / hazard(56) for age in derived["age_hr_vs_56"]} == pytest.approx(
        derived["age_hr_vs_56"], abs=1e-3
    )


def test_a_reported_fall_multiplies_the_hazard_and_day_15_is_marked_as_beyond_the_paper():
    patient = Patient()
    before, after = Scored(patient.admit(), patient.report_fall(1)).of("risk")
    assert after["cox"]["relative_hazard"] / before["cox"]["relative_hazard"] == pytest.approx(
        math.exp(0.9053), abs=1e-3
    )
    late = Scored(patient.admit(), patient.morse(10, 24 * 14 + 1)).risk
    assert (before["cox"]["extrapolated"], late["cox"]["extrapolated"]) == (False, True)
