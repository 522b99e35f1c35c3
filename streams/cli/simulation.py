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
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write messages/, truth.jsonl and site.toml.")],
    admissions: Annotated[int, typer.Option(min=1)] = 20_000,
    seed: int = 1,
    wire: Annotated[
        Format, typer.Option("--format", help="mixed: two hospitals on HL7 and one on FHIR.")
    ] = Format.mixed,
    noise: Annotated[bool, typer.Option("--noise", help="Make falls and harm depend on nothing.")] = False,
    reported_share: Annotated[float, typer.Option(min=0, max=1, help="The share of falls that get a report.")] = 0.75,
    tidy: Annotated[
        bool, typer.Option("--tidy", help="A small feed in standard codes, with a proportional hazard.")
    ] = False,
    mishaps: Annotated[
        bool, typer.Option("--mishaps", help="Make some messages late, repeated or corrected, and merge some patients.")
    ] = False,
    unmapped: Annotated[
        bool, typer.Option("--unmapped", help="Add results that no table maps, and make falls depend on some of them.")
    ] = False,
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
            realistic=not tidy,
            mishaps=mishaps,
            unmapped=unmapped,
            progress=lambda done: progress("Simulating", done, admissions),
        )
    visits = "" if tidy else f"{summary.emergency_only:,} emergency visits with no admission, "
    say(
        f"Wrote {summary.messages:,} simulated messages to {out}: {summary.admissions:,} admissions, "
        f"{visits}{summary.falls:,} falls, {summary.reported_falls:,} of them reported."
    )
    if summary.site:
        say(f"Give --site {summary.site} to read their local codes.")
    elif not tidy:
        say(f"{out / 'site.toml'} was left as it is. For the one that fits these messages, move it and run this again.")
