"""The command that writes a simulated hospital's history."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from schemas.errors import writing
from streams.cli.options import say
from streams.cli.progress import watched

app = typer.Typer()


class Format(StrEnum):
    mixed = "mixed"
    hl7 = "hl7"
    fhir = "fhir"


@app.command()
def simulate(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write messages/ and truth.jsonl.")],
    admissions: Annotated[int, typer.Option(min=1)] = 20_000,
    seed: int = 1,
    wire: Annotated[
        Format, typer.Option("--format", help="mixed: two hospitals on HL7 and one on FHIR.")
    ] = Format.mixed,
    noise: Annotated[bool, typer.Option("--noise", help="Make falls and harm depend on nothing.")] = False,
    reported_share: Annotated[float, typer.Option(min=0, max=1, help="The share of falls that get a report.")] = 0.75,
) -> None:
    """Write a simulated hospital's history as raw HL7 v2 and FHIR, with the truth beside it."""
    from models.simulation import write_history

    with watched() as progress, writing(out):
        summary = write_history(
            out,
            admissions,
            seed,
            format=wire.value,
            noise=noise,
            reported_share=reported_share,
            progress=lambda done: progress("Simulating", done, admissions),
        )
    say(
        f"Wrote {summary.messages:,} simulated messages to {out}: {summary.admissions:,} admissions, "
        f"{summary.falls:,} falls, {summary.reported_falls:,} of them reported."
    )
