"""Notices a record number that is plainly several people's, as a placeholder for unidentified patients becomes.

Such a chart means nothing, so it is reported and given no band. Its messages are folded many at a time, since one by
one they would hold up everyone else's.
"""

from datetime import datetime, timedelta
from typing import Any

from msgspec.structs import replace

from models.patient.chart import standing
from schemas.records.events import Demographics, Merge
from schemas.records.outputs import DeadLetter, Unread, to_json
from streams.engine.assessment import Assessment
from streams.engine.state import Facts, PatientState

BIRTH_DATES = 5
OPEN_VISITS = 10
FALL_REPORTS = 50
WITHIN = timedelta(days=7)
SET_ASIDE_FOR = timedelta(hours=1)
FOLDED_TOGETHER = 50
"""A chart has room for more fall reports than this, so each is published before later ones push it out."""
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
    """After an hour the chart is scored again, so the number is reported again for as long as it is misused."""
    state.shared_until = now + SET_ASIDE_FOR
    return DeadLetter(
        code="shared_record_number",
        reason=f"one record number has {cause}, so it is not scored: have the sender give each patient their own",
        source=f"events offset {state.position[0]}",
        original=to_json({"patient": state.record.patient}),
        truncated=True,
    )


def gathered(state: PatientState, entry: Facts) -> Facts | None:
    """Return the entry joined to those that wait, or None if it too is to wait for the next tick.

    A merge never waits, since a tick cannot hand a chart over.
    """
    state.waiting += entry.facts
    if state.shared_until and entry.received_at >= state.shared_until:
        state.shared_until = None
    elif len(state.waiting) < FOLDED_TOGETHER and not any(type(fact) is Merge for fact in entry.facts):
        state.due = state.clock
        return None
    return released(state, entry.received_at)


def released(state: PatientState, now: datetime) -> Facts:
    facts, state.waiting = state.waiting, []
    return Facts(state.key, now, facts)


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
