"""Raw messages or tables in, training examples out."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from functools import partial
from heapq import nlargest
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import numpy as np
from joblib import Parallel, delayed

from models.dataset.coverage import unreported
from models.dataset.examples import Examples
from models.dataset.rows import Rows
from models.progress import Progress, unwatched
from models.training.tabulating import Tabulator
from schemas.errors import NOTHING_READ, UserError
from schemas.meaning.meanings import Meanings
from schemas.read.warehouse.sharding import cut_into_shards
from schemas.read.warehouse.staging import Warehouse, stage
from schemas.records.events import UNDATED
from schemas.settings.site import Site
from streams.feeds.clock import OUTLIER
from streams.feeds.files import Warn, fall_lists_in, split_inputs
from streams.feeds.tally import Tally
from streams.offline.training.common_facts import CommonFacts
from streams.offline.training.notes import Labels, StayNotes, notes_by_stay, sample_notes
from streams.offline.training.rehearsal import MOST_REPLAYED, Draw, as_many_as_needed, share_of_draw
from streams.offline.training.reviewed_falls import (
    FallLines,
    decisions_in_lines,
    read_fall_lists,
    reviewed_in_words,
    settle_outcomes,
)
from streams.offline.training.shards import Survey, counts_of, read_files, read_shard, write_shards
from streams.offline.training.signal_log import SignalWriter
from streams.offline.training.table_signals import save_table_signals
from streams.offline.training.walk import Walk
from streams.offline.training.warehouse import survey_tables, with_rows

STRAY_SHARE = 0.001


def replay_history(
    paths: Iterable[Path],
    site: Site,
    progress: Progress = unwatched,
    warn: Warn = lambda _: None,
    note_labels: Labels | None = None,
    signals: Path | None = None,
    sample: int | None = 0,
) -> Examples:
    """The result does not depend on the number of cores. The scratch folder is private, and is removed.

    Notes' text is kept only if `note_labels` is given, though it may be empty. The signals that the site reads are
    left in the folder `signals`. The facts of `sample` patients are kept whole, or with None of as many as pages need.
    """
    parts: list[Examples] = []
    most = MOST_REPLAYED if sample is None else sample
    lines = read_fall_lists(fall_lists := fall_lists_in(paths := list(paths)))
    try:
        with TemporaryDirectory(prefix="fallwatch-") as folder:
            catalogue, files = split_inputs([path for path in paths if path not in fall_lists], site, warn)
            chunks, homes, survey = read_files(files, site, Path(folder), progress, warn, texts=note_labels is not None)
            warehouse = None
            if catalogue.tables:
                warehouse = stage(
                    catalogue, site, Path(folder), warn, lambda step: progress(step, 0, None), judged=True
                )
                cut_into_shards(warehouse, homes, partial(progress, "Sorting rows by patient"))
                survey_tables(warehouse, survey)
            elif not survey.counts["recognised"]:
                raise UserError(NOTHING_READ)
            shards = write_shards(chunks, homes, Path(folder), progress, warehouse)
            ends_at = _end_of(survey)
            drawn = share_of_draw(most, len(shards))
            jobs = (
                delayed(_replay_shard)(shard, n, warehouse, site, ends_at, note_labels, signals, drawn, lines)
                for n, shard in enumerate(shards)
            )
            for part in Parallel(n_jobs=-1, return_as="generator", batch_size=1)(jobs):
                parts.append(part)
                progress("Replaying patients", len(parts), len(shards))
    except OSError as error:
        raise UserError(
            f"Scratch files cannot be written in {gettempdir()}: {error.strerror}. "
            "Set TMPDIR to a folder with room for half the size of the history."
        ) from None
    counts = sum((part.counts for part in parts), Counter(survey.counts))
    falls, simulated = [fall for part in parts for fall in part.falls], any(part.simulated for part in parts)
    notes = [note for part in parts for note in part.notes]
    if note_labels and (unused := len(note_labels) - sum(note["label"] is not None for note in notes)) > 0:
        warn(f"Labels whose id matches no note of an inpatient stay: {unused:,} of {len(note_labels):,}.")
    people = dict(nlargest(most, (person for part in parts for person in part.sample.items())))
    for line in reviewed_in_words(counts, lines):
        warn(line)
    rows = Rows.joined([parts.pop(0).rows for _ in shards])
    rows = rows.take(np.argsort(rows["patient"], kind="stable"))  # so that no model depends on how it was sharded
    falls.sort(key=lambda fall: fall.patient)
    if (left_out := unreported(rows)).any():
        counts["days_unreported"] = round((rows["stop"] - rows["start"])[left_out].sum(dtype=float) / 24)
        rows = rows.take(~left_out)
    if sample is None:
        people = as_many_as_needed(people, rows)
    return Examples(rows, falls, counts, simulated, ends_at, notes, sample=people)


def _end_of(survey: Survey) -> datetime:
    """Return the time up to which falls are known. A few messages dated long after the rest do not extend it."""
    days, strays = sorted(survey.days, reverse=True), 0
    last = days[0] if days else None
    for later, earlier in pairwise(days):
        if (strays := strays + survey.days[later]) > STRAY_SHARE * survey.days.total():
            break
        if later - earlier > OUTLIER.days:
            last = earlier
    end = survey.latest[last] if last else UNDATED
    return min(end, survey.reports_until or end)


def _replay_shard(
    shard: Path,
    number: int,
    warehouse: Warehouse | None,
    site: Site,
    ends_at: datetime,
    note_labels: Labels | None,
    signals: Path | None,
    drawn: int,
    lines: FallLines,
) -> Examples:
    draw = Draw(drawn)
    tabulator, writer, counts = Tabulator(site, ends_at), SignalWriter(), Counter[str]()
    homes: dict[str, str] = {}
    notes: list[StayNotes] = []
    meanings, common = Meanings(site), CommonFacts(shard.parent)
    tally, people = Tally(), read_shard(shard)
    if warehouse:
        people = with_rows(people, warehouse, number, site, tally, texts=note_labels is not None)
    for key, dossier in people:
        if lines:
            dossier.facts += list(decisions_in_lines(lines, dossier.facts, counts))
        person = draw.packed(key, dossier.facts)
        walk = Walk(dossier.facts, site, ends_at, meanings, common)
        if person and walk.snapshots:  # a feed may be mostly of people who were never in a bed
            draw.keep(person)
        for record in walk.records():
            settle_outcomes(record, counts)
        tabulator.add(key, walk.records(), walk.snapshots, {truth.stay: truth for truth in dossier.truths})
        writer.add(key, walk.records(), walk.signals)
        homes |= dict.fromkeys(walk.keys if walk.snapshots else (), key)
        counts["patients_unnamed"] += walk.unnamed
        if note_labels is not None:
            notes += notes_by_stay(key, walk.records(), common.with_texts(dossier.facts), note_labels)
    sample = draw.people(common, meanings)
    common.close()
    shard.unlink()
    if signals:
        writer.save(signals / shard.name)
        if warehouse and meanings.codebook().signals:
            with warehouse.opened(number) as connection:
                save_table_signals(connection, homes, meanings, signals / shard.name)
    examples = tabulator.examples()
    examples.counts.update(counts_of(tally) + counts)
    examples.notes = sample_notes(notes)
    examples.sample = sample
    return examples
