"""The parts of a patient's inputs. Each is a pure function of some sections of the chart, and says when it expires."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from models.patient.chart import standing
from models.patient.checks import checks_done
from models.patient.concerns import concerns_of
from models.patient.diagnoses import diagnoses_at
from models.patient.drugs import Terms
from models.patient.inputs import Scope
from models.patient.record import OF_FALLS, OF_STAYS, Record
from models.patient.results import results_at, scales_scored
from models.patient.stays import LEAD_IN, Stay, stay_of
from schemas.records.events import END_OF_TIME, UNDATED, UnreadKind
from schemas.settings.site import Site, hours

YEAR = timedelta(days=365)
RECENT_PROCEDURE = timedelta(days=10)
CHILDRENS_SCALES = frozenset({"humpty_dumpty", "humpty_dumpty_level"})

Reading = tuple[dict[str, Any], datetime]
"""Some fields of the inputs, and when the passing of time alone may next change them."""


TIMERS = frozenset({"results_change_at", "signals_change_at", "drugs_change_at"})
"""These fields only say when to look again, so a change in them is no change in the patient."""


class Part(NamedTuple):
    sections: frozenset[str]
    read: Callable[[Record, Stay, Scope, datetime, Site], Reading]


def _person(record: Record, stay: Stay, scope: Scope, now: datetime, site: Site) -> Reading:
    return {"stay": stay, "age": scope.age, "sex": scope.sex, "race": record.person.race}, END_OF_TIME


def _falls(record: Record, stay: Stay, scope: Scope, now: datetime, site: Site) -> Reading:
    own = [fall for fall in record.falls if fall.stay == stay.id]
    earlier = [fall for fall in record.falls if now - fall.at < YEAR and fall.stay != stay.id and fall.counts]
    concerns = concerns_of(record.chart, stay)
    recent = min(site.triggers.group_lasts["recent_fall"], YEAR)
    lapses = [fall.at + recent for fall in earlier if now < fall.at + recent]
    until = min([*lapses, *(fall.at + YEAR for fall in earlier)], default=END_OF_TIME)
    return {"falls": own, "earlier_falls": earlier, "fell_recently": bool(lapses), "concerns": concerns}, until


def _results(record: Record, stay: Stay, scope: Scope, now: datetime, site: Site) -> Reading:
    measures, until = results_at(record.chart, scope, now, site)
    scale_at, fresh, fresh_for = None, [], hours(site.band.scale_hours)
    for fact in scales_scored(measures, site):
        scale_at = max(scale_at, fact.at) if scale_at else fact.at
        if (lapse := fact.at + fresh_for) > now:
            fresh.append(fact.measure)
            until = min(until, lapse)
    return {
        "measures": measures,
        "scale_at": scale_at,
        "scale_is_fresh": bool(fresh),
        "childrens_scale_is_fresh": not CHILDRENS_SCALES.isdisjoint(fresh),
        "results_change_at": until,
    }, until


def _signals(record: Record, stay: Stay, scope: Scope, now: datetime, site: Site) -> Reading:
    if not record.chart.signals:
        return {"signals": {}, "signals_change_at": END_OF_TIME}, END_OF_TIME
    from models.patient.windows import signals_at  # numpy is loaded only where a model asks for signals

    features, until = signals_at(record.chart, now)
    return {"signals": features, "signals_change_at": until}, until


def _checks(record: Record, stay: Stay, scope: Scope, now: datetime, site: Site) -> Reading:
    return {"checks": checks_done(record.chart, scope, site) if site.mode == "assessment" else {}}, END_OF_TIME


def _diagnoses(record: Record, stay: Stay, scope: Scope, now: datetime, site: Site) -> Reading:
    diagnoses, until = diagnoses_at(record, stay, now, site.triggers.group_lasts)
    return {"diagnoses": diagnoses}, until


def _procedures(record: Record, stay: Stay, scope: Scope, now: datetime, site: Site) -> Reading:
    facts = standing(record.chart.procedures)
    edges = [edge for fact in facts for edge in (fact.at, fact.at + RECENT_PROCEDURE) if edge > now]
    recent = [fact for fact in facts if fact.at <= now < fact.at + RECENT_PROCEDURE]
    return {"procedures": recent}, min(edges, default=END_OF_TIME)


def _drugs(record: Record, stay: Stay, scope: Scope, now: datetime, site: Site) -> Reading:
    new_for = hours(site.band.new_sedative_hours)
    drugs = record.courses.drugs_at(record.chart, Terms(scope.last_left, scope.admitted_at, new_for), now)
    return {
        "drugs": drugs.known,
        "unread_drugs": drugs.unread,
        "as_needed": drugs.as_needed,
        "drugs_change_at": drugs.changes_at,
    }, drugs.until


def _unread(record: Record, stay: Stay, scope: Scope, now: datetime, site: Site) -> Reading:
    found: dict[UnreadKind, list[str]] = {}
    if notes := [note for note in record.chart.notes.values() if note.unread and not note.withdrawn]:
        reasons = Counter(note.unread for note in notes if note.at == UNDATED or stay_of(record.stays, note) is stay)
        for reason, count in sorted(reasons.items()):
            found.setdefault("document", []).append(reason if count == 1 else f"{reason} ({count})")
    for doubt in record.chart.doubts.values():
        if stay_of(record.stays, doubt) is stay:
            found.setdefault(doubt.kind, []).append(doubt.id)
    for fact in record.chart.observations.values():
        if fact.at >= stay.admitted_at - LEAD_IN:
            break
        is_sent_in_stay = stay.is_named(fact.stay) and fact.known_at >= stay.admitted_at and not stay.partial_history
        if is_sent_in_stay and fact.measure in site.scales and fact.at < scope.opens and not fact.withdrawn:
            found.setdefault("time", []).append("a scale is dated before the stay began, so it does not count")
            break
    return {"unread_messages": found}, END_OF_TIME


# Where two parts show the same factor, the evidence of the later one is given.
PARTS = {
    "person": Part(OF_STAYS, _person),
    "results": Part(frozenset({"observations", "notes"}), _results),
    "signals": Part(frozenset({"signals"}), _signals),
    "checks": Part(frozenset({"observations"}), _checks),
    "falls": Part(OF_FALLS | OF_STAYS | {"concerns"}, _falls),
    "diagnoses": Part(OF_STAYS | {"diagnoses", "codings"}, _diagnoses),
    "procedures": Part(frozenset({"procedures"}), _procedures),
    "drugs": Part(frozenset({"medications"}), _drugs),
    "unread": Part(OF_STAYS | {"notes", "doubts", "observations"}, _unread),
}
