"""A stay's care plan as the patient's page, the ward's list and the bedside poster show it."""

from datetime import datetime
from typing import NamedTuple

from models.care_plan import kind_of, reasons_for
from schemas.records.outputs import Plan, Risk, Ticked
from schemas.settings.interventions import InterventionRow
from schemas.settings.site import Site
from schemas.write.care_plan import items_in
from streams.services.board.wording import label

POSTER_PICTURES = 21
"""One page holds this many."""
FOR_EVERYONE = "call_bell"


class Item(NamedTuple):
    name: str
    row: InterventionRow
    state: str
    tick: Ticked | None
    reasons: list[str]
    because: list[str]
    """These are its reasons in words."""
    new: list[str]
    """These reasons, in words, have come since it was ticked."""


class Poster(NamedTuple):
    rows: list[InterventionRow]
    left_out: int
    unticked: int


def items_of(plan: Plan | None, site: Site) -> list[Item]:
    if not plan:
        return []
    items = []
    for name, state, tick in items_in(plan, site):
        reasons = reasons_for(name, plan.reasons, site)
        because, new = (_in_words(some, site) for some in (reasons, list(tick.reopened_by) if tick else []))
        items.append(Item(name, site.intervention(name), state, tick, reasons, because, new))
    return items


def poster_of(risk: Risk, site: Site) -> Poster:
    """What the patient has declined or does not need is left off, until a nurse ticks it otherwise."""
    items = items_of(risk.plan, site)
    shown = [one for one in items if one.row.poster and (not one.tick or one.tick.state == "in_place")]
    rows, general = [one.row for one in shown], site.intervention(FOR_EVERYONE)
    if general.poster and all(one.name != FOR_EVERYONE for one in items):
        rows.insert(0, general)
    unticked = sum(one.state == "to_do" for one in shown)
    return Poster(rows[:POSTER_PICTURES], len(rows[POSTER_PICTURES:]), unticked)


def _in_words(reasons: list[str], site: Site) -> list[str]:
    words = []
    for reason in reasons:
        kind, _, detail = reason.partition("/")
        if kind == "new_sedative":
            words.append(f"New {detail}")
        elif kind == "fall_in_stay":
            words.append(f"Fall of {datetime.fromisoformat(detail).astimezone(site.zone):%-d %b}")
        elif not (row := site.factor_table.get(kind)) or row.implied_by not in map(kind_of, reasons):
            words.append(label(kind, site))
    return list(dict.fromkeys(words))
