"""The latest value of each measure that still counts, with the totals that follow from them."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from models.patient.chart import Chart
from models.patient.inputs import Scope
from models.patient.pressures import with_drops
from models.patient.totals import add_totals
from schemas.records.events import END_OF_TIME, Observation
from schemas.settings.measures import MORSE_ITEMS
from schemas.settings.site import Site, hours

ONE_ASSESSMENT = timedelta(minutes=10)
"""Results this close were charted together, so neither replaces the other."""
SHIFT = timedelta(hours=12)
"""Delirium comes and goes, and screens disagree, so one does not end another's result any sooner than this."""


def results_at(chart: Chart, scope: Scope, now: datetime, site: Site) -> tuple[dict[str, Observation], datetime]:
    """Return them, and when the first of them lapses."""
    latest: dict[str, Observation] = {}
    for fact in chart.observations.values():
        if fact.withdrawn or (fact.note and _is_outdated(fact, chart)):
            continue
        other = latest.get(fact.measure)
        # A scan measures several bones, and the weakest counts.
        if not (other and other.at == fact.at and _kind(fact, site) == "bone_density" and other.value < fact.value):
            latest[fact.measure] = fact
    if "glucose" in latest:
        latest["glucose"] = _hypoglycaemia(chart, now, site) or latest["glucose"]
    latest = with_drops(latest, chart.observations.values())
    measures, until, opens = {}, END_OF_TIME, scope.opens
    for name, fact in latest.items():
        if (row := site.measure_table.get(name)) and row.lasts_hours:
            if (lapse := fact.at + hours(row.lasts_hours)) > now:
                measures[name], until = fact, min(until, lapse)
        elif fact.at >= opens:
            measures[name] = fact
    if measures:
        _add_morse(measures)
        add_totals(measures, scope.age, scope.sex, site.points_tables)
    if len(measures) > 1:
        measures = {name: fact for name, fact in measures.items() if not _is_overtaken(fact, measures, site)}
    return measures, until


def scales_scored(measures: dict[str, Observation], site: Site) -> list[Observation]:
    """Return the falls assessments, be they totals or levels."""
    return [fact for name, fact in measures.items() if name in site.scales or _kind(fact, site) == "level"]


def _hypoglycaemia(chart: Chart, now: datetime, site: Site) -> Observation | None:
    """Return the last low glucose that has not lapsed. The recheck after treatment does not end it."""
    limits = dict(site.triggers.by_measure.get("glucose", ())).get("low_glucose")
    if not limits or not (lasts := site.measure_table["glucose"].lasts_hours):
        return None
    values = (fact for fact in reversed(chart.observations.values()) if fact.measure == "glucose")
    lows = (fact for fact in values if not fact.withdrawn and limits.holds(fact.value))
    return next((fact for fact in lows if fact.at + hours(lasts) > now), None)


def _is_overtaken(fact: Observation, measures: dict[str, Observation], site: Site) -> bool:
    """Return whether a later result says otherwise in another form: a level after a total, or a later shift's screen.

    CAM and 4AT do not end each other, since a ward may use both.
    """
    table = site.measure_table
    if not (row := table.get(fact.measure)) or row.kind not in ("scale", "level", "delirium_screen"):
        return False
    for name, later in measures.items():
        if later.at - fact.at <= ONE_ASSESSMENT or not (other := table.get(name)):
            continue
        if row.kind == "delirium_screen":
            is_same_tool = (row.level_of or fact.measure) == (other.level_of or name)
            may_end = other.kind == row.kind and (row.preset or other.preset) and later.at - fact.at >= SHIFT
            if is_same_tool or may_end:
                return True
        elif (
            fact.measure == other.level_of
            or name == row.level_of
            or (fact.measure == "fall_risk_level" and other.kind in ("scale", "level"))
        ) and row.level_at(fact.value) != other.level_at(later.value):
            return True
    return False


def _kind(fact: Observation, site: Site) -> str:
    return row.kind if (row := site.measure_table.get(fact.measure)) else ""


def _is_outdated(fact: Observation, chart: Chart) -> bool:
    """Whether the report that it was read from has been corrected or withdrawn."""
    note = chart.notes.get(fact.note)
    return bool(note and (note.withdrawn or note.digest != fact.digest))


def _add_morse(measures: dict[str, Observation]) -> None:
    """A total that was sent stands, unless all six items are newer."""
    if len(measures) >= len(MORSE_ITEMS) and all(item in measures for item in MORSE_ITEMS):
        items = [measures[item] for item in MORSE_ITEMS]
        last = max(items, key=lambda item: item.at)
        if "morse" not in measures or measures["morse"].at < min(item.at for item in items):
            measures["morse"] = replace(last, measure="morse", value=sum(item.value for item in items))
