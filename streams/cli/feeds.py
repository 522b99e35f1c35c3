"""Commands that show what is in a feed."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from schemas.errors import NOTHING_READ, UserError
from streams.cli.options import (
    Broker,
    CompleteUntil,
    ModelsFolder,
    Paths,
    SiteFile,
    open_site,
    parse_moment,
    say,
    write_lines,
)

if TYPE_CHECKING:
    from schemas.settings.site import Site
    from streams.offline.explain.history import Feed

app = typer.Typer()
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


@app.command()
def profile(
    paths: Paths,
    draft_file: Annotated[
        Path | None, typer.Option("--draft", metavar="FILE", help="Also write a site file to start from.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="How many values of each kind the text shows.")] = 20,
    as_json: AsJson = False,
    site_file: SiteFile = None,
    models: ModelsFolder = None,
) -> None:
    """Say how much of a feed can be read, what it holds and lacks, and what must be mapped."""
    from models.bundle import load_needs
    from schemas.read.incidents.export import unread_columns
    from schemas.read.tables import is_table
    from streams.feeds.files import only_exports, received_in_order, split_inputs
    from streams.offline.profile.draft import draft
    from streams.offline.profile.models import ModelInputs
    from streams.offline.profile.report import report
    from streams.offline.profile.summary import profile_of

    if draft_file and draft_file.exists():
        raise UserError(f"{draft_file} exists, and is never overwritten: give --draft another name.")
    site, needs = open_site(site_file), load_needs(models)
    site = site.with_signals(needs.signals, every=bool(needs.signals))
    messages, inputs = received_in_order(paths, site, say), ModelInputs(needs, site)
    if models and not needs.models:
        say(f"The bundle in {models} does not say what its models need: train it again with this release.")
    exports = filter(is_table, split_inputs(paths, site, lambda _: None)[1])
    unread = {str(file): unread_columns(file, site) for file in exports}
    found = profile_of(inputs.counted(messages) if models else messages, site, unread)
    found.model_inputs = inputs.found()
    _print([_json(found)] if as_json else report(found, top))
    if not found.recognised and not only_exports(paths, site):
        raise UserError(NOTHING_READ)
    if draft_file:
        try:
            with draft_file.open("x", encoding="utf-8") as stream:
                stream.write(draft(found))
        except OSError as error:
            raise UserError(f"{draft_file} cannot be written: {error.strerror}.") from None
        say(f"Wrote {draft_file}. It changes nothing until you edit it.")


@app.command()
def explain(
    patient: Annotated[str, typer.Argument(help="'ELM|700101', or the number alone. A retired one will do.")],
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE...]", help="As for `score`. With none, the input topic.")
    ] = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="Use only what was known at this time.")] = None,
    notes: Annotated[bool, typer.Option(help="Read the patient's notes with the note model.")] = True,
    as_json: AsJson = False,
    complete_until: CompleteUntil = None,
    site_file: SiteFile = None,
    models: ModelsFolder = None,
    broker: Broker = None,
) -> None:
    """Show one patient's timeline, inputs, scores and open alerts, now or as known at an earlier time."""
    from streams.offline.explain.audit import record_look_up
    from streams.offline.explain.explanation import explanation_of
    from streams.offline.explain.history import history_of, topic_messages
    from streams.offline.explain.report import report
    from streams.runtime.bundles import open_for_scoring
    from streams.runtime.logs import start_logging

    site = open_site(site_file, models, broker, complete_until)
    moment, bundle = parse_moment(at, "--at", site), open_for_scoring(site.models.bundle)
    site = site.with_signals(bundle.needs.signals)
    start_logging("explain", "info")
    history = history_of(patient, _files(paths, site) if paths else lambda: topic_messages(site), site, moment)
    found = None
    try:
        found = explanation_of(history, site, bundle, moment or (None if paths else datetime.now(UTC)), notes)
    finally:
        record_look_up(found.patient if found else patient, found is not None)
    _print([_json(found)] if as_json else report(found, site))


def _files(paths: list[Path], site: "Site") -> "Feed":
    """Files may be read twice, and warn once. A pipe can be read only once, so its messages are held."""
    from streams.feeds.files import received_in_order

    if not all(path.is_file() or path.is_dir() for path in paths):
        held = list(received_in_order(paths, site, say))
        return lambda: held
    warnings = iter([say])
    return lambda: received_in_order(paths, site, next(warnings, lambda _: None))


def _json(record: object) -> str:
    """Return JSON in ASCII, so that no control character of any kind reaches a terminal."""
    import msgspec

    return json.dumps(msgspec.to_builtins(record))


def _print(lines: Iterable[str]) -> None:
    write_lines(line.encode() for line in lines)
