"""Carries on training the shipped adapters on a site's records."""

import random
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from models.notes import manifest
from models.notes.cascade import Cascade
from models.notes.hardware import Hardware
from models.notes.network import Network
from models.notes.site.records import Record
from models.notes.training import adapter, passages
from models.notes.training.passages import Passage

_EPOCHS = 2
_LEARNING_RATE = 2e-4
# Corpus passages mixed in for each of the site's, so that wording the site's sample lacks is not forgotten.
_REHEARSED = 0.5


def fine_tune(
    records: Sequence[Record],
    out: Path,
    *,
    encoder: str | None,
    hardware: Hardware,
    seed: int,
    progress: Callable[[str], None],
) -> int:
    """Writes the shipped model to `out` with its adapters retrained. Returns how many site passages it learned from."""
    shipped = manifest.read(manifest.SHIPPED)
    assert shipped.encoder is not None
    cascade = Cascade(manifest.SHIPPED, shipped.encoder, encoder, str(hardware.device), None)
    sure = shipped.thresholds["best_f1"]
    own = list(dict.fromkeys(passage for record in records for passage in _passages(record, cascade, sure)))
    corpus = passages.load("train") + passages.load_notes() + passages.load_notes("lookalikes")

    def draw_epoch(chance: random.Random) -> list[Passage]:
        return own + chance.sample(corpus, min(len(corpus), round(_REHEARSED * len(own))))

    shutil.copytree(manifest.SHIPPED, out, dirs_exist_ok=True)
    if own:
        network = Network(shipped.encoder, hardware, encoder)
        adapter.attach(network, start_from=manifest.SHIPPED)
        adapter.fit(network, draw_epoch, adapter.Schedule(_EPOCHS, _LEARNING_RATE, seed), progress)
        adapter.save(network, out)
    return len(own)


def _passages(record: Record, cascade: Cascade, sure: float) -> Iterator[Passage]:
    """A label says that a record holds a fall, not where: its highest-scoring sentence is taken to show it."""
    windows = cascade.windows([note.text for note in record.notes])
    scored = list(zip(windows, cascade.read([window.sentences for window in windows]), strict=True))
    if record.fall and scored:
        window, scores = max(scored, key=lambda pair: max(pair[1][at] for at in pair[0].candidates))
        best = max(window.candidates, key=scores.__getitem__)
        shows_fall = tuple(at == best or score >= sure for at, score in enumerate(scores))
        yield Passage("fall", "site", " ".join(window.sentences), window.sentences, shows_fall)
    elif not record.fall:
        for window, scores in scored:
            # A sure finding that only lacks a report may be an unreported fall, which is what the model is for.
            if record.notes[window.text].label is False or max(scores) < sure:
                yield Passage("none", "site", " ".join(window.sentences), window.sentences, (False,) * len(scores))
