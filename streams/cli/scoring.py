"""The command that scores files, with no broker."""

from contextlib import closing
from typing import Annotated

import typer

from schemas.errors import NOTHING_READ, UserError
from streams.cli.options import CompleteUntil, ModelsFolder, Paths, SiteFile, open_site, parse_moment, say, write_lines

app = typer.Typer()


@app.command()
def score(
    paths: Paths,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Run the clock on to this time.")] = None,
    notes: Annotated[bool, typer.Option(help="Read the notes with the note model.")] = True,
    complete_until: CompleteUntil = None,
    site_file: SiteFile = None,
    models: ModelsFolder = None,
) -> None:
    """Print the risks, falls, alerts and dead letters that the files give, as JSON Lines."""
    from models.bundle import NOT_VALIDATED
    from schemas.records.outputs import to_json
    from streams.feeds.ahead import read_ahead
    from streams.feeds.files import only_exports
    from streams.feeds.tally import Tally
    from streams.offline.replay import Replay
    from streams.runtime.bundles import open_for_scoring

    site = open_site(site_file, models, complete_until=complete_until)
    end = parse_moment(until, "--until", site)
    bundle = open_for_scoring(site.models.bundle)
    site = site.with_signals(bundle.needs.signals)
    replay, tally = Replay(site, bundle, notes=notes), Tally()

    if site.models.sets_band and not bundle.validated:
        say(NOT_VALIDATED)

    with closing(read_ahead(paths, site, say, tally)) as messages:
        for outputs in replay.run(messages, end):
            write_lines(map(to_json, outputs))
    tally.dead_letters += replay.dead_letters
    for line in (*tally.lines(), *replay.loose_ends()):
        say(line)
    if end and end < replay.clock:
        say(f"--until is before the last message, so the clock stopped at {replay.clock:%Y-%m-%dT%H:%M:%SZ}.")
    if not tally.recognised and not only_exports(paths, site):
        raise UserError(NOTHING_READ)
