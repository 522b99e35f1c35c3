"""Visits to the emergency department: the admission that each leads to, and the end of one that was never closed."""

from datetime import datetime

from msgspec.structs import replace

from models.patient.chart import Chart
from models.patient.stays import LEAD_IN, SILENT_VISIT, Stay
from schemas.records.events import END_OF_TIME


class Admissions:
    """Joins each emergency visit that has a number of its own to the stay that it led to."""

    def __init__(self) -> None:
        self._joined: dict[str, tuple[Stay, Stay, Stay]] = {}

    def join(self, stays: list[Stay]) -> None:
        """The visit keeps its own record, unless the stay is dated from before it, when the two are one."""
        known, self._joined = self._joined, {}
        for n in reversed([n for n, stay in enumerate(stays) if stay.is_emergency and stay.status != "cancelled"]):
            visit = stays[n]
            if n and _is_inside(visit, stays[n - 1]):
                stays[n - 1] = self._with_visit(stays[n - 1], visit, known)
                del stays[n]
            elif n + 1 < len(stays) and _leads_to(visit, stays[n + 1]):
                stays[n + 1] = self._with_visit(stays[n + 1], visit, known)
                if visit.is_open:
                    stays[n] = replace(visit, status="discharged", discharged_at=stays[n + 1].admitted_at)
            elif n and _is_inpatient(stays[n - 1]) and stays[n - 1].is_open:  # an inpatient is seen there
                stays[n - 1] = replace(stays[n - 1], aliases=sorted({*stays[n - 1].aliases, visit.id, *visit.aliases}))
                del stays[n]

    def _with_visit(self, stay: Stay, visit: Stay, known: dict[str, tuple[Stay, Stay, Stay]]) -> Stay:
        """A stay that has not changed stays the same object, which spares describing it again."""
        held = known.get(visit.id)
        if not (held and held[0] is stay and held[1] is visit):
            until = max([stay.admitted_at, *(place.at for place in stay.places[:1])])
            if until <= visit.admitted_at and visit.discharged_at:  # the first bed is dated from the arrival too
                until = visit.discharged_at
            before = [place for place in visit.places if place.at < until] if stay.places else []
            after = [replace(place, at=max(place.at, until)) for place in stay.places]
            joined = replace(stay, arrived_at=min(visit.admitted_at, stay.began_at), places=[*before, *after])
            joined.emergency_until = stay.emergency_until or until
            joined.aliases = sorted({*stay.aliases, visit.id, *visit.aliases} - {stay.id})
            held = stay, visit, joined
        self._joined[visit.id] = held
        return held[2]


def _is_inpatient(stay: Stay) -> bool:
    return not stay.is_emergency and stay.status != "cancelled"


def _is_inside(visit: Stay, stay: Stay) -> bool:
    """Many senders date an admission from the arrival in the department."""
    ends_at = min(stay.admitted_at + LEAD_IN, stay.discharged_at or END_OF_TIME)
    return _is_inpatient(stay) and visit.admitted_at < ends_at


def _leads_to(visit: Stay, stay: Stay) -> bool:
    return _is_inpatient(stay) and (visit.is_open or stay.admitted_at <= (visit.discharged_at or END_OF_TIME) + LEAD_IN)


def lapsed(chart: Chart, stay: Stay | None, now: datetime) -> Stay | None:
    """Many feeds never discharge from the department, so a visit ends once nothing has been charted in it for days."""
    if not (stay and stay.is_emergency and stay.is_open and now >= stay.admitted_at + SILENT_VISIT):
        return stay
    facts = (fact for kind in (chart.observations, chart.medications, chart.notes) for fact in kind.values())
    charted = [fact.at for fact in facts if stay.is_named(fact.stay)]
    ends_at = max([stay.admitted_at, *(place.at for place in stay.places[1:]), *charted]) + SILENT_VISIT
    return replace(stay, status="discharged", discharged_at=ends_at) if now >= ends_at else stay
