"""The fallwatch command. Each command imports what it needs when it runs, so that the others start quickly."""

import atexit
import gc
import sys

import typer

from models.notes.reading import ModelUnavailable
from schemas.errors import UserError
from streams.cli import (
    federation,
    feeds,
    notes,
    operations,
    points,
    returns,
    schema,
    scoring,
    services,
    simulation,
    topics,
    training,
)
from streams.cli.options import say

GC_THRESHOLDS = (50_000, 20, 20)
"""Facts are many, small and free of cycles, so the garbage collector runs seldom."""

app = typer.Typer(
    help="Inpatient fall risk, injury severity and undocumented falls, from HL7 v2 and FHIR.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (
    services,
    operations,
    topics,
    schema,
    scoring,
    notes,
    feeds,
    returns,
    simulation,
    training,
    points,
    federation,
):
    app.add_typer(commands.app)


def main() -> None:
    gc.set_threshold(*GC_THRESHOLDS)
    atexit.register(gc.freeze)  # or Python would search every object for cycles as it exits
    try:
        app(prog_name="fallwatch")
    except (UserError, ModelUnavailable) as error:
        say(str(error))
        sys.exit(1)
