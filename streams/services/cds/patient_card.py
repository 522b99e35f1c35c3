"""The one card for `patient-view`: why the patient needs attention, and what is outstanding."""

from models.patient.falls import PatientFall
from schemas.records.events import UNDATED
from streams.engine.alerts import wanted_alerts
from streams.engine.assessment import Assessment
from streams.services.board.needs import check_label
from streams.services.cds.cards import Card
from streams.services.cds.markup import section
from streams.services.cds.trial import Trial
from streams.services.cds.wording import deciding, fall_in_words, reasons

TO_REPORT = {
    "suspected": "Report the fall, or dismiss it in Fallwatch's review queue",
    "confirmed": "Report the fall, which a reviewer has confirmed",
}


def patient_cards(trial: Trial) -> list[Card]:
    """Where there is no score, what would interrupt staff takes the place of the high band."""
    assessment, site, unreported = trial.before, trial.site, trial.unreported_falls()
    after_fall = _after_fall(trial)
    headlines, why = [], []
    if unreported:
        headlines.append("A note describes a fall that has no report")
    if assessment and assessment.risk.band in ("high", "none") and (names := deciding(assessment)):
        headline = "High risk of a fall" if assessment.risk.band == "high" else "Review this patient's falls care"
        headlines.append(f"{headline}: {', '.join(map(site.factor_label, names))}")
        why = reasons(names, assessment, site)
    if after_fall and not headlines:
        headlines.append("This patient has fallen, and checks are outstanding")
    if not headlines:
        return []
    reports = [TO_REPORT[fall.status] for fall in unreported]
    unread = [f"{one.kind}: {one.detail}" for one in assessment.risk.unread] if assessment else []
    parts = [
        section("Why", [*(_noted(fall, trial) for fall in unreported), *why]),
        section("Outstanding", [*reports, *after_fall, *(_to_do(assessment, trial) if assessment else ())]),
        section("Fallwatch could not read", unread),
    ]
    return [Card("patient", "warning", ". ".join(headlines), parts)]


def _noted(fall: PatientFall, trial: Trial) -> str:
    return " ".join([fall_in_words(fall, trial.site), *(f"“{words}”" for words in fall.evidence[:1])])


def _after_fall(trial: Trial) -> list[str]:
    wanted = wanted_alerts(trial.state.record, trial.before, trial.now, UNDATED, trial.whole_site)
    return [alert.reason for alert in wanted.values() if alert.kind == "post_fall"]


def _to_do(assessment: Assessment, trial: Trial) -> list[str]:
    """List what is left of the assessment, where there is no score, and of the care plan."""
    risk = assessment.risk
    parts = (
        ", ".join(check_label(part, in_full=True).lower() for part in risk.assessment.outstanding)
        if risk.assessment
        else ""
    )
    plan = [trial.site.intervention(name).label for name in risk.plan.to_do] if risk.plan else []
    return [f"Still to assess: {parts}", *plan] if parts else plan
