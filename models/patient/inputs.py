"""What is known of a patient at one moment of a stay: all that the band and the models may use."""

from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from models.patient.chart import Chart, standing
from models.patient.falls import PatientFall
from models.patient.record import Record
from models.patient.retention import GROUP_LASTS, MEASURE_LASTS, YEAR
from models.patient.stays import LEAD_IN, Stay, stay_of
from models.points.totals import add_totals
from schemas.codes.drugs import SEDATIVES
from schemas.codes.measures import MORSE_ITEMS
from schemas.events import END_OF_TIME, UNDATED, Concern, Diagnosis, Observation, Procedure
from schemas.site import Site

RECENT_PROCEDURE = timedelta(days=10)
DOSE_LASTS = timedelta(hours=48)
NEW_AGAIN_AFTER = timedelta(days=7)
"""With no order and no dose for this long, a drug counts as new again."""


class Drug(Struct, gc=False):
    classes: tuple[str, ...]
    first_at: datetime
    new_sedative: bool
    sources: list[str]


class Inputs(Struct, gc=False):
    now: datetime
    stay: Stay
    age: int | None
    sex: str
    race: str
    falls: list[PatientFall]
    """This stay's, in any status."""
    earlier_falls: list[PatientFall]
    """Reported or confirmed in the past year, outside this stay."""
    measures: dict[str, Observation]
    """The latest of each."""
    diagnoses: list[Diagnosis]
    groups: dict[str, Diagnosis]
    procedures: list[Procedure]
    drugs: dict[str, Drug]
    concerns: list[Concern]
    changes_at: datetime
    """When the passing of time alone next changes a band's criterion."""
    features: dict[str, float] | None = None
    """Kept here by `features_of`, so that the models share one copy."""

    @property
    def fall_count(self) -> int:
        return sum(fall.counts for fall in self.falls) if self.falls else 0

    @property
    def hours_in(self) -> float:
        return max((self.now - self.stay.admitted_at).total_seconds() / 3600, 0.0)

    def value(self, measure: str) -> float | None:
        return self.measures[measure].value if measure in self.measures else None


def inputs_at(record: Record, stay: Stay, now: datetime, site: Site) -> Inputs:
    chart = record.chart
    ends = [
        other.discharged_at
        for other in record.stays
        if other.discharged_at and other.discharged_at <= stay.admitted_at and other is not stay
    ]
    last_left = max(ends, default=UNDATED)
    opens = max(stay.admitted_at - LEAD_IN, last_left)
    measures = _measures(chart, opens, now) if chart.observations else {}
    age = record.person.age(now.astimezone(site.zone))
    add_totals(measures, age, record.person.sex, site.points_tables)
    diagnoses = _diagnoses(record, stay, now) if chart.diagnoses else []
    drugs, changes = _drugs(chart, last_left, now, site) if chart.medications else ({}, [])
    changes += [
        measures[scale].at + timedelta(hours=site.band.scale_hours) for scale in site.scales if scale in measures
    ]
    return Inputs(
        now=now,
        stay=stay,
        age=age,
        sex=record.person.sex,
        race=record.person.race,
        falls=[fall for fall in record.falls if fall.stay == stay.id],
        earlier_falls=[fall for fall in record.falls if fall.stay != stay.id and fall.counts and now - fall.at < YEAR],
        measures=measures,
        diagnoses=diagnoses,
        groups={group: fact for fact in diagnoses for group in fact.groups},
        procedures=[fact for fact in standing(chart.procedures) if fact.at <= now < fact.at + RECENT_PROCEDURE],
        drugs=drugs,
        concerns=[fact for fact in standing(chart.concerns) if stay.is_named(fact.stay)] if chart.concerns else [],
        changes_at=min([time for time in changes if time > now], default=END_OF_TIME),
    )


def _measures(chart: Chart, opens: datetime, now: datetime) -> dict[str, Observation]:
    latest: dict[str, Observation] = {}
    for fact in standing(chart.observations):
        if fact.note and (note := chart.notes.get(fact.note)) and (note.withdrawn or note.digest != fact.digest):
            continue  # the report that it was read from has been corrected or withdrawn
        if fact.at >= opens or (fact.measure in MEASURE_LASTS and now - fact.at < MEASURE_LASTS[fact.measure]):
            other = latest.get(fact.measure)
            # A scan measures several bones, and the weakest counts.
            if not (
                other
                and other.at == fact.at
                and fact.measure in ("t_score", "bone_density")
                and other.value < fact.value
            ):
                latest[fact.measure] = fact
    if len(latest) >= len(MORSE_ITEMS) and all(item in latest for item in MORSE_ITEMS):
        items = [latest[item] for item in MORSE_ITEMS]
        last = max(items, key=lambda item: item.at)
        if "morse" not in latest or latest["morse"].at < min(item.at for item in items):
            latest["morse"] = replace(last, measure="morse", value=sum(item.value for item in items))
    return latest


def _diagnoses(record: Record, stay: Stay, now: datetime) -> list[Diagnosis]:
    facts = standing(record.chart.diagnoses)
    lists = {
        fact.stay: fact.known_at for fact in sorted((f for f in facts if f.listed), key=lambda fact: fact.known_at)
    }
    current = []
    for fact in facts:
        if fact.listed and fact.known_at < lists[fact.stay]:
            continue
        # A resolved fracture or fall is still history.
        if fact.resolved and not {"fracture", "fall_history"}.intersection(fact.groups):
            continue
        if fact.stay == stay.id or (fact.at == UNDATED and not fact.stay) or stay_of(record.stays, fact) is stay:
            current.append(fact)
        elif any(
            group in GROUP_LASTS and now - fact.at < (GROUP_LASTS[group] or timedelta.max) for group in fact.groups
        ):
            current.append(fact if "delirium" not in fact.groups else _without_delirium(fact))
    return current


def _without_delirium(fact: Diagnosis) -> Diagnosis:
    """Delirium on top of dementia has one code, and only the dementia outlasts the stay."""
    return replace(fact, groups=tuple(group for group in fact.groups if group != "delirium"))


def _drugs(chart: Chart, last_left: datetime, now: datetime, site: Site) -> tuple[dict[str, Drug], list[datetime]]:
    """The drugs on order or given lately, and when that changes. An order ends with the stay that it was made in."""
    facts = [fact for fact in standing(chart.medications) if fact.at >= last_left]
    stops = {fact.order: fact.at for fact in facts if fact.status == "stopped"}
    forgotten = now - NEW_AGAIN_AFTER
    first_at: dict[str, datetime] = {}
    drugs: dict[str, Drug] = {}
    changes = []
    for fact in facts:
        if not fact.classes:
            continue
        if fact.status == "given":
            ends_at = fact.at + DOSE_LASTS
        else:
            ends_at = min(fact.ends_at or END_OF_TIME, stops.get(fact.order, END_OF_TIME))
        if ends_at > forgotten:
            first_at.setdefault(fact.drug, fact.at)
        if ends_at <= now:
            continue
        if fact.drug not in drugs:
            new_until = first_at[fact.drug] + timedelta(hours=site.band.new_sedative_hours)
            is_new = now < new_until and not SEDATIVES.isdisjoint(fact.classes)
            drugs[fact.drug] = Drug(fact.classes, first_at[fact.drug], is_new, [])
            changes += [new_until] if is_new else []
        drugs[fact.drug].sources.append(fact.id)
        changes.append(ends_at)
    return drugs, changes
