"""Replays a history, and adds to its rows the features of its signals."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from models.bundle import Bundle
from models.dataset.examples import Examples
from models.features.needs import signal_of
from models.progress import Progress, unwatched
from schemas.settings.site import Site
from streams.feeds.files import Warn
from streams.offline.training.history import replay_history
from streams.offline.training.notes import Labels
from streams.offline.training.signal_log import SignalLog


def examples_to_learn_from(
    paths: Iterable[Path],
    site: Site,
    seed: int,
    progress: Progress = unwatched,
    warn: Warn = lambda _: None,
    note_labels: Labels | None = None,
    sample: int = 0,
) -> Examples:
    """Read every signal, and choose among them."""
    from models.training.signal_choice import with_chosen_signals

    with TemporaryDirectory(prefix="fallwatch-") as folder:
        examples = replay_history(
            paths, site.with_signals(every=True), progress, warn, note_labels, Path(folder), sample
        )
        return with_chosen_signals(examples, [SignalLog(Path(folder))], site, seed, progress)


def examples_for(
    bundle: Bundle,
    paths: Iterable[Path],
    site: Site,
    progress: Progress = unwatched,
    warn: Warn = lambda _: None,
    sample: int = 0,
) -> Examples:
    """Read the signals that a bundle asks for, as the live stream does."""
    from models.training.signal_choice import with_signals

    signals = bundle.needs.signals
    features = [name for name in bundle.boosted.fit.features if signal_of(name)] if bundle.boosted else []
    with TemporaryDirectory(prefix="fallwatch-") as folder:
        examples = replay_history(paths, site.with_signals(signals), progress, warn, None, Path(folder), sample)
        return with_signals(examples, [SignalLog(Path(folder))], signals, features, progress)
