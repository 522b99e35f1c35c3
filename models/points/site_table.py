"""Writes a scorecard as the part of a site file that scores it live."""

import json
import re

from models.points.columns import NO_YES, Column
from models.points.sample import Sample
from models.points.scorecard import Scorecard
from schemas.read.tables import folded
from schemas.settings.measures import MEASURES
from schemas.settings.points import RESERVED

KNOWN = {folded(code): measure for measure, row in MEASURES.items() for code in (measure, *row.codes)}
AGES = ("age", "ageyears", "ageyrs")
INTRODUCTION = """\
# Written by `fallwatch points`. Use it as the site file, or add it to yours.
# docs/reference/points-score.md describes each key.
# A result counts if its code or label is an item's name. Map the feed's own codes under [codes.observations]."""


def site_table(name: str, card: Scorecard, sample: Sample, starts: tuple[int, int]) -> str:
    items, declared, taken = [], [], {name}
    for place, cuts, points in card.entries:
        column = sample.columns[place]
        measure = _built_in(column) or ""
        if not measure or measure in taken:
            measure = re.sub(r"\W+", "_", column.heading.casefold()).strip("_") or "item"
            while measure in RESERVED or measure in taken or folded(measure) in KNOWN:
                measure += "_item"
            words = ["lowest = 0", "highest = 1"] if column.answers == NO_YES else []
            if column.answers and not words:
                words = [f"answers = {_toml(column.answers)}"]
            declared += ["", f"[measures.{_key(measure)}]", *words]
        taken.add(measure)
        is_words = column.answers not in ((), NO_YES) and measure != "female"
        steps = "" if is_words else f"cuts = {_toml([int(x) if x % 1 == 0 else x for x in cuts.tolist()])}, "
        items.append(f"{_key(measure)} = {{ {steps}points = {_toml(points.tolist())} }}")
    band = [
        "# The total is shown under `scales`. For it to set the band, as the Morse scale does, remove each # below.",
        f"# [scales.{name}]",
        f"# moderate = {starts[0]}",
        f"# high = {starts[1]}",
    ]
    return "\n".join([INTRODUCTION, "", f"[points.{name}.items]", *items, *declared, "", *band, ""])


def _built_in(column: Column) -> str | None:
    """Return the measure that Fallwatch already reads under this heading, if the column's values fit it."""
    if column.answers == ("male", "female") or (column.answers == NO_YES and folded(column.heading) == "female"):
        return "female"
    if folded(column.heading) in AGES and not column.answers:
        return "age"
    if (name := KNOWN.get(folded(column.heading))) and column.answers in ((), NO_YES):
        row = MEASURES[name]
        return name if row.lowest <= column.values.min() and column.values.max() <= row.highest else None
    return None


def _key(name: str) -> str:
    return name if name.isascii() else _toml(name)


def _toml(value: object) -> str:
    """For strings, numbers and lists of them, JSON is TOML once DEL is escaped."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
