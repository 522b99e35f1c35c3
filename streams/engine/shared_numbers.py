"""Notices a record number that is plainly several people's, as a placeholder for unidentified patients becomes.

Such a chart means nothing, and its messages would hold up everyone else's. They are passed over, and reported.
"""

from datetime import datetime, timedelta
from typing import Any

from msgspec.structs import replace

from models.patient.chart import standing
from schemas.records.events import Demographics
from schemas.records.outputs import DeadLetter, Unread, to_json
from streams.engine.assessment import Assessment
from streams.engine.state import Facts, PatientState

BIRTH_DATES = 5
OPEN_VISITS = 10
FALL_REPORTS = 50
WITHIN = timedelta(days=7)
PASSED_OVER_FOR = timedelta(hours=1)
UNREAD = Unread("patient", "this record number is shared by several people")


def why_shared(state: PatientState, entry: Facts, changed: set[str]) -> str:
    """What shows it, once the entry has been folded, or "" if nothing does."""
    for fact in entry.facts:
        if type(fact) is Demographics and fact.birth_date:
            dates = state.birth_dates.get(fact.patient, [])
            if fact.birth_date not in dates:
                state.birth_dates[fact.patient] = dates = sorted([*dates, fact.birth_date])[-BIRTH_DATES:]
                if len(dates) == BIRTH_DATES:
                    return f"{BIRTH_DATES} or more dates of birth"
    record = state.record
    if "movements" in changed and len(record.stays) >= OPEN_VISITS and record.encounters.overlap(OPEN_VISITS, WITHIN):
        return f"{OPEN_VISITS} or more stays at once"
    if "reports" in changed and len(record.chart.reports) >= FALL_REPORTS:
        reports = standing(record.chart.reports)[-FALL_REPORTS:]
        if len(reports) == FALL_REPORTS and reports[-1].at - reports[0].at < WITHIN:
            return f"{FALL_REPORTS} or more fall reports in a week"
    return ""


def set_aside(state: PatientState, cause: str, now: datetime) -> DeadLetter:
    """After an hour the messages are taken again, so the number is reported again for as long as it is misused."""
    state.shared_until = now + PASSED_OVER_FOR
    return DeadLetter(
        code="shared_record_number",
        reason=f"one record number has {cause}, so it is not scored: have the sender give each patient their own",
        source=f"events offset {state.position[0]}",
        original=to_json({"patient": state.record.patient}),
        truncated=True,
    )


def withheld(assessment: Assessment) -> Assessment:
    """The assessment with nothing in it that could be taken for one person's."""
    blank: dict[str, Any] = {
        "cox": None,
        "severity": None,
        "scales": {},
        "factors": (),
        "drugs": (),
        "as_needed": (),
        "criteria": (),
        "band_model": None,
        "assessment": None,
        "plan": None,
    }
    if assessment.risk.band != "none":
        blank |= {"band": "unknown", "band_basis": "rules"}
    risk = replace(assessment.risk, **blank, unread=(UNREAD,))
    return replace(assessment, risk=risk, factors={}, rules=[], row=None, content=f"{assessment.content} shared")
