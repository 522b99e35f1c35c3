"""What happened in the day before a fall, in words."""

from datetime import datetime
from itertools import pairwise

from models.patient.order_numbers import is_same_order
from models.patient.past import LOOK_BACK, Evidence, Timed, Window
from models.patient.stays import Stay
from schemas.records.events import Concern, Diagnosis, Medication, Observation
from schemas.records.outputs import Happening
from schemas.records.outputs.falls import HappeningKind
from schemas.settings.measures import UNLISTED
from schemas.settings.site import Site

MOST_LISTED = 30
ALWAYS_LISTED = ("scale", "level", "delirium_screen")
KINDS: dict[type, HappeningKind] = {Observation: "result", Medication: "drug"}


def happenings_of(stay: Stay, evidence: list[Timed], window: Window, site: Site) -> tuple[Happening, ...]:
    moves = moves_before(stay, window)
    found = [Happening(at, "move", detail, stay.began_at < at >= window.earliest) for at, detail in moves]
    orders = [fact for _, fact in evidence if isinstance(fact, Medication) and fact.status == "ordered"]
    for at, fact in evidence:
        if at >= window.earliest - LOOK_BACK and (detail := _in_words(fact, at, orders, site)):
            charted_at = fact.known_at if fact.known_at > window.latest else None
            found.append(Happening(at, KINDS.get(type(fact), "factor"), detail, at >= window.earliest, charted_at))
    distinct: dict[tuple[datetime, str], Happening] = {}
    for one in sorted(found, key=lambda one: one.at):
        if window.earliest - LOOK_BACK <= one.at <= window.latest:
            distinct.setdefault((one.at, one.detail), one)
    return tuple(distinct.values())[-MOST_LISTED:]


def moves_before(stay: Stay, window: Window) -> list[tuple[datetime, str]]:
    since = window.earliest - LOOK_BACK
    moves = [] if stay.partial_history or stay.is_emergency else [(stay.admitted_at, "Admitted")]
    for start, to in pairwise(stay.places_in(since, window.latest)):
        if start.ward and (start.ward, start.bed) != (to.ward, to.bed):
            moves.append((to.at, " ".join(f"Moved from {start.ward} {start.bed} to {to.ward} {to.bed}".split())))
    moves += [(at, "Back from leave" if n % 2 else "Went on leave") for n, at in enumerate(stay.leaves)]
    return [(at, words) for at, words in moves if since <= at <= window.latest]


def _in_words(fact: Evidence, at: datetime, orders: list[Medication], site: Site) -> str:
    """Return "" for what does not bear on falls."""
    if isinstance(fact, Concern):
        return "Staff withdrew their concern" if fact.withdrawn else "Staff raised a concern"
    if isinstance(fact, Diagnosis):
        factors = [site.factor_label(name) for group in fact.groups if (name := site.triggers.by_group.get(group))]
        return f"Diagnosis of {', '.join(factors)}" if factors else ""
    if isinstance(fact, Observation):
        return _result_in_words(fact, site)
    if fact.status == "stopped":
        drug = next((order.drug for order in orders if order.classes and is_same_order(fact, order)), "")
        return f"Stopped {drug}" if drug and not fact.withdrawn else ""
    if fact.withdrawn or (fact.over and at != fact.at):
        return f"Stopped {fact.drug}" if fact.classes and not (fact.withdrawn or fact.once) else ""
    verb = "Given" if fact.status == "given" else "Listed from home:" if fact.from_home else "Ordered"
    return f"{verb} {fact.drug}{', as needed' if fact.as_needed else ''}" if fact.classes else ""


def _result_in_words(fact: Observation, site: Site) -> str:
    row = site.measure_table.get(fact.measure, UNLISTED)
    if row.kind == "check":
        return f"{'Done' if fact.value else 'Not done'}: {row.label.lower()}"
    shows_factor = any(limits.holds(fact.value) for _, limits in site.triggers.by_measure.get(fact.measure, ()))
    return row.words_for(fact.value) if shows_factor or row.kind in ALWAYS_LISTED or fact.measure in site.scales else ""
