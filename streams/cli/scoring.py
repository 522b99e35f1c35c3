"""Commands that score files, with no broker."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from schemas.errors import UserError
from streams.cli.options import CompleteUntil, ModelsFolder, Paths, SiteFile, open_site, parse_moment, say, write_lines

app = typer.Typer()
NOTES_AT_ONCE = 2000


@app.command()
def score(
    paths: Paths,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Run the clock on to this time.")] = None,
    complete_until: CompleteUntil = None,
    site_file: SiteFile = None,
    models: ModelsFolder = None,
) -> None:
    """Print the risks, falls, alerts and dead letters that the files give, as JSON Lines."""
    from models.bundle import NOT_VALIDATED, load_bundle
    from schemas.outputs import to_json
    from streams.files import Received, received_in_order
    from streams.replay import Replay
    from streams.tally import Tally

    site = open_site(site_file, models, complete_until=complete_until)
    end = parse_moment(until, "--until", site)
    replay, tally = Replay(site, load_bundle(site.models.bundle)), Tally()

    if site.models.sets_band and not replay.engine.bundle.validated:
        say(NOT_VALIDATED)

    def counted() -> Iterator[Received]:
        for message in received_in_order(paths, site, say):
            tally.add(message.parsed)
            yield message

    for outputs in replay.run(counted(), end):
        write_lines(map(to_json, outputs))
    for line in (*tally.lines(), *replay.loose_ends()):
        say(line)
    if end and end < replay.clock:
        say(f"--until is before the last message, so the clock stopped at {replay.clock:%Y-%m-%dT%H:%M:%SZ}.")
    if not tally.recognised:
        raise UserError("Nothing could be read: the input holds no HL7 v2, FHIR JSON or Fallwatch event.")


@app.command()
def notes(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="JSON Lines with `id` and `text`, or -.")],
    site_file: SiteFile = None,
    models: ModelsFolder = None,
) -> None:
    """Say of each note whether it describes a fall in this stay."""
    import orjson

    from schemas.documents import plain_text
    from schemas.parsed import Unreadable
    from streams.engine.intake import open_detector
    from streams.files import files_in, messages_in

    site = open_site(site_file, models)
    detector, refused = open_detector(site), 0

    def rows() -> Iterator[tuple[object, str]]:
        nonlocal refused
        for raw, source in (message for path in files_in([file], say) for message in messages_in(path, site, say)):
            try:
                found = orjson.loads(raw)
                yield from [
                    (row["id"], plain_text(row["text"])) for row in (found if isinstance(found, list) else [found])
                ]
            except (orjson.JSONDecodeError, KeyError, TypeError, AttributeError, Unreadable) as error:
                refused += 1
                cause = (
                    error if isinstance(error, Unreadable | ValueError) else "it needs an `id`, and a string as `text`"
                )
                say(f"{source} was not read: {cause}.")

    remaining = rows()
    while chunk := list(islice(remaining, NOTES_AT_ONCE)):
        results = []
        for (name, _), reading in zip(chunk, detector.read([text for _, text in chunk]), strict=True):
            likeliest = max(reading.mentions, key=lambda mention: mention.probability, default=None)
            evidence = likeliest.evidence if likeliest else ""
            results.append(
                {"id": name, "fall": reading.fall, "probability": round(reading.probability, 4), "evidence": evidence}
            )
        write_lines(map(orjson.dumps, results))
    if refused:
        raise UserError(f"Lines that were not read: {refused:,}. Each line must be a JSON object with `id` and `text`.")
