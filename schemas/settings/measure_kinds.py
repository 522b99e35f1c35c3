"""The table of measures, sorted by what scoring does with each, so that a result is placed with one look."""

from datetime import timedelta
from typing import NamedTuple

from schemas.settings.measures import Measure

TOOL_KINDS = ("scale", "level", "delirium_screen")


class MeasureKinds(NamedTuple):
    lifetimes: dict[str, timedelta]
    """A measure that is not here counts for the stay that it was taken in."""
    assessments: frozenset[str]
    """These are the site's falls scales, as totals or as levels."""
    tools: frozenset[str]
    """These are the scales and screens, of which a later one may end an earlier one."""
    bones: frozenset[str]


def kinds_of(table: dict[str, Measure], scales: list[str]) -> MeasureKinds:
    tools = [name for name, row in table.items() if row.kind in TOOL_KINDS]
    return MeasureKinds(
        {name: timedelta(hours=row.lasts_hours) for name, row in table.items() if row.lasts_hours},
        frozenset([*scales, *(name for name, row in table.items() if row.kind == "level")]),
        frozenset(
            [*tools, *(name for name, row in table.items() if row.level_of), *(table[n].level_of for n in tools)]
        ),
        frozenset(name for name, row in table.items() if row.kind == "bone_density"),
    )
