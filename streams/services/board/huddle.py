"""What a fall's page shows beside the fall's own record, which says what was true before it."""

from datetime import timedelta
from typing import NamedTuple

from models.patient.checks import POST_FALL_CHECKS
from schemas.records.events import CheckName, Question
from schemas.records.outputs import Alert, Check, Fall, Risk
from streams.services.board.database import stay_token
from streams.services.board.history import History
from streams.services.board.review import likely_same

PROMPTS: dict[Question, str] = {
    "activity": "What was the patient trying to do?",
    "cause": "What was different this time?",
    "changes": "What changes in the care plan, and who will do it?",
    "present": "Who was at the huddle, and who has told the family?",
}
DUE_WITHIN: dict[CheckName, timedelta] = dict.fromkeys(("medical_assessment", "pain_relief"), timedelta(minutes=30))
"""These are the National Audit of Inpatient Falls' limits."""


class Huddle(NamedTuple):
    token: str
    stay: Risk | None
    shown: Risk | None
    """The board showed this score when the patient fell. Later charting may have shown it to be wrong."""
    alerts: list[Alert]
    """These alerts were open by then, and are as they then stood."""
    earlier_falls: list[Fall]
    linkable: list[Fall]
    """These are the patient's other falls that a reviewer may find to be this one, nearest first."""


def huddle_of(history: History, fall: Fall) -> Huddle:
    token, at = stay_token(fall.patient, fall.stay), (fall.before.at if fall.before else fall.at).timestamp()
    stay, shown = history.stay(token), history.score_before(token, at)
    latest = {alert.alert: alert for alert in history.alert_log(token, before=at)}
    return Huddle(
        token=token,
        stay=stay,
        shown=None if stay and stay.band == "none" else shown,
        alerts=[alert for alert in latest.values() if alert.state == "raised"],
        earlier_falls=[other for other in history.falls_in_stay(token) if other.at < fall.at],
        linkable=_linkable(history, fall, token),
    )


def unchecked(fall: Fall) -> list[CheckName]:
    """A check that the chart says was not done stays open until someone on the board says why."""
    closed = {check.check for check in fall.checks if check.source == "board" or check.state == "done"}
    return [name for name in POST_FALL_CHECKS if name not in closed]


def delay_of(check: Check, fall: Fall) -> tuple[str, bool]:
    """Return how long after the fall it was done, in words, and whether that is surely past its limit."""
    if not check.done_at:
        return "", False
    earliest, latest = (fall.before.at, fall.before.until) if fall.before else (fall.at, fall.at)
    is_late = check.done_at - latest > DUE_WITHIN.get(check.check, timedelta.max)
    if check.done_at < earliest:
        return "before the fall's recorded time", False
    if earliest < latest:
        return "the fall's own time is not certain", is_late
    hours, minutes = divmod((check.done_at - latest) // timedelta(minutes=1), 60)
    return f"{hours} h {minutes} min after the fall".removeprefix("0 h "), is_late


def _linkable(history: History, fall: Fall, token: str) -> list[Fall]:
    others = [*history.falls_in_stay(token), *history.falls_in_stay(stay_token(fall.patient, None))]
    if likely := likely_same(history, fall):
        others.append(likely)
    distinct = {other.fall: other for other in others if other.fall != fall.fall}
    return sorted(distinct.values(), key=lambda other: abs(other.at - fall.at))
