"""The latest value of each measure that still counts, with the totals that follow from them."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from models.patient.chart import Chart
from models.patient.inputs import Scope
from models.patient.pressures import with_drops
from models.patient.totals import add_totals
from schemas.records.events import END_OF_TIME, Observation
from schemas.settings.measure_kinds import TOOL_KINDS
from schemas.settings.measures import MORSE_ITEMS
from schemas.settings.site import Site

ONE_ASSESSMENT = timedelta(minutes=10)
"""Results this close were charted together, so neither replaces the other."""
SHIFT = timedelta(hours=12)
"""Delirium comes and goes, and screens disagree, so one does not end another's result any sooner than this."""


def results_at(chart: Chart, scope: Scope, now: datetime, site: Site) -> tuple[dict[str, Observation], datetime]:
    """Return them, and when the first of them lapses."""
    kinds, opens = site.measure_kinds, scope.opens
    facts = [f for f in chart.observations.values() if not f.withdrawn and not (f.note and _is_outdated(f, chart))]
    latest = {fact.measure: fact for fact in facts}
    for name in kinds.bones.intersection(latest):  # a scan measures several bones, and the weakest counts
        scan = [fact for fact in reversed(facts) if fact.measure == name and fact.at == latest[name].at]
        latest[name] = min(scan, key=lambda fact: fact.value)
    if "glucose" in latest:
        latest["glucose"] = _hypoglycaemia(facts, now, site) or latest["glucose"]
    measures, until, lifetimes = {}, END_OF_TIME, kinds.lifetimes
    for name, fact in with_drops(latest, chart.observations.values()).items():
        if name not in lifetimes:
            if fact.at >= opens:
                measures[name] = fact
        elif (lapse := fact.at + lifetimes[name]) > now:
            measures[name], until = fact, lapse if lapse < until else until
    if measures:
        _add_morse(measures)
        add_totals(measures, scope.age, scope.sex, site.points_tables)
    if len(names := kinds.tools.intersection(measures)) > 1:
        tools = {name: measures[name] for name in names}
        for name in [name for name, fact in tools.items() if _is_overtaken(fact, tools, site)]:
            del measures[name]
    return measures, until


def scales_scored(measures: dict[str, Observation], site: Site) -> list[Observation]:
    """Return the falls assessments, be they totals or levels."""
    return [measures[name] for name in sorted(site.measure_kinds.assessments.intersection(measures))]


def _hypoglycaemia(facts: list[Observation], now: datetime, site: Site) -> Observation | None:
    """Return the last low glucose that has not lapsed. The recheck after treatment does not end it."""
    limits = dict(site.triggers.by_measure.get("glucose", ())).get("low_glucose")
    if not limits or not (lasts := site.measure_kinds.lifetimes.get("glucose")):
        return None
    since = now - lasts
    lows = [fact for fact in facts if fact.measure == "glucose" and fact.at > since and limits.holds(fact.value)]
    return lows[-1] if lows else None


def _is_overtaken(fact: Observation, measures: dict[str, Observation], site: Site) -> bool:
    """Return whether a later result says otherwise in another form: a level after a total, or a later shift's screen.

    CAM and 4AT do not end each other, since a ward may use both.
    """
    table = site.measure_table
    if not (row := table.get(fact.measure)) or row.kind not in TOOL_KINDS:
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


def _is_outdated(fact: Observation, chart: Chart) -> bool:
    """Whether the report that it was read from has been corrected or withdrawn."""
    note = chart.notes.get(fact.note)
    return bool(note and (note.withdrawn or note.digest != fact.digest))


def _add_morse(measures: dict[str, Observation]) -> None:
    """A total that was sent stands, unless all six items are newer."""
    if all(map(measures.__contains__, MORSE_ITEMS)):
        items = [measures[item] for item in MORSE_ITEMS]
        last = max(items, key=lambda item: item.at)
        if "morse" not in measures or measures["morse"].at < min(item.at for item in items):
            measures["morse"] = replace(last, measure="morse", value=sum(item.value for item in items))
