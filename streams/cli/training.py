"""The commands that train models on a history, and judge them on another."""

from pathlib import Path
from typing import Annotated

import typer

from streams.cli.options import Paths, SiteFile, open_site, say

app = typer.Typer()


@app.command()
def train(
    paths: Paths,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the bundle.")],
    seed: int = 1,
    site_file: SiteFile = None,
) -> None:
    """Fit every model that the history supports."""
    from streams import training

    training.train(paths, out, open_site(site_file), seed=seed, warn=say)
    say(f"Wrote the bundle to {out}.")
