"""The arguments and options that commands share."""

import sys
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from schemas.errors import UserError

if TYPE_CHECKING:
    from schemas.settings.site import Site

Paths = Annotated[
    list[Path],
    typer.Argument(metavar="FILE...", help="Files, folders of messages or tables, .gz files, or - for standard input."),
]
SiteFile = Annotated[
    Path | None, typer.Option("--site", envvar="FALLWATCH_SITE", metavar="FILE", help="The site file.")
]
ModelsFolder = Annotated[Path | None, typer.Option("--models", metavar="DIR", help="A bundle from `fallwatch train`.")]
Broker = Annotated[str | None, typer.Option("--broker", metavar="HOST:PORT", help="Kafka; 127.0.0.1:9092 by default.")]
CompleteUntil = Annotated[
    str | None,
    typer.Option(
        "--complete-until", metavar="TIME", help="The newest incident export has every report up to this time."
    ),
]


def say(message: str) -> None:
    print(f"{message}\n", end="", file=sys.stderr, flush=True)  # in one write, since two threads may speak


def write_lines(lines: Iterable[bytes]) -> None:
    sys.stdout.buffer.write(b"\n".join([*lines, b""]))
    sys.stdout.buffer.flush()


def open_site(
    file: Path | None, models: Path | None = None, broker: str | None = None, complete_until: str | None = None
) -> "Site":
    from schemas.settings.site import load_site

    site = load_site(file)
    if file and site.models.bundle:
        site.models.bundle = file.parent / site.models.bundle
    site.models.bundle = models or site.models.bundle
    site.kafka.broker = broker or site.kafka.broker
    if complete_until:
        if site.incidents is None:
            raise UserError("--complete-until is about an incident export, and the site file has no [incidents] table.")
        site.incidents.complete_until = parse_moment(complete_until, "--complete-until", site)
    return site


def parse_moment(text: str | None, option: str, site: "Site") -> datetime | None:
    """A time with no offset is in the site's zone."""
    from schemas.read.hl7.timestamps import parse_time

    if text is None:
        return None
    if moment := parse_time(text, site.zone):
        return moment
    raise UserError(f"{option} is not a time: write it like 2026-03-02T14:00:00Z.")
