"""A stay's care plan: the interventions that its factors and scored items call for, and what nurses have said."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache

from msgspec.structs import replace

from models.band.factors import Factors
from models.patient.care_entries import texts_of, unreplaced
from models.patient.chart import standing
from models.patient.inputs import Inputs
from models.patient.record import Record
from models.patient.stays import Stay
from schemas.records.events import PlanNote, PlanTick
from schemas.records.outputs import Plan, Ticked
from schemas.settings.site import Site

FALLS_LISTED = 8
HANDED_ON_FOR = timedelta(days=14)
"""An older entry under another visit is taken to be from a stay that missed its discharge."""


def plan_of(record: Record, stay: Stay, reasons: tuple[str, ...], site: Site) -> Plan | None:
    """A tick stays when its reasons have passed, and is reopened only by a reason that its author did not see."""
    by_reason, wanted = site.interventions_by_reason, set[str]()
    for reason in reasons:
        wanted.update(by_reason.get(reason) or by_reason[kind_of(reason)])
    entries = _entries_of(record, stay) if record.chart.care else ()
    if not entries:
        return Plan(reasons, tuple(sorted(wanted, key=site.intervention_places.__getitem__))) if wanted else None
    by_item: dict[str, list[PlanTick]] = {name: [] for name in site.intervention_table}
    for entry in entries:
        if isinstance(entry, PlanTick):
            by_item.setdefault(entry.item, []).append(entry)
    ticks = tuple(tick for own in by_item.values() if own and (tick := _ticked(own, reasons, site)))
    settled = {tick.item for tick in ticks if not tick.reopened_by}
    to_do = tuple(name for name in by_item if name in wanted and name not in settled)
    notes = texts_of(entry for entry in entries if isinstance(entry, PlanNote))
    return Plan(reasons, to_do, ticks, notes) if to_do or ticks or notes else None


def reasons_of(factors: Factors, inputs: Inputs, site: Site) -> tuple[str, ...]:
    """Each new sedative and each fall is a reason of its own, so that a second one reopens its part."""
    by_reason, reasons = site.interventions_by_reason, []
    for name, evidence in factors.items():
        if name not in by_reason:
            continue
        if name == "new_sedative":
            reasons += [f"{name}/{drug}" for drug in evidence.parts]
        elif name == "fall_in_stay":
            listed = set(evidence.sources[-FALLS_LISTED:])
            reasons += [_fall_reason(fall.at) for fall in inputs.falls if fall.id in listed]
        else:
            reasons.append(name)
    for name in site.scored_items.intersection(inputs.measures):
        if inputs.measures[name].value > 0:
            reasons.append(name)
    return tuple(sorted(reasons))


def kind_of(reason: str) -> str:
    """Return the factor or the item that a reason is."""
    return reason.partition("/")[0]


def reasons_for(item: str, reasons: tuple[str, ...], site: Site) -> list[str]:
    return [reason for reason in reasons if item in site.interventions_by_reason.get(kind_of(reason), ())]


def _entries_of(record: Record, stay: Stay) -> list[PlanTick | PlanNote]:
    """Once a patient who was registered twice is merged, the visit that ran into this one hands its entries on."""
    over = [other for other in record.stays if other.discharged_at and other.discharged_at < stay.began_at]

    def is_of_stay(entry: PlanTick | PlanNote) -> bool:
        if stay.is_named(entry.stay):
            return True
        if entry.stay and (not record.chart.merges or any(other.is_named(entry.stay) for other in over)):
            return False
        since = stay.began_at - HANDED_ON_FOR if entry.stay else stay.began_at
        return since <= entry.at <= (stay.discharged_at or entry.at)

    return [entry for entry in standing(record.chart.care) if is_of_stay(entry)]


def _ticked(entries: list[PlanTick], reasons: tuple[str, ...], site: Site) -> Ticked | None:
    standing_ticks = [entry for entry in unreplaced(entries, lambda entry: entry.state) if entry.state != "to_do"]
    if not standing_ticks:
        return None
    *others, last = (Ticked(entry.id, entry.item, entry.state, entry.by, entry.at) for entry in standing_ticks)
    own = reasons_for(last.item, reasons, site)
    new = [reason for reason in own if not _is_covered(reason, own, standing_ticks[-1], site)]
    return replace(last, reopened_by=tuple(new), differs=tuple(others))


def _is_covered(reason: str, reasons: list[str], tick: PlanTick, site: Site) -> bool:
    """Neither a fall whose time has been corrected nor a score that has come down from high is a new reason."""
    if reason in tick.covers:
        return True
    if kind_of(reason) == "fall_in_stay":
        now, seen = (sum(kind_of(one) == "fall_in_stay" for one in held) for held in (reasons, tick.covers))
        return now <= seen and reason <= _fall_reason(tick.at)
    return reason in site.factor_table and site.factor_table[reason].implied_by in tick.covers


@lru_cache(1024)
def _fall_reason(at: datetime) -> str:
    return f"fall_in_stay/{at.astimezone(UTC):%Y-%m-%dT%H:%MZ}"
