"""Which alerts should be open for a patient, and the records that raise and clear them."""

from datetime import datetime
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from models.band.factors import standing_among
from models.patient.falls import PatientFall
from models.patient.record import Record
from schemas.records.events import END_OF_TIME, UNDATED
from schemas.records.outputs import Alert, AlertKind, Seen, digest
from schemas.settings.scoring import AlertRules
from schemas.settings.site import Site, hours
from streams.engine import paging
from streams.engine.after_fall import left_in_other_stay, left_to_do, surely_reassessed_until
from streams.engine.assessment import Assessment
from streams.engine.publishing import retraction
from streams.engine.recurrence import as_screened
from streams.engine.state import OpenAlert, PatientState

RISK_KINDS = ("high_risk", "high_injury_risk", "new_factor")
SELF_EXPLAINING = ("fall_in_stay", "nurse_concern", "scale_high", "scale_moderate", "age_80", "age_65")
MERGED = "The record was merged"
CALM = "No high criterion applies now"
BLEEDING = ("anticoagulant", "antiplatelet")
UNREPORTED = ("suspected", "confirmed")


class Wanted(Struct, frozen=True, gc=False):
    kind: AlertKind
    stay: str
    ward: str
    reason: str
    evidence: tuple[str, ...]
    news: paging.Subjects
    rests_on: tuple[str, ...] = ()
    fall: str | None = None


def wanted_alerts(
    record: Record, assessment: Assessment | None, now: datetime, reports_until: datetime | None, site: Site
) -> dict[str, Wanted]:
    wanted = []
    if (
        assessment
        and assessment.risk.band in ("high", "none")
        and assessment.rules
        and assessment.risk.status == "admitted"
    ):
        wanted += _risk_alerts(record, assessment, site)
    settled = surely_reassessed_until(assessment, site) if assessment and record.falls else UNDATED
    for fall in record.falls:
        if fall.status in UNREPORTED or fall.at >= settled or fall.known_at >= settled:
            wanted += _fall_alerts(record, fall, assessment, now, reports_until, site)
    return {f"{alert.kind}/{alert.fall or alert.stay}": alert for alert in wanted} if wanted else {}


def _risk_alerts(record: Record, assessment: Assessment, site: Site) -> list[Wanted]:
    risk, factors, rules = assessment.risk, assessment.factors, assessment.rules
    fresh_for, evidence, news = hours(site.alerts.recent_hours), [], {}
    for name in dict.fromkeys(chain.from_iterable(rules)):
        found, row = factors[name], site.factor_table[name]
        found, may_page = as_screened(name, found, record, assessment.inputs, site) if row.pages else (found, False)
        evidence.append(found.detail if name in SELF_EXPLAINING else f"{row.label}: {found.detail}")
        for part in (found.parts or [""]) if may_page else ():
            news[f"{risk.stay}/{name}/{part}"] = found.since + fresh_for if found.since else END_OF_TIME
    sources = tuple([source for rule in rules for source in factors[rule[0]].sources])
    kind: AlertKind = "new_factor" if risk.band == "none" else "high_risk"
    reason = ("Review the patient: " if risk.band == "none" else "High risk of a fall: ") + "; ".join(evidence)
    alerts = [Wanted(kind, risk.stay, risk.ward or "", reason, tuple(evidence), news, sources)]
    if risk.severity and risk.severity.high:
        alerts.append(
            replace(alerts[0], kind="high_injury_risk", reason="High risk of a fall, and of injury from one", news={})
        )
    return alerts


def _fall_alerts(
    record: Record,
    fall: PatientFall,
    assessment: Assessment | None,
    now: datetime,
    reports_until: datetime | None,
    site: Site,
) -> list[Wanted]:
    in_stay = assessment and assessment.risk.stay == fall.stay
    to_do = left_to_do(record, fall, assessment, site) if fall.counts and assessment and in_stay else ""
    if not in_stay and (fall.is_placed_by_name or (assessment and assessment.is_shared)):
        to_do = left_in_other_stay(record, fall, assessment, now, site)
    if not to_do and fall.status not in UNREPORTED:
        return []
    factors = assessment.factors if assessment and in_stay else {}
    dangers = [f"{name}: {factors[name].detail}" for name in BLEEDING if name in factors]
    dangers += [words for words, is_so in (("head strike", fall.head_strike), ("injury", fall.injury)) if is_so]

    def alert(kind: AlertKind, reason: str, evidence: list[str], happened: datetime) -> Wanted:
        subjects = [f"{kind}/{fall.id}"]
        if "anticoagulant" in factors and kind != "undocumented_fall":  # even if it is charted after the first page
            subjects.append(f"{kind}/{fall.id}/anticoagulant")
        news = dict.fromkeys(subjects, happened + hours(site.alerts.recent_hours))
        return Wanted(kind, fall.stay, fall.ward, "; ".join([reason, *dangers]), tuple(evidence), news, fall=fall.id)

    alerts = []
    if to_do:
        alerts.append(alert("post_fall", f"A fall was {fall.status}: {to_do}", dangers, fall.latest))
    if fall.status in UNREPORTED:
        alerts.append(alert("suspected_fall", "A note describes a fall that matches no report", fall.evidence, fall.at))
        overdue = report_due(fall, site.alerts)
        if overdue <= min(now, reports_until or now):
            reason = f"A fall that a note describes has no report after {site.alerts.grace_hours:g} hours"
            alerts.append(alert("undocumented_fall", reason, fall.evidence, overdue))
    return alerts


def report_due(fall: PatientFall, rules: AlertRules) -> datetime:
    return fall.at + hours(rules.grace_hours)


def reports_due(state: PatientState, rules: AlertRules) -> list[datetime]:
    """When each unreported fall that is not yet called undocumented runs out of grace."""
    return [
        report_due(fall, rules)
        for fall in state.record.falls
        if fall.status in UNREPORTED and f"undocumented_fall/{fall.id}" not in state.published.alerts
    ]


def is_settled(state: PatientState, wanted: dict[str, Wanted], rules: AlertRules) -> bool:
    """Whether a tick would leave the patient's alerts as they are."""
    alerts = state.published.alerts
    if alerts.keys() != wanted.keys() or state.published.retired_alerts:
        return False
    return not wanted or not any(
        (held := alerts[name]).calm_since
        or held.raised.patient != state.record.patient
        or held.raised.seen != _seen(state, held.raised)
        or tuple(held.rests_on) != alert.rests_on
        or _saying(held.raised, alert) != held.raised
        or paging.has_news(state.published, alert.news, state.clock, rules)
        for name, alert in wanted.items()
    )


def decide(
    state: PatientState, wanted: dict[str, Wanted], assessment: Assessment | None, site: Site, simulated: bool
) -> list[Alert]:
    """Bring the open alerts into line with those wanted, and return the records that say so."""
    published, alerts, now = state.published, state.published.alerts, state.clock
    if not (wanted or alerts or published.notified or published.retired_alerts):
        return []
    records = [retraction(alert, MERGED, now) for alert in published.retired_alerts]
    published.retired_alerts.clear()
    rested_on = {source for held in alerts.values() for source in held.rests_on}
    for name, held in list(alerts.items()):
        merged = held.raised.patient != state.record.patient
        if name in wanted and not merged:
            continue
        if reason := MERGED if merged else _why_clear(state, held, assessment, site.alerts):
            del alerts[name]
            records.append(retraction(held.raised, reason, now))
    if published.notified and assessment:
        holding = {subject for alert in wanted.values() for subject in alert.news}
        gone = rested_on.difference(*(alert.rests_on for alert in wanted.values()))
        is_corrected = bool(gone) and gone != standing_among(gone, state.record)
        paging.follow_subjects(published, assessment.inputs.stay, holding, now, site.alerts, is_corrected)
    for name, alert in wanted.items():
        news = paging.take_news(published, alert.kind, alert.news, now, site.alerts)
        if name in alerts and news is paging.News.NONE:
            alerts[name] = OpenAlert(alerts[name].raised, list(alert.rests_on))
            continue
        own_id = alerts[name].raised.alert if name in alerts else digest([state.record.patient, name, now])
        raised = _raising(state, own_id, alert, news is paging.News.PAGE, simulated)
        raised.raised_at = alerts[name].raised.raised_at if name in alerts else now
        alerts[name] = OpenAlert(raised, list(alert.rests_on))
        records.append(replace(raised))
    for name, held in alerts.items():
        true = _saying(held.raised, wanted[name]) if name in wanted else replace(held.raised, reason=CALM, evidence=())
        true.seen = _seen(state, true)
        if true != held.raised:
            held.raised = true
            records.append(replace(true, priority="board", as_of=now))
    return records


def _saying(raised: Alert, alert: Wanted) -> Alert:
    return replace(raised, reason=alert.reason, evidence=alert.evidence, stay=alert.stay or None)


def _raising(state: PatientState, name: str, alert: Wanted, notify: bool, simulated: bool) -> Alert:
    return Alert(
        alert=name,
        kind=alert.kind,
        state="raised",
        priority="notify" if notify else "board",
        reason=alert.reason,
        patient=state.record.patient,
        stay=alert.stay or None,
        ward=alert.ward or None,
        facility=_facility(state.record, alert),
        as_of=state.clock,
        evidence=alert.evidence,
        fall=alert.fall,
        simulated=simulated,
    )


def _facility(record: Record, alert: Wanted) -> str | None:
    of_fall = (fall.facility for fall in record.falls if fall.id == alert.fall)
    return next(of_fall, record.stay.facility if record.stay else "") or None


def _seen(state: PatientState, raised: Alert) -> Seen | None:
    """An alert that has had news since it was acknowledged needs to be seen again."""
    fact = state.record.chart.acknowledgements.get(raised.alert)
    return Seen(fact.at, fact.by, fact.plan) if fact and not fact.withdrawn and fact.at >= raised.as_of else None


def _why_clear(state: PatientState, held: OpenAlert, assessment: Assessment | None, rules: AlertRules) -> str:
    """The reason for clearing an alert that is no longer wanted, or "" while it must stay."""
    alert = held.raised
    in_stay = assessment is not None and assessment.risk.stay == alert.stay
    if alert.kind not in RISK_KINDS:
        status = next((fall.status for fall in state.record.falls if fall.id == alert.fall), "")
        if alert.kind == "post_fall" and status in ("reported", "confirmed"):
            return "The patient was assessed again" if in_stay else "The stay ended"
        return {"reported": "A report matches the fall", "dismissed": "A reviewer dismissed it"}.get(
            status, "Its evidence was withdrawn"
        )
    if assessment is None or not in_stay:
        return "The stay ended"
    if assessment.risk.status == "on_leave":
        return "The patient is on leave"
    if alert.kind == "new_factor" or assessment.risk.band == "none":
        return "It no longer applies"
    if held.rests_on and not standing_among(held.rests_on, state.record):
        return "Its evidence was withdrawn"
    if held.calm_since is None and not state.stale:
        held.calm_since = state.clock
    return f"No high criterion for {rules.clear_after_hours:g} hours" if clears_at(held, rules) <= state.clock else ""


def clears_at(held: OpenAlert, rules: AlertRules) -> datetime:
    return held.calm_since + hours(rules.clear_after_hours) if held.calm_since else END_OF_TIME
