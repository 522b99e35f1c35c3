"""What a report is made of. A model adds its part by returning a `Section`; all text is escaped when it is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from models.stats.estimates import Estimate

HIDDEN = "\N{EN DASH}"


@dataclass
class Table:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    folded: bool = False
    """A folded table is shown only on a click."""
    over: Sequence[tuple[str, int]] = ()
    """Each of these stands above that many of the headings."""


@dataclass
class Line:
    label: str
    x: Sequence[float]
    y: Sequence[float | None]
    style: Literal["line", "points", "guide"] = "line"
    interval: tuple[Sequence[float | None], Sequence[float | None]] | None = None
    colour: str | None = None
    """A line with no colour of its own takes one by its place in the plot."""


@dataclass
class Plot:
    title: str
    x_label: str
    y_label: str
    lines: Sequence[Line]
    percent: Literal["", "x", "y", "xy"] = ""
    y_range: tuple[float | None, float | None] = (None, None)


@dataclass
class Bars:
    title: str
    x_label: str
    values: dict[str, float]


@dataclass
class Drawing:
    title: str
    svg: bytes


@dataclass
class Headline:
    text: str
    reason: str


@dataclass
class Bar:
    value: float
    label: str
    interval: str = ""


@dataclass
class Measure:
    title: str
    hint: str
    bars: Sequence[Bar | str]
    """There is one for each thing compared. A string says why it has no bar."""
    top: float | None = None
    """A bar of this value fills the width. Without it the longest does."""

    def width(self, bar: Bar) -> str:
        top = self.top or max(each.value for each in self.bars if isinstance(each, Bar))
        return f"{bar.value / top if top else 0:.1%}"


@dataclass
class Comparison:
    """A few things side by side on a few measures, as bars that carry their own figures."""

    title: str
    colours: dict[str, str]
    """These are by the name of each thing compared."""
    measures: Sequence[Measure]


@dataclass
class Entries:
    entries: Sequence[tuple[str, str, str]]
    """Each is a heading, what is known, and what the reader is left room to add. Either text may be empty."""


Block = str | Table | Plot | Bars | Drawing | Headline | Comparison | Entries
"""A string is a paragraph."""


@dataclass
class Section:
    title: str
    blocks: list[Block]
    metrics: dict[str, Any] = field(default_factory=dict)
    """These are keys for the top level of metrics.json. Values may be msgspec Structs."""
    finding: str = ""
    """The finding is what the section concludes, for the top of the report."""
    is_cover: bool = False
    """A cover has the first page to itself, and the other sections' findings follow it."""


def diagonal(label: str, top: float = 1) -> Line:
    return Line(label, [0, top], [0, top], "guide")


def roc_plot(title: str, lines: Sequence[Line]) -> Plot:
    return Plot(title, "False positive rate", "Sensitivity", lines, "xy")


def number(value: float | None, digits: int = 0) -> str:
    return HIDDEN if value is None else f"{value:,.{digits}f}"


def percent(value: float | None, digits: int = 1) -> str:
    return HIDDEN if value is None else f"{value:.{digits}%}"


def interval(estimate: Estimate | None, spec: str = ".3f") -> str:
    """A `spec` with a sign is for a difference. One that is nothing at that precision is put in words."""
    if estimate is None:
        return HIDDEN
    spec = spec.replace(".", "z.")
    value, low, high = (format(x, spec) for x in (estimate.value, estimate.low, estimate.high))
    return "No difference" if spec[0] == "+" and low == high == format(0.0, spec) else f"{value} ({low} to {high})"
