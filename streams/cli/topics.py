"""Commands that write to and read from the topics."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from itertools import chain
from typing import Annotated

import typer

from schemas.errors import UserError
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

app = typer.Typer()


class Topic(StrEnum):
    risk = "risk"
    alerts = "alerts"
    falls = "falls"
    fhir = "fhir"
    dead_letters = "dead-letters"
    input = "in"


@app.command()
def publish(
    paths: Paths,
    site_file: SiteFile = None,
    models: ModelsFolder = None,
    broker: Broker = None,
    complete_until: CompleteUntil = None,
) -> None:
    """Send the messages in files, or the rows of tables, to the input topic."""
    from models.bundle import load_needs
    from schemas.limits import MESSAGE_BYTES
    from streams.feeds.files import sources_in
    from streams.kafka import client
    from streams.kafka.sizes import read_limits

    site = open_site(site_file, models, broker, complete_until)
    if site.tables:  # of the results that no code table reads, only those that a model needs are sent
        site = site.with_signals(load_needs(site.models.bundle).signals)
    sources, too_large = sources_in(paths, site, say), []
    limit = min(MESSAGE_BYTES, read_limits(site, client.ensure_topics(site, ["in"]))["in"].record_bytes)

    def messages() -> Iterator[tuple[bytes, str]]:
        for raw, source in chain.from_iterable(sources):
            if len(raw) > limit:
                too_large.append(source)
            else:
                yield raw, source

    say(f"Messages published: {client.publish(site, messages()):,}.")
    if too_large:
        most = f"{limit // 2**20} MiB" if limit == MESSAGE_BYTES else "the input topic's max.message.bytes allows"
        raise UserError(f"Not published, being larger than {most}: {', '.join(too_large)}.")


@app.command()
def tail(
    topic: Topic,
    from_start: Annotated[bool, typer.Option("--from-start", help="Begin with the oldest record.")] = False,
    idle: Annotated[float | None, typer.Option(metavar="SECONDS", min=0, help="Stop once nothing comes.")] = None,
    site_file: SiteFile = None,
    broker: Broker = None,
) -> None:
    """Print a topic as JSON Lines. What it prints of `in` and `dead-letters` can be piped to `score` or `train`."""
    from streams.kafka.client import read_batches

    site = open_site(site_file, broker=broker)
    with suppress(KeyboardInterrupt):
        for records in read_batches(site, topic.value, from_start=from_start, idle_seconds=idle):
            values = (record.value for record in records if record.value is not None)
            write_lines(map(_wrapped, values) if topic is Topic.input else values)


def _wrapped(raw: bytes) -> bytes:
    from schemas.records.outputs import to_json

    return to_json({"type": "message", "original": raw})


@app.command("dead-letters")
def dead_letters(
    reason: Annotated[str | None, typer.Option(help="Only those with this code, or these words in the reason.")] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="Only those from this time on.")] = None,
    resubmit: Annotated[bool, typer.Option("--resubmit", help="Send them to the input topic again.")] = False,
    site_file: SiteFile = None,
    broker: Broker = None,
) -> None:
    """List the dead letters by reason, or resubmit them after a fix. Resubmitting twice does no harm."""
    from streams.admin.dead_letters import is_resubmittable, stored_letters
    from streams.kafka import client

    site = open_site(site_file, broker=broker)
    letters = stored_letters(site, reason or "", parse_moment(since, "--since", site))
    if resubmit:
        chosen = (letter for letter, _ in letters if is_resubmittable(letter) or (reason == letter.code != "too_large"))
        sent = client.publish(site, ((letter.original, "resubmitted#") for letter in chosen))
        say(f"Messages resubmitted: {sent:,}. Any that still cannot be read will be dead letters again.")
        return
    counts = Counter((letter.code, letter.reason, fixed) for letter, fixed in letters)
    for (code, cause, fixed), count in counts.most_common():
        print(f"{count:>7,}  {code}  {cause}" + ("  (readable with this site file)" if fixed else ""))
    say(f"Dead letters: {counts.total():,}.")
