"""Scores a history, and exports the scores and the falls for seismometer."""

from collections.abc import Iterable
from pathlib import Path

from threadpoolctl import threadpool_limits

from models.bundle import load_bundle
from models.dataset.landmarks import Landmarks
from models.judging.new_history import risks_of
from models.progress import Progress, unwatched
from models.report.method import overlap_with_training
from models.report.seismometer import write_export
from schemas.errors import writing
from schemas.settings.site import Site
from streams.feeds.files import Warn
from streams.offline.training.runs import check_has_midnights, check_writable
from streams.offline.training.whole_chart import examples_for


def export_history(
    paths: Iterable[Path], out: Path, site: Site, progress: Progress = unwatched, warn: Warn = lambda _: None
) -> None:
    """The midnights and the scores are those that `evaluate` judges, for the site's bundle or for the rules alone."""
    bundle = load_bundle(site.models.bundle)
    check_writable(out)
    site = site.with_signals(bundle.needs.signals)
    examples = examples_for(bundle, paths, site, progress, warn)
    check_has_midnights(examples)
    at = Landmarks(examples.rows, site)
    with threadpool_limits(1):
        at.scores |= risks_of(bundle, at.rows)
    with writing(out):
        write_export(out, bundle, examples.rows, at, site, simulated=bundle.simulated or examples.simulated)
    for line in overlap_with_training(bundle, examples):
        warn(line)
    if not at.fell.any():
        warn("No fall follows any of these scores, so seismometer will have nothing to judge them by.")
