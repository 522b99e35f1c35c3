"""Trains on the files at some paths, and writes the bundle and its report.

Each process that reads or replays imports this module, so the fitting and plotting libraries are imported on use.
"""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from models.bundle import Bundle, load_bundle, save_bundle
from models.dataset.examples import Examples
from models.dataset.landmarks import judged_rows
from models.dataset.rows import TooLittleData
from models.document.sections import Section
from models.judging.rehearsal import Rehearse
from models.progress import Progress, unwatched
from models.stats.cells import in_words
from schemas.errors import UserError, writing
from schemas.settings.site import Site
from streams.feeds.files import Warn
from streams.offline.training.notes import NoteTraining, train_notes
from streams.offline.training.rehearsal import rehearse
from streams.offline.training.whole_chart import examples_for, examples_to_learn_from

TRIALS = 6


def train(
    paths: Iterable[Path],
    out: Path,
    site: Site,
    *,
    seed: int = 1,
    progress: Progress = unwatched,
    warn: Warn = lambda _: None,
    quick: bool = False,
    trials: int = TRIALS,
    paper_parameters: bool = False,
    notes: NoteTraining | None = None,
    sample: int | None = None,
) -> Bundle:
    """Fit every model that the history supports, and write the bundle and its report. `warn` is told the findings.

    `sample` patients are replayed to count pages, or by default as many as are needed.

    `quick` fits only the boosted and severity models, with no search, validation or report. The smallest simulated
    history that reliably gives it both is `write_history(folder, 2000, seed, reported_share=1, fall_rate=12)`, whose
    24-hour risks are about twelve times a hospital's.
    """
    from models.boosted.search import PAPER, random_trials
    from models.document.page import metrics_of
    from models.report.card import write_card
    from models.report.method import training_method
    from models.report.signals import signals_section
    from models.training.runs import fit_and_judge, fit_quickly

    check_writable(out)
    labels = notes.labels if notes else None
    examples = examples_to_learn_from(paths, site, seed, progress, warn, labels, 0 if quick else sample)
    site = site.with_signals(examples.signals)
    if quick:
        bundle, sections, left_out = fit_quickly(examples, site, seed)
    else:
        search = [PAPER] if paper_parameters else random_trials(trials, seed)
        rehearser = _rehearser(examples, site, progress)
        bundle, sections, left_out = fit_and_judge(examples, site, search, seed, progress, rehearser)
    if examples.counts["signals_tried"] or examples.suspects:
        sections.append(signals_section(bundle, examples))
    with TemporaryDirectory(prefix="fallwatch-") as scratch:
        tuned = None
        if notes:
            try:
                sections.append(train_notes(examples.notes, Path(scratch), notes, site, seed, progress))
                tuned = Path(scratch)
            except TooLittleData as reason:
                left_out.append(str(reason))
        if not (bundle.boosted or bundle.cox or bundle.severity or tuned):
            raise UserError("\n".join([*left_out, _too_small(examples)]))
        with writing(out):
            save_bundle(bundle, out, tuned)
    if not quick:
        _report(out, "Fall models: training report", [*sections, training_method(left_out)], bundle.simulated)
    with writing(out):
        write_card(out, bundle, site, metrics_of(sections), None, simulated=bundle.simulated)
    for line in filter(None, (*left_out, *(section.finding for section in sections))):
        warn(line)
    return bundle


def evaluate(
    paths: Iterable[Path],
    folder: Path | None,
    out: Path,
    site: Site,
    *,
    progress: Progress = unwatched,
    warn: Warn = lambda _: None,
    sample: int | None = None,
) -> None:
    """Write the report on this history for the bundle in `folder`, which is not changed, or else for the rules."""
    from models.document.page import metrics_beside, metrics_of
    from models.report.card import write_card
    from models.training.runs import judge_bundle

    bundle = load_bundle(folder)
    if (out / "manifest.json").exists():
        raise UserError(f"That would replace the training report in {out}: give --out another folder.")
    check_writable(out)
    site = site.with_signals(bundle.needs.signals)
    examples = examples_for(bundle, paths, site, progress, warn, sample)
    check_has_midnights(examples)
    sections = judge_bundle(bundle, examples, site, progress, _rehearser(examples, site, progress))
    simulated = bundle.simulated or examples.simulated
    _report(out, "Fall models: evaluation report" if folder else "Fall risk: audit of the rules", sections, simulated)
    if folder:
        with writing(out):
            write_card(out, bundle, site, metrics_beside(folder), metrics_of(sections), simulated=simulated)
    for line in filter(None, (section.finding for section in sections)):
        warn(line)


def check_has_midnights(examples: Examples) -> None:
    if not judged_rows(examples.rows).any():
        raise UserError(
            "No patient of known age was in a bed at a midnight that a day of the history follows, so there is "
            f"nothing to judge. {_too_small(examples)}"
        )


def _rehearser(examples: Examples, site: Site, progress: Progress) -> Rehearse | None:
    return partial(rehearse, examples.sample, examples.ends_at, site, progress) if examples.sample else None


def _report(out: Path, title: str, sections: list[Section], simulated: bool) -> None:
    from models.document.page import write_report

    with writing(out):
        write_report(out, title, sections, simulated=simulated)


def _too_small(examples: Examples) -> str:
    counts = examples.counts
    found = (
        f"The history has {in_words(counts['stays'])} stays and {in_words(counts['falls_in_stays'])} reported falls in "
        "them, which is too little. "
    )
    if counts["stays_unseen"] > counts["stays"] / 2:
        return found + "Most stays became known only after they ended: keep each message's original MSH-7."
    if counts["falls_in_stays"] < counts["falls_reported"] / 2:
        return found + "Most fall reports match no stay: check their patient identifiers and times."
    return found + "Give a longer history, with its fall reports or incident export."


def check_writable(out: Path) -> None:
    """Check this before the long steps, without leaving an empty folder if they then fail."""
    with writing(out), TemporaryFile(dir=next(path for path in (out, *out.absolute().parents) if path.exists())):
        pass
