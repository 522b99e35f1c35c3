"""An explanation as text, with times in the site's zone."""

from collections.abc import Iterator
from datetime import datetime

from schemas.records.keys import is_provisional
from schemas.records.outputs import Risk
from schemas.settings.site import Site
from streams.offline.explain.explanation import Explanation, KnownInputs
from streams.offline.explain.timeline import Happening
from streams.runtime.terminal import printable, section

TIMELINE_LINES = 200
STALE = "the feed has been silent, so the inputs may be out of date"
WITH_NO_RULE = {
    "low": "no rule is met, and a recent scale is low",
    "unknown": "no rule is met, and low needs a recent scale, an adult's age and a name for every drug",
}

Rows = Iterator[tuple[str, str]]


def report(found: Explanation, site: Site) -> list[str]:
    site = site.at(found.stay.facility if found.stay else None)
    also = f" (also {', '.join(found.other_ids)})" if found.other_ids else ""
    lines = [
        printable(f"{found.name or 'No name'}, {found.patient}{also}"),
        f"As known at {_time(found.as_of, site)}. Times are in {site.timezone}.",
        printable(_stay(found, site)),
    ]
    if risk := found.risk:
        title = "Scores" if found.stay and found.stay.is_open else "Last scores before the stay ended"
        title, rows = ("Assessment", _assessment(risk)) if risk.band == "none" else (title, _scores(risk))
        lines += section(f"{title}, of {_time(risk.as_of, site)}", rows)
        lines += section("Factors", [(factor.name, factor.detail, factor.action) for factor in risk.factors])
        lines += section("Could not be read", [(unread.kind, unread.detail) for unread in risk.unread])
    lines += section("Inputs", _inputs(found.inputs, site))
    alerts = [(alert.kind, alert.priority, _time(alert.as_of, site), alert.reason) for alert in found.alerts]
    lines += section("Open alerts", alerts or [("none",)])
    falls = [(_time(f.at, site), f.status, f.stay or "no stay", "; ".join(f.reports + f.evidence)) for f in found.falls]
    lines += section("Falls", falls)
    title = "Timeline"
    if len(found.timeline) > TIMELINE_LINES:
        title += f": the last {TIMELINE_LINES} of {len(found.timeline):,} (--json has all)"
    return lines + section(title, [_line(happening, site) for happening in found.timeline[-TIMELINE_LINES:]])


def _time(time: datetime | None, site: Site) -> str:
    return f"{time.astimezone(site.zone):%Y-%m-%d %H:%M}" if time else "no date"


def _stay(found: Explanation, site: Site) -> str:
    if is_provisional(found.patient):
        return "No message links this id to a record number, so the patient is not scored."
    if not (stay := found.stay):
        return "There is no inpatient stay or emergency visit, so the patient is not scored."
    place = f" in {stay.places[-1].ward} {stay.places[-1].bed}".rstrip() if stay.places else ""
    end = f" to {_time(stay.discharged_at, site)}" if stay.discharged_at else ""
    partial = " Its admission was not seen, so its history may be partial." if stay.partial_history else ""
    kind = "Emergency visit" if stay.is_emergency else "Stay"
    return f"{kind} {stay.id}{place}, from {_time(stay.admitted_at, site)}{end}: {stay.status}.{partial}"


def _assessment(risk: Risk) -> Rows:
    if assessment := risk.assessment:
        yield "needed", f"yes: {', '.join(assessment.because)}" if assessment.needed else "no"
        yield "done", ", ".join(assessment.done) or "nothing"
        yield "outstanding", ", ".join(assessment.after_fall + assessment.outstanding) or "nothing"
    if risk.stale:
        yield "stale", STALE


def _scores(risk: Risk) -> Rows:
    rules = "; ".join(rule.replace("+", " and ") for rule in risk.criteria)
    yield "band", f"{risk.band}: " + (f"meets {rules}" if rules else WITH_NO_RULE.get(risk.band, risk.band_basis))
    if cox := risk.cox:
        doubts = {"not calibrated": not cox.calibrated, "past its follow-up": cox.extrapolated}
        notes = [cox.model, *(words for words, holds in doubts.items() if holds)]
        yield "cox", f"relative hazard {cox.relative_hazard:g}, 24-hour risk {cox.risk_24h:.2%} ({', '.join(notes)})"
    else:
        yield "cox", "none, as the age is not known"
    boosted, severity = risk.boosted, risk.severity
    yield "boosted", f"24-hour risk {boosted.risk_24h:.2%} ({boosted.model})" if boosted else "no trained model"
    if severity:
        yield "severity", f"{severity.index:g}{', high' if severity.high else ''} ({severity.model})"
    else:
        yield "severity", "no trained model"
    yield "missing", ", ".join(risk.missing) or "nothing"
    if risk.stale:
        yield "stale", STALE
    if risk.simulated:
        yield "simulated", "a model behind these scores was fitted on simulated data"


def _inputs(inputs: KnownInputs, site: Site) -> Rows:
    for name in ("age", "sex", "service", "source"):
        yield name, "not known" if (value := getattr(inputs, name)) is None else str(value)
    yield "falls", f"{inputs.falls} in this stay, {inputs.earlier_falls} others in the past year"
    for name, measured in inputs.measures.items():
        yield name, f"{measured.value:g} ({_time(measured.at, site)})"
    for code, groups in inputs.diagnoses.items():
        yield "diagnosis", ", ".join((code, *groups))
    for name, drug in inputs.drugs.items():
        remarks = [f"since {_time(drug.first_at, site)}"]
        remarks += ["from home"] if drug.from_home else []
        remarks += [f"increased {_time(drug.rose_at, site)}"] if drug.rose_at else []
        remarks += ["new"] if drug.new_sedative else []
        yield "drug", f"{name} ({', '.join(drug.classes)}), {', '.join(remarks)}"
    for name in inputs.as_needed:
        yield "drug", f"{name}, ordered as needed and not given, so not counted"
    for code in inputs.procedures:
        yield "procedure", code


def _line(happening: Happening, site: Site) -> tuple[str, str, str]:
    at, known_at = _time(happening.at, site), _time(happening.known_at, site)
    remark = ""
    if happening.withdrawn:
        remark = f" (withdrawn {known_at})"
    elif known_at != at:
        remark = f" (known {known_at})"
    return at, happening.kind, happening.detail + remark
