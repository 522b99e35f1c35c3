"""Which parts of a multifactorial assessment, and which checks after a fall, have been charted in a stay.

Both lists are those of the National Audit of Inpatient Falls (NAIF).
"""

from collections.abc import Iterable
from datetime import datetime
from typing import get_args

from models.patient.chart import Chart, standing
from models.patient.fall_entries import CHECK_NAMES
from models.patient.falls import PatientFall
from models.patient.inputs import Scope
from models.patient.pressures import last_test
from models.patient.record import Record
from schemas.records.events import END_OF_TIME
from schemas.records.outputs import Check
from schemas.records.outputs.risks import AssessmentPart, PostFallCheck
from schemas.settings.measures import POST_FALL_MEASURES
from schemas.settings.site import Site

BOTH_PRESSURES = "lying and standing, taken together"
COMPLETED_BY: dict[AssessmentPart | PostFallCheck, list[str]] = {
    "vision": ["vision_check"],
    "lying_standing_pressure": ["lying_standing_check", "systolic_drop", BOTH_PRESSURES],
    "medication_review": ["medication_review"],
    "delirium": ["delirium_check", "delirium_screen"],
    "mobility": ["mobility_check", "mobility_test"],
    "continence": ["continence_check"],
    "injury_check": ["post_fall_injury_check", "post_fall_checks"],
    "safe_lifting": ["post_fall_safe_lifting", "post_fall_checks"],
    "medical_assessment": ["post_fall_medical_assessment", "post_fall_checks"],
}
"""A result of any of these measures, or kinds of measure, completes the check."""
POST_FALL_CHECKS: tuple[PostFallCheck, ...] = get_args(PostFallCheck)


def checks_done(chart: Chart, scope: Scope, site: Site) -> dict[str, datetime]:
    """Return when each was last done. It stays done after its result has lapsed, and after a later "No"."""
    facts = [fact for fact in standing(chart.observations) if fact.at >= scope.opens]
    charted: dict[str, datetime] = {}
    for fact in facts:
        row = site.measure_table.get(fact.measure)
        if row and (fact.value or row.kind != "check"):
            charted[fact.measure] = charted[row.kind] = fact.at
    if test := last_test((fact for fact in facts if fact.measure != "systolic_sitting"), "systolic"):
        charted[BOTH_PRESSURES] = test[1].at
    done: dict[str, datetime] = {}
    for check, names in COMPLETED_BY.items():
        if times := [charted[name] for name in names if name in charted]:
            done[check] = max(times)
    return done


def checked_since(fall: PatientFall, falls: Iterable[PatientFall]) -> datetime:
    """Return the time from which a charted check is this fall's. It is often charted before the fall is reported."""
    # A note may be written after the checks. Its time is trusted only where they could belong to an earlier fall.
    is_first = not any(other.counts and other.stay == fall.stay and other.at < fall.at for other in falls)
    return fall.earliest if is_first and not fall.reports else fall.at


def checks_after(fall: PatientFall, record: Record) -> tuple[Check, ...]:
    """An entry on the board stands over the chart, where the first "Yes" before the next fall stands over a "No"."""
    found = {check.check: check for check in fall.checks}
    if charted := [fact for fact in standing(record.chart.observations) if fact.measure in POST_FALL_MEASURES]:
        ends = [other.at for other in record.falls if other.counts and other.at > fall.at]
        ends += [stay.admitted_at for stay in record.stays if stay.admitted_at > fall.at and stay.id != fall.stay]
        since, until = checked_since(fall, record.falls), min(ends, default=END_OF_TIME)
        for name in POST_FALL_CHECKS:
            own = [fact for fact in charted if fact.measure in COMPLETED_BY[name] and since <= fact.at < until]
            if done := next((fact for fact in own if fact.value), None):
                found.setdefault(name, Check(done.id, name, "done", "chart", done.known_at, done.at))
            elif own:
                found.setdefault(name, Check(own[-1].id, name, "not_done", "chart", own[-1].known_at))
    return tuple(found[name] for name in CHECK_NAMES if name in found)
