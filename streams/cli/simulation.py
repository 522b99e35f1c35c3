"""The command that writes a simulated hospital's history."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from schemas.errors import UserError, writing
from streams.cli.options import say
from streams.cli.progress import watched

app = typer.Typer()


class Format(StrEnum):
    mixed = "mixed"
    hl7 = "hl7"
    fhir = "fhir"
    tables = "tables"
    meds = "meds"


@app.command()
def simulate(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the history, truth.jsonl and site.toml.")],
    admissions: Annotated[int, typer.Option(min=1)] = 20_000,
    seed: int = 1,
    wire: Annotated[
        Format, typer.Option("--format", help="mixed: two hospitals on HL7 and one on FHIR. tables: CSV.")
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
    """Write a simulated hospital's history as raw HL7 v2 and FHIR or as tables, with the truth beside it."""
    from models.simulation import write_history

    is_tables = wire in (Format.tables, Format.meds)
    if mishaps and is_tables:
        raise UserError("--mishaps is about messages: leave it out, or give --format hl7, fhir or mixed.")
    # The folder is read as one history, in which each patient would then be twice.
    own = wire.value if is_tables else "messages"
    if others := [name for name in ("messages", "tables", "meds") if name != own and (out / name).exists()]:
        raise UserError(f"{out / others[0]} holds a history in another form: move it, or give --out another folder.")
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
    written = f"{summary.messages:,} simulated {'rows' if is_tables else 'messages'}"
    visits = "" if tidy else f"{summary.emergency_only:,} emergency visits with no admission, "
    say(
        f"Wrote {written} to {out}: {summary.admissions:,} admissions, "
        f"{visits}{summary.falls:,} falls, {summary.reported_falls:,} of them reported."
    )
    if summary.site:
        say(f"Give --site {summary.site} to read {'them' if is_tables else 'their local codes'}.")
    elif is_tables or not tidy:
        say(f"{out / 'site.toml'} was left as it is. For the one that fits this history, move it and run this again.")
