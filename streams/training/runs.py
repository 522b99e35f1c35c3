"""From paths to a bundle."""

from collections.abc import Iterable
from pathlib import Path

from models.boosted.fitting import fit_boosted
from models.bundle import Bundle, save_bundle
from models.severity.fitting import fit_severity
from models.training.progress import Progress, unwatched
from models.training.rows import TooLittleData
from schemas.errors import UserError
from schemas.site import Site
from streams.files import Warn
from streams.training.history import replay_history


def train(
    paths: Iterable[Path],
    out: Path,
    site: Site,
    *,
    seed: int = 1,
    progress: Progress = unwatched,
    warn: Warn = lambda _: None,
    quick: bool = False,
) -> Bundle:
    """Fit every model that the history supports and write the bundle. `warn` is told why any other was left out.

    `quick` skips the search, the validation and the report. The smallest simulated history that reliably gives it both
    the boosted and the severity model is `write_history(folder, 2000, seed, reported_share=1, fall_rate=12)`, whose
    24-hour risks are about twelve times a hospital's.
    """
    examples = replay_history(paths, site, progress, warn)
    boosted = severity = None
    try:
        boosted = fit_boosted(examples.rows, seed)
    except TooLittleData as reason:
        warn(str(reason))
    try:
        severity = fit_severity(examples.falls, seed, quick=quick)
    except TooLittleData as reason:
        warn(str(reason))
    if not boosted and not severity:
        raise UserError("No model was trained: give a longer history, with its fall reports.")
    bundle = Bundle(boosted=boosted, severity=severity, simulated=examples.simulated)
    save_bundle(bundle, out, dict(examples.counts))
    return bundle
