"""The commands that make a falls lead's returns."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from schemas.errors import NOTHING_READ, UserError
from streams.cli.options import ModelsFolder, Paths, SiteFile, open_site, say, write_lines
from streams.runtime.terminal import printable

if TYPE_CHECKING:
    from schemas.settings.site import Site
    from streams.services.board.history import History

app = typer.Typer()


@app.command()
def returns(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE...]", help="Messages to score. With none, the board's history."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the lines to this .csv, or everything to this .xlsx.")
    ] = None,
    rates: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the rates to this .csv or .xlsx.")] = None,
    first: Annotated[str, typer.Option("--from", metavar="YYYY-MM", help="The first month.")] = "",
    last: Annotated[str, typer.Option("--to", metavar="YYYY-MM", help="The last month.")] = "",
    ward: Annotated[str | None, typer.Option(metavar="NAME", help="Only this ward.")] = None,
    notes: Annotated[bool, typer.Option(help="Read the files' notes with the note model.")] = True,
    site_file: SiteFile = None,
    models: ModelsFolder = None,
) -> None:
    """Write a line for each fall, and the rates by unit type. With no file to write, print the lines as CSV."""
    from schemas.write.sheets import as_csv, check_name, save
    from streams.services.board.returns.scope import scope_of
    from streams.services.board.returns.sources import audit_export
    from streams.services.board.returns.workbook import Returns
    from streams.services.board.rights import ALL_WARDS

    site, scope = open_site(site_file, models), scope_of(ALL_WARDS.only(ward), first, last)
    for file, option in ((out, "--out"), (rates, "--rates")):
        if file:
            check_name(file, option)
    if out and out == rates:
        raise UserError("--out and --rates must name different files.")
    with _history(paths, site, notes) as (history, now):
        found = Returns(history, now, site, scope)
        falls = found.falls_sheet()
    if not paths and (out or not rates):
        audit_export(site, found.patients)
    if out:
        save([falls, found.rates_sheet(), found.about_sheet()], out)
    if rates:
        save([found.rates_sheet(), found.about_sheet()], rates)
    if not out and not rates:
        write_lines([as_csv(falls).removesuffix(b"\n")])
    for line in found.summary():
        say(printable(line))


@contextmanager
def _history(paths: list[Path] | None, site: "Site", notes: bool) -> Iterator[tuple["History", datetime]]:
    """Yield the history, and the time that it runs to."""
    from schemas.records.events import UNDATED
    from streams.feeds.ahead import read_ahead
    from streams.feeds.tally import Tally
    from streams.offline.replay import Replay
    from streams.runtime.bundles import open_for_scoring
    from streams.services.board.returns.sources import boards_history, history_of

    if not paths:
        with boards_history(site) as history:
            yield history, datetime.now(UTC)
        return
    bundle = open_for_scoring(site.models.bundle)
    replay, tally = Replay(site.with_signals(bundle.needs.signals), bundle, notes=notes), Tally()
    messages = read_ahead(paths, replay.site, say, tally)
    with closing(messages), history_of(replay.run(messages), site) as history:
        tally.dead_letters += replay.dead_letters
        for line in (*tally.lines(), *replay.loose_ends()):
            say(line)
        if not tally.recognised:
            raise UserError(NOTHING_READ)
        site.board.register_days = (replay.clock - UNDATED).days  # files may go back further than a board does
        yield history, replay.clock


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
