"""Writes report.html, which loads nothing from elsewhere, and metrics.json."""

from base64 import b64encode
from pathlib import Path
from typing import Any

import jinja2
import msgspec

from models.document.plots import svg_of
from models.document.sections import HIDDEN, Section
from models.stats.cells import SMALLEST_CELL

DIGITS = 6
REPORT = "report.html", "metrics.json"


def templates_in(package: str) -> jinja2.Environment:
    """Load a package's templates, which escape all text and refuse a name that they were not given."""
    loader = jinja2.PackageLoader(package, "")
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)


def metrics_of(sections: list[Section]) -> dict[str, Any]:
    """Return the sections' figures as plain values."""
    metrics = {key: value for section in sections for key, value in section.metrics.items()}
    return _rounded(msgspec.to_builtins(metrics, enc_hook=lambda number: number.tolist()))  # type: ignore[no-any-return]


def metrics_beside(folder: Path) -> dict[str, Any]:
    """Return the figures of the report in a folder, or none if they have been removed or cannot be read."""
    try:
        return msgspec.json.decode((folder / REPORT[1]).read_bytes(), type=dict[str, Any])
    except (OSError, msgspec.DecodeError):
        return {}


def write_report(
    folder: Path, title: str, sections: list[Section], *, simulated: bool, files: tuple[str, str] = REPORT
) -> None:
    """`files` names the page, and the JSON beside it."""
    pages = templates_in("models.document")
    pages.filters["kind"] = lambda block: type(block).__name__
    pages.filters["svg"] = lambda plot: b64encode(svg_of(plot)).decode()
    page = pages.get_template("report.html.j2").render(
        title=title, sections=sections, simulated=simulated, hidden=HIDDEN, smallest_cell=SMALLEST_CELL, json=files[1]
    )
    metrics = {"simulated": simulated} | metrics_of(sections)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / files[0]).write_text(page, encoding="utf-8")
    (folder / files[1]).write_bytes(msgspec.json.format(msgspec.json.encode(metrics), indent=1) + b"\n")


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(each) for each in value]
    return float(f"{value:.{DIGITS}g}") if isinstance(value, float) else value
