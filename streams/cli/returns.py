"""The commands that make a falls lead's returns."""

from pathlib import Path
from typing import Annotated

import typer

from streams.cli.options import Paths, say, write_lines

app = typer.Typer()


@app.command()
def cms1017(
    paths: Paths,
    year: Annotated[int, typer.Option(min=1900, max=2999, metavar="YYYY", help="Count the stays that ended in it.")],
    value_sets: Annotated[
        list[Path], typer.Option(metavar="FILE", help="The measure's FHIR ValueSets: a file or a folder. Repeatable.")
    ],
    stays: Annotated[Path | None, typer.Option(metavar="FILE", help="List the stays in this .csv or .xlsx.")] = None,
) -> None:
    """Print CMS1017, Falls with Injury, as a FHIR MeasureReport. It is not a certified submission."""
    import orjson

    from schemas.write.sheets import check_name, save
    from streams.offline.cms1017.results import measure, measure_report, stays_sheets, summary
    from streams.offline.cms1017.value_sets import read_value_sets

    if stays:
        check_name(stays, "--stays")
    result = measure(paths, year, read_value_sets(value_sets, say), say)
    if stays:
        save(stays_sheets(result), stays)
    write_lines([orjson.dumps(measure_report(result))])
    for line in summary(result):
        say(line)
