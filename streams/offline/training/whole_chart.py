"""Replays a history, and adds to its rows the features of its signals."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np

from models.bundle import Bundle
from models.dataset.examples import Examples
from models.features.needs import signal_of
from models.patient.windows import Series
from models.progress import Progress, unwatched
from schemas.settings.site import Site
from streams.feeds.files import Warn
from streams.offline.training.history import replay_history
from streams.offline.training.notes import Labels
from streams.offline.training.rehearsal import Person
from streams.offline.training.signal_log import SignalLog, facts_of, logs_in


def examples_to_learn_from(
    paths: Iterable[Path],
    site: Site,
    seed: int,
    progress: Progress = unwatched,
    warn: Warn = lambda _: None,
    note_labels: Labels | None = None,
    sample: int | None = 0,
) -> Examples:
    """Read every signal, and choose among them."""
    from models.training.signal_choice import with_chosen_signals

    with TemporaryDirectory(prefix="fallwatch-") as folder:
        examples = replay_history(
            paths, site.with_signals(every=True), progress, warn, note_labels, Path(folder), sample
        )
        examples = with_chosen_signals(examples, logs_in(Path(folder)), site, seed, progress)
        return _with_sample_signals(examples, Path(folder))


def examples_for(
    bundle: Bundle,
    paths: Iterable[Path],
    site: Site,
    progress: Progress = unwatched,
    warn: Warn = lambda _: None,
    sample: int | None = 0,
) -> Examples:
    """Read the signals that a bundle asks for, as the live stream does."""
    from models.training.signal_choice import with_signals

    signals = bundle.needs.signals
    features = [name for name in bundle.boosted.fit.features if signal_of(name)] if bundle.boosted else []
    with TemporaryDirectory(prefix="fallwatch-") as folder:
        examples = replay_history(paths, site.with_signals(signals), progress, warn, None, Path(folder), sample)
        examples = with_signals(examples, logs_in(Path(folder)), signals, features, progress)
        return _with_sample_signals(examples, Path(folder))


def _with_sample_signals(examples: Examples, folder: Path) -> Examples:
    """Give the patients who are to be replayed whole the values that came from tables, and so are not yet facts."""
    series, sampled = Series(signal.name for signal in examples.signals), np.array(list(examples.sample), np.int64)
    for batch in SignalLog(folder, "patient").values(series) if examples.sample and examples.signals else ():
        values = batch.take(np.isin(batch.owner, sampled))
        for owner in np.unique(values.owner).tolist():
            person = msgspec.msgpack.decode(examples.sample[owner], type=Person)
            person.facts += facts_of(values.take(values.owner == owner), series, person.key)
            examples.sample[owner] = msgspec.msgpack.encode(person)
    return examples
