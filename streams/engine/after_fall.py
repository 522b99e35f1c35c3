"""What staff have still to do after a fall."""

from datetime import datetime, timedelta

from models.multifactorial import checks_due, words_for_checks
from models.patient.falls import PatientFall
from models.patient.record import Record
from models.patient.results import scales_scored
from models.patient.stays import AT_ONCE
from schemas.records.events import UNDATED
from schemas.settings.site import Site
from streams.engine.assessment import Assessment

REASSESS = "assess the patient again"
FAST_CLOCK = timedelta(hours=2)
"""How far ahead the clock of one sending system may be of another's."""


def surely_reassessed_until(assessment: Assessment, site: Site) -> datetime:
    """Return a time such that nothing is left to do for any fall that happened, and was known, before it."""
    if assessment.risk.band == "none":
        return UNDATED
    scales = scales_scored(assessment.inputs.measures, site.at(assessment.risk.facility))
    return max((min(one.at, one.known_at - FAST_CLOCK) for one in scales if one.known_at > UNDATED), default=UNDATED)


def left_to_do(record: Record, fall: PatientFall, assessment: Assessment, site: Site) -> str:
    """Return what staff have still to do after the fall, or "" once they have done it."""
    if assessment.risk.band != "none":
        is_done = _reassessed(record, fall, assessment, site.at(assessment.risk.facility))
        return "" if is_done else REASSESS
    due = checks_due(fall, assessment.inputs)
    return f"do the post-fall checks ({words_for_checks(due)})" if due else ""


def left_in_other_stay(
    record: Record, fall: PatientFall, assessment: Assessment | None, now: datetime, site: Site
) -> str:
    """Do as `left_to_do` does for a recent fall in another stay than the current, if no message has ended it."""
    if not fall.counts or now >= fall.latest + AT_ONCE:
        return ""
    if not any(stay.id == fall.stay and (stay.is_open or stay.is_overtaken) for stay in record.stays):
        return ""
    return left_to_do(record, fall, assessment, site) if assessment else REASSESS


def _reassessed(record: Record, fall: PatientFall, assessment: Assessment, site: Site) -> bool:
    """A scale that arrived before the report is taken to have been scored before it, unless it is hours later."""
    for scale in scales_scored(assessment.inputs.measures, site):
        if scale.at > fall.at and scale.known_at > fall.known_at:
            if not scale.message or scale.known_at > fall.known_at + FAST_CLOCK:
                return True
            reports = [report for name in fall.reports if (report := record.chart.reports.get(name)) and report.message]
            if not 0 < scale.arrived < min((report.arrived for report in reports), default=0):
                return True
    return False
