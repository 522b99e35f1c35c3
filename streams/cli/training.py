"""The commands that train models on a history, and judge them on another."""

from pathlib import Path
from typing import Annotated

import typer

from streams.cli.options import ModelsFolder, Paths, SiteFile, open_site, say
from streams.cli.progress import watched

app = typer.Typer()
Sample = Annotated[
    int | None,
    typer.Option(
        "--replay", min=0, metavar="N", help="Patients to replay to count pages; 0 for none, by default up to 2,000."
    ),
]


@app.command()
def train(
    paths: Paths,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the bundle and report.html.")],
    site_file: SiteFile = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The same seed gives the same bundle.")] = 1,
    trials: Annotated[int, typer.Option(min=1, help="How many settings of XGBoost to try in each fold.")] = 6,
    paper_parameters: Annotated[
        bool, typer.Option("--paper-parameters", help="Use the XGBoost paper's settings, with no search. Slow.")
    ] = False,
    notes: Annotated[bool, typer.Option("--notes", help="Also train the note model on the history's notes.")] = False,
    note_labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Each note's `id` and `fall`, as a table or JSON Lines.")
    ] = None,
    note_encoder: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Where the note paper's method starts; Bio_ClinicalBERT by default."),
    ] = None,
    sample: Sample = None,
) -> None:
    """Fit every model that the history supports, and write the bundle and report.html."""
    from streams.offline import training
    from streams.offline.training.notes import NoteTraining, read_labels

    site, note_training = open_site(site_file), None
    if notes or note_labels or note_encoder:
        note_training = NoteTraining(read_labels(note_labels, site) if note_labels else {}, note_encoder)
    with watched() as progress:
        training.train(
            paths,
            out,
            site,
            seed=seed,
            progress=progress,
            warn=say,
            trials=trials,
            paper_parameters=paper_parameters,
            notes=note_training,
            sample=sample,
        )
    say(f"Wrote the bundle to {out}. Read {out / 'report.html'}.")


@app.command()
def evaluate(
    paths: Paths,
    models: ModelsFolder = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to write report.html; evaluation/ by default, in the bundle if any."),
    ] = None,
    site_file: SiteFile = None,
    sample: Sample = None,
) -> None:
    """Judge a bundle on history that it was not trained on, or with no bundle audit the rules."""
    from streams.offline import training

    site = open_site(site_file, models)
    out = out or (site.models.bundle or Path()) / "evaluation"
    with watched() as progress:
        training.evaluate(paths, site.models.bundle, out, site, progress=progress, warn=say, sample=sample)
    say(f"Read {out / 'report.html'}.")


@app.command()
def export(
    paths: Paths,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write config.yml and the Parquet files.")],
    models: ModelsFolder = None,
    site_file: SiteFile = None,
) -> None:
    """Write a history's scores and falls in seismometer's layout."""
    from streams.offline.training.export import export_history

    site = open_site(site_file, models)
    with watched() as progress:
        export_history(paths, out, site, progress, say)
    say(f"Wrote {out}. It has a row for each patient and night, so keep it as you keep patient data.")
