"""The site file's `points` tables. docs/reference/points-score.md describes each key."""

from itertools import pairwise
from typing import Any, Self

from pydantic import Field, FiniteFloat, model_validator

from schemas.settings.measures import MEASURES, OWN_KEYS, Measure
from schemas.settings.section import Section

Steps = tuple[tuple[str, tuple[float, ...], tuple[int, ...]], ...]
"""A points table ready to score: each item's name, cuts and points."""

OF_PERSON = ("age", "female")
QUESTIONNAIRE = "stay_independent"
# The CDC's questions with the points for "yes", which are 2 for each of the first two. A total of 4 or more is at risk.
_QUESTIONS = [name for name, measure in MEASURES.items() if measure.kind == "question"]
QUESTIONNAIRE_POINTS = dict.fromkeys(_QUESTIONS, 1) | dict.fromkeys(_QUESTIONS[:2], 2)
FEATURE_NAMES = frozenset(
    {*OF_PERSON, "ignore", "sex", "day", "falls", "earlier_falls", "service", "source", "years", "published"}
    | {"cox", "boosted", "rules", "truth", "esfp", "wgfp", "stratify_estimate"}
)
"""The models and the report use these for other things."""
FIXED_KINDS = ("scale_item", "question", "bone_density", "fall_detail")
RESERVED = FEATURE_NAMES.union(
    ("morse", "cam", "4at", "mmse", QUESTIONNAIRE),
    (name for name, measure in MEASURES.items() if measure.kind in FIXED_KINDS),
)
"""A site cannot give these another meaning."""


class Item(Section):
    """The first points are for values below the first cut, the next from that cut to below the second, and so on."""

    cuts: list[FiniteFloat] = []
    points: list[int]

    @model_validator(mode="before")
    @classmethod
    def _points_for_yes(cls, given: Any) -> Any:
        return {"cuts": [1], "points": [0, given]} if isinstance(given, int | float) else given

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if any(low >= high for low, high in pairwise(self.cuts)):
            raise ValueError("cuts must rise from each to the next")
        if self.cuts and len(self.points) != len(self.cuts) + 1:
            raise ValueError("give one more of points than of cuts: the first is for values below the first cut")
        return self


class PointsTable(Section):
    items: dict[str, Item] = Field(min_length=1)

    def steps(self) -> Steps:
        return tuple(
            (name, tuple(item.cuts or range(1, len(item.points))), tuple(item.points))
            for name, item in self.items.items()
        )


BUILT_IN = {QUESTIONNAIRE: PointsTable.model_validate({"items": QUESTIONNAIRE_POINTS})}


def check_tables(tables: dict[str, PointsTable], measures: dict[str, Measure], scales: list[str]) -> None:
    for name in sorted(RESERVED.intersection(measures)):
        if name in FEATURE_NAMES or OWN_KEYS.issuperset(measures[name].model_fields_set):
            raise ValueError(f"measures.{name}: Fallwatch already uses this name; remove the table or rename it")
    for name in sorted(FEATURE_NAMES.intersection(scales)):
        raise ValueError(f"scales.{name}: Fallwatch already uses this name; give the scale another")
    for table, points in tables.items():
        if table in RESERVED or table in measures:
            raise ValueError(f"points.{table}: a measure already has this name; give the table another")
        for name, item in points.items.items():
            place, answers = f"points.{table}.items.{name}", measures.get(name, Measure()).answers
            if name in tables or name not in (*MEASURES, *OF_PERSON, *measures, *scales):
                raise ValueError(f"{place}: no such measure; correct the name, or declare [measures.{name}]")
            if answers and (item.cuts or len(item.points) != len(answers)):
                raise ValueError(f"{place}: give no cuts, and points for each of its {len(answers)} answers in order")
            if not answers and not item.cuts:
                raise ValueError(f"{place}: give its cuts, or for a yes or no just the points for yes")
