"""Notices a record number that is plainly several people's, as a placeholder for unidentified patients becomes.

Such a chart means nothing, so it is reported and given no band. Its messages are folded many at a time, since one by
one they would hold up everyone else's.
"""

from datetime import datetime, timedelta
from typing import Any

from msgspec.structs import replace

from models.patient.chart import standing
from models.patient.record import Record
from models.patient.stays import AT_ONCE, CROWD
from schemas.records.events import UNDATED, AnyFact, Demographics, Merge, Movement, Reassignment
from schemas.records.outputs import DeadLetter, Unread, to_json
from streams.engine import links, merging
from streams.engine.assessment import Assessment
from streams.engine.birth_dates import BIRTH_DATES, mixes_people, note_date
from streams.engine.state import Facts, PatientState

FALL_REPORTS = 50
SET_ASIDE_FOR = timedelta(days=1)
"""A number has no band for at least this long after each sign that it is shared, and is reported no more often."""
REVIEW_EVERY = timedelta(hours=1)
FOLDED_TOGETHER = 50
"""A chart has room for more fall reports than this, so each is published before later ones push it out."""
UNREAD = Unread("patient", "this record number is shared by several people")
ENDED_STAYS = "ended_stays"
"""Among the changes to a shared chart, this says that its ended stays must be described again, as "person" does not."""
BESIDE_OTHERS = "been sent beside the numbers of people with different dates of birth"
VISIT_MOVED = "only the visit that the merge names was moved"
NOTHING_MOVED = "it was not merged or linked with another: move the patient's visit with an A44 or an A45"


def why_shared(state: PatientState, entry: Facts, changed: set[str]) -> str:
    """What shows it, once the entry has been folded, or "" if nothing does."""
    cause = ""
    for fact in entry.facts:
        if (
            type(fact) is Demographics
            and (state.born_by_stay or state.birth_dates.get(fact.patient) != [fact.birth_date])
            and note_date(state, fact, entry.facts)
        ):
            cause = f"{BIRTH_DATES} or more dates of birth"
    if not cause and "movements" in changed and _has_too_many_stays(state.record):
        return f"{CROWD} or more stays at once, or admissions to one visit"
    if not cause and "reports" in changed and _has_too_many_falls(state.record):
        return f"{FALL_REPORTS} or more fall reports in a week"
    return cause


def _has_too_many_stays(record: Record) -> bool:
    if record.stay and len(record.chart.movements) >= CROWD and record.encounters.is_crowded(record.stay):
        return True
    return len(record.stays) >= CROWD and record.encounters.overlap()


def _has_too_many_falls(record: Record, since: datetime = UNDATED) -> bool:
    reports = standing(record.chart.reports)[-FALL_REPORTS:]
    return len(reports) == FALL_REPORTS and since <= reports[-1].at < reports[0].at + AT_ONCE


def set_aside(state: PatientState, cause: str, now: datetime) -> list[DeadLetter]:
    """Withhold the band, and return the letter that says so unless one has gone out lately."""
    state.shared_until = now + SET_ASIDE_FOR
    if state.shared_reported_at and now < state.shared_reported_at + SET_ASIDE_FOR:
        return []
    state.shared_reported_at = now
    return [_letter(state, f"has {cause}, so it is not scored: have the sender give each patient their own")]


def review(state: PatientState, now: datetime) -> None:
    """Give the chart its band again if its time is up and it no longer mixes people."""
    if state.shared_until and now >= state.shared_until and not state.waiting:
        record = state.record
        has_falls = _has_too_many_falls(record, record.stay.began_at if record.stay else UNDATED)
        is_mixed = has_falls or _has_too_many_stays(record) or mixes_people(state, AT_ONCE) or links.joins_people(state)
        state.shared_until = now + REVIEW_EVERY if is_mixed else None
        if not is_mixed:
            state.unpublished.add("person")


def without_merges(state: PatientState, entry: Facts) -> tuple[Facts, list[Facts], list[DeadLetter]]:
    """Refuse the merges that would give everyone's chart to one patient, and move only a visit that one names.

    Return the entry that is left to fold, the entries that tell those patients not to wait, and the letters.
    """
    facts: list[AnyFact] = []
    told, letters = [], []
    for fact in entry.facts:
        if type(fact) is not Merge or not merging.gives_away(state, fact):
            facts.append(fact)
            continue
        if fact.link and (refused := state.record.chart.merges.get(fact.id)):  # every message repeats a link
            facts.append(refused)
            continue
        refusal = merging.refusal(fact)
        facts += [fact, refusal]
        if not fact.link:
            told.append(Facts(fact.into, entry.received_at, [replace(refusal)]))
        if is_moved := _is_one_of_several(state.record, entry, fact.stay):
            facts.append(
                Reassignment(patient=fact.patient, id=fact.stay, at=fact.at, known_at=fact.known_at, to=fact.into)
            )
        reason = f"is shared by several people, so {VISIT_MOVED if is_moved else NOTHING_MOVED}"
        letters.append(_letter(state, reason, into=fact.into))
    return replace(entry, facts=facts), told, letters


def _is_one_of_several(record: Record, entry: Facts, visit: str) -> bool:
    """A number's only visit may be as shared as the number is."""
    visits = {fact.stay for fact in (*record.chart.movements.values(), *entry.facts) if isinstance(fact, Movement)}
    return bool(visit) and visit in visits and len({*visits, *record.chart.reassignments}) > 1


def _letter(state: PatientState, reason: str, **others: str) -> DeadLetter:
    """The number is kept out of the reason, which is printed and counted."""
    return DeadLetter(
        code="shared_record_number",
        reason=f"one record number {reason}",
        source=f"events offset {state.position[0]}",
        original=to_json({"patient": state.record.patient, **others}),
        truncated=True,
        patient=state.record.patient,
    )


def gathered(state: PatientState, entry: Facts) -> Facts | None:
    """Return the entry joined to those that wait, or None if it too is to wait for the next tick.

    A merge never waits, since a tick cannot hand a chart over.
    """
    review(state, entry.received_at)
    if not state.shared_until:
        return entry
    state.waiting += entry.facts
    if len(state.waiting) < FOLDED_TOGETHER and not any(type(fact) is Merge for fact in entry.facts):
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
    content = f"{assessment.content} shared"
    return replace(assessment, risk=risk, factors={}, rules=[], row=None, content=content, is_shared=True)
