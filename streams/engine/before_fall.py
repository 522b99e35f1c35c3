"""What was true just before each fall. It is worked out again when something from that time is charted late."""

from collections import Counter
from datetime import datetime, timedelta
from typing import get_args

from msgspec.structs import replace

from models.bundle import Bundle
from models.patient.drug_retention import DOSES_KEPT
from models.patient.drugs import IN_USE
from models.patient.falls import PatientFall
from models.patient.happenings import happenings_of, moves_before
from models.patient.order_spans import DOSE_LASTS
from models.patient.order_versions import made_at
from models.patient.past import Timed, Window, evidence_before, record_at, window_of
from models.patient.record import Record
from models.patient.retention import SCORES_KEPT, VALUES_KEPT, is_score
from models.patient.stays import Stay
from schemas.records.events import AnyFact, Deletion, Diagnosis, Medication, Observation, Resource
from schemas.records.outputs import Before, Plan, Risk, digest
from schemas.records.outputs.falls import InDoubt
from schemas.settings.measures import POST_FALL_MEASURES
from schemas.settings.site import Site
from streams.engine.assessment import Assessor
from streams.engine.state import Addressed, Basis, Facts, PatientState

AROUND_FALLS = "around_falls"
"""Among the names of sections that have changed, this says that a fall's record may have changed with them."""
BASES_KEPT = 8
MOMENTS_TRIED = 12
"""Within the time in which a fall may have happened, the band is worked out after this many of the last changes."""
EVERYTHING: tuple[InDoubt, ...] = get_args(InDoubt)


def bearing_on_falls(state: PatientState, entry: Addressed) -> set[str]:
    """Mark each basis that the entry may have changed, and return the section to publish, if there is any."""
    facts = entry.facts if isinstance(entry, Facts) else []
    may_change_any = not facts or any(type(fact) in (Resource, Deletion) for fact in facts)
    is_changed = may_change_any or any(type(f) is Observation and f.measure in POST_FALL_MEASURES for f in facts)
    for basis in state.bases.values():
        for fact in facts:
            at = min(fact.at, made_at(fact)) if type(fact) is Medication and fact.status == "ordered" else fact.at
            if at <= basis.latest or (fact.id in basis.by_id and not _is_said_again(fact, basis.by_id[fact.id])):
                basis.is_outdated = True
        basis.is_outdated |= may_change_any
        is_changed |= basis.is_outdated
    return {AROUND_FALLS} if is_changed else set()


def _is_said_again(fact: AnyFact, held: AnyFact) -> bool:
    """Many senders repeat a stay's diagnoses in each message, with that message's time."""
    if type(fact) is not Diagnosis or type(held) is not Diagnosis or fact.withdrawn or fact.resolved:
        return False
    return fact.at == fact.known_at and held.at == held.known_at and fact.code == held.code


def before_falls(state: PatientState, site: Site, bundle: Bundle) -> dict[str, Before]:
    """Return it for each fall that is in a known stay. The latest falls keep the facts that it rests on."""
    record, found, bases = state.record, {}, {}
    named = {fall.stay for fall in record.falls}
    stays = {stay.id: stay for stay in record.stays if stay.id in named}
    for n, fall in enumerate(record.falls):
        if not (stay := stays.get(fall.stay)):
            continue
        window, basis = window_of(fall, stay), state.bases.get(fall.id)
        last = published.before if (published := state.published.falls.get(fall.id)) else None
        if last and not basis:
            found[fall.id] = _without_basis(last, window)
            continue
        where = stay.id, stay.began_at, stay.places_in(*window), moves_before(stay, window)
        setting = digest([window, where, record.person, _earlier(record, n)])
        if not (last and basis) or basis.is_outdated or basis.setting != setting:
            last, basis = _work_out(state, fall, stay, window, site, bundle)
            basis.setting = setting
        found[fall.id], bases[fall.id] = last, basis
    state.bases = dict(list(bases.items())[-BASES_KEPT:])
    return found


def _earlier(record: Record, n: int) -> list[tuple[str, str]]:
    return [(fall.id, fall.status) for fall in record.falls[max(n - BASES_KEPT, 0) : n]]


def _without_basis(last: Before, window: Window) -> Before:
    """If the fall's time is corrected once the facts have gone, what was found for the old time is all in doubt."""
    if last.at <= window.earliest and window.latest <= last.until:
        return last
    return replace(last, at=window.earliest, until=window.latest, doubt=EVERYTHING, incomplete=True)


def _work_out(
    state: PatientState, fall: PatientFall, stay: Stay, window: Window, whole_site: Site, bundle: Bundle
) -> tuple[Before, Basis]:
    record, old, site = state.record, state.bases.get(fall.id), whole_site.at(stay.facility)
    near = [basis for basis in state.bases.values() if basis is old or basis.latest > window.forgotten]
    kept = [fact for basis in near for fact in basis.facts]
    evidence = evidence_before(record.chart, kept, stay, window, site)
    is_looked_at = old is not None and old.earliest <= window.earliest
    lost = old.lost if old and is_looked_at else _lost(state, stay, evidence, window, site)
    changes = {at for at, _ in evidence} | {entry.at for entry in record.chart.care.values()}
    changes |= {other.at for other in record.falls if other is not fall} | {window.latest}
    within = sorted(at for at in changes if window.earliest <= at <= window.latest)[-MOMENTS_TRIED:]
    first, *later = (
        Assessor(whole_site, bundle).assess(record_at(record, evidence, fall, moment), stay, moment, set()).risk
        for moment in (window.earliest, *(at + timedelta.resolution for at in within))
    )
    sure = _aspects(first, site)
    doubt = {name for risk in later for name, value in _aspects(risk, site).items() if value != sure[name]}
    doubt |= {name for name in lost if first.band != "none" or name not in ("band", "scale")}
    factors = tuple(factor.name for factor in first.factors)
    bands = tuple(dict.fromkeys(risk.band for risk in (first, *later)))
    before = Before(
        at=window.earliest,
        until=window.latest,
        band=first.band,
        bands=bands if len(bands) > 1 else (),
        scales=first.scales,
        scale_at=first.scale_at,
        factors=factors,
        drugs=_taken(first),
        plan=first.plan and _as_ticked(first.plan),
        assessment=first.assessment,
        bed=(place.bed or None) if (place := stay.place_at(fall.at)) else None,
        doubt=tuple(name for name in EVERYTHING if name in doubt),
        may_also=tuple(dict.fromkeys(f.name for risk in later for f in risk.factors if f.name not in factors)),
        incomplete=bool(lost),
        happenings=happenings_of(stay, evidence, window, site),
        simulated=first.simulated,
    )
    return before, Basis(*window, [fact for _, fact in evidence], lost)


def _as_ticked(plan: Plan) -> Plan:
    """An intervention that was in place was so even if a new reason, perhaps charted later, called for another look."""
    ticks = tuple(replace(tick, reopened_by=()) for tick in plan.ticks)
    return replace(plan, ticks=ticks, to_do=tuple(item for item in plan.to_do if all(t.item != item for t in ticks)))


def _taken(risk: Risk) -> tuple[str, ...]:
    return tuple(drug for drug in risk.drugs if drug not in risk.as_needed)


def _aspects(risk: Risk, site: Site) -> dict[InDoubt, object]:
    return {
        "band": risk.band,
        "scale": (risk.scale_at, {name: total for name, total in risk.scales.items() if name in site.scales}),
        "factors": [factor.name for factor in risk.factors],
        "drugs": _taken(risk),
        "plan": risk.plan and ([(tick.item, tick.state) for tick in risk.plan.ticks] or None),
        "assessment": risk.assessment and risk.assessment.done,
    }


def _lost(state: PatientState, stay: Stay, evidence: list[Timed], window: Window, site: Site) -> tuple[InDoubt, ...]:
    """Return what rests on facts that the chart may have dropped before the fall became known."""
    if stay.discharged_at and state.clock > stay.discharged_at + timedelta(days=site.keep_days):
        return EVERYTHING
    chart, lost = state.record.chart, list[InDoubt]()
    held = {fact.measure for at, fact in evidence if isinstance(fact, Observation) and at < window.earliest}
    counts = Counter(fact.measure for fact in chart.observations.values() if not fact.withdrawn)
    for name, count in counts.items():
        is_full = len(chart.earlier_scores.get(name, ())) >= SCORES_KEPT if is_score(name) else count >= VALUES_KEPT
        if is_full and name not in held and (name in site.scales or name in site.triggers.by_measure):
            lost += ["scale" if name in site.scales else "factors", "band"]
    doses = [fact for fact in chart.medications.values() if fact.status == "given"]
    if _may_have_lost_doses(doses, window.earliest):
        lost += ["drugs", "factors", "band"]
    return tuple(dict.fromkeys(lost))


def _may_have_lost_doses(doses: list[Medication], at: datetime) -> bool:
    """A chart keeps the last few doses of a drug and one every few days, and none that is over nine days old."""
    if doses and doses[-1].at - IN_USE > at - DOSE_LASTS:
        return True
    since = Counter(dose.drug for dose in doses if dose.classes and dose.at >= at)
    last_before = {dose.drug: dose.at for dose in doses if dose.at < at}
    return any(n >= DOSES_KEPT and last_before.get(drug, at) <= at - DOSE_LASTS for drug, n in since.items())
