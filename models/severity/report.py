"""The severity index's part of the report."""

from itertools import cycle
from typing import Any

import numpy as np

from models.band.factors import factors_of
from models.band.rules import band_of
from models.dataset.examples import FallExample
from models.document.colours import SCALE_COLOURS
from models.document.sections import (
    HIDDEN,
    Block,
    Line,
    Plot,
    Section,
    Table,
    diagonal,
    interval,
    number,
    percent,
    roc_plot,
)
from models.features.labels import capitalised, label_of
from models.severity.baselines import BASELINES
from models.severity.comparison import FOLDS, Accuracy, compare, held_out_risks
from models.severity.ensemble import Falls
from models.severity.fitting import is_enough, usable
from models.severity.harms import HarmfulDiagnosis, most_harmful
from models.severity.index import SeverityIndex
from models.stats.arrays import Floats, Mask
from models.stats.calibration import calibration_by_tenths
from models.stats.cells import SMALLEST_CELL, in_words, rate, shown
from models.stats.discrimination import GRID, blunted, roc_curve
from schemas.settings.site import Site

TITLE = "Harm from a fall"
NAMES = {"index": "Severity index", **BASELINES, "truth": "The simulator's truth"}


def severity_section(
    index: SeverityIndex, falls: list[FallExample], site: Site, seed: int, held_out: dict[str, Floats] | None = None
) -> Section:
    """`held_out` is from `fit_severity`, where the index was fitted on these falls. Without it they are new to it."""
    falls = usable(falls)
    table = Falls.of(falls, with_race=site.models.severity_uses_race, unread=index.unread)
    harmful = table.harmful
    if not _can_be_shown(harmful):
        return Section(TITLE, ["Too few falls have their harm recorded to judge the severity index."])
    if held_out:
        scores = dict(held_out)
    else:
        scores = held_out_risks(table, seed) if is_enough(falls) else {}
        scores["index"] = np.array([score.index for fall in falls if (score := index.score(fall.inputs))])
    scores |= _recorded(falls, site)
    overall = compare(scores, harmful, table.patients, seed)
    high = np.array([band_of(factors_of(fall.inputs, site), fall.inputs, site)[0] == "high" for fall in falls])
    among_high = {}
    if _can_be_shown(harmful[high]):
        among_high = compare({name: x[high] for name, x in scores.items()}, harmful[high], table.patients[high], seed)
    worst, area = most_harmful(falls), overall["index"].auc
    alert, alert_words = _alert(index, scores["index"], harmful)
    held = f"{FOLDS}-fold cross-validation that keeps patients whole and repeats the selection"
    blocks: list[Block] = [
        f"The severity index is the chance of moderate harm or worse if the patient falls. Of {len(falls):,} falls "
        f"with known harm, {harmful.sum():,} were harmful. "
        + (f"Scores are from {held}." if held_out else f"The index is judged as it stands, the rest by {held}."),
        f"The outputs and flags chosen are: {'; '.join(index.selected).replace('_', ' ') or 'none'}. {alert_words}",
        _accuracy_table("All falls", overall, site),
        _accuracy_table(
            f"The {in_words(int(high.sum()))} falls of patients whom the rules called high", among_high, site
        ),
        *_plots(scores, harmful, site),
        _harms_table(worst, float(harmful.mean())),
    ]
    metrics = {
        "falls": len(falls),
        "harmful": shown(int(harmful.sum())),
        "auc": area,
        "selected": index.selected,
        "all_falls": overall,
        "high_risk": among_high,
        "alert": alert,
        "most_harmful_diagnoses": worst,
    }
    verdict = "" if area.low > 0.5 else " That is no better than chance."
    return Section(TITLE, blocks, {"severity": metrics}, f"AUC for harm from a fall: {interval(area)}.{verdict}")


def _can_be_shown(harmful: Mask) -> bool:
    return bool(min(harmful.sum(), (~harmful).sum()) >= SMALLEST_CELL)


def _recorded(falls: list[FallExample], site: Site) -> dict[str, Floats]:
    """Return the site's fall-risk scales, with the median where one was not filled in, and a simulator's truth."""
    given = {scale: [fall.inputs.value(scale) for fall in falls] for scale in site.scales}
    given["truth"] = [fall.true_probability for fall in falls]
    values = {name: np.array(each, float) for name, each in given.items()}
    return {name: np.nan_to_num(x, nan=np.nanmedian(x)) for name, x in values.items() if np.isfinite(x).mean() > 0.2}


def _alert(index: SeverityIndex, risks: Floats, harmful: Mask) -> tuple[dict[str, Any] | None, str]:
    if index.high_from is None:
        return None, "It did no better than chance in training, so it is never high and raises no alert."
    flags = risks >= index.high_from
    caught, flagged = int((flags & harmful).sum()), int(flags.sum())
    share, sensitivity, ppv = rate(flagged, len(flags)), rate(caught, int(harmful.sum())), rate(caught, flagged)
    if None in (share, sensitivity, ppv):  # any two would give the third away
        sensitivity = ppv = None
    return {"high_from": index.high_from, "share_flagged": share, "sensitivity": sensitivity, "ppv": ppv}, (
        f"It is high from {index.high_from:.1%}, which flags {percent(share)} of falls and {percent(sensitivity)} of "
        f"the harmful ones, with a PPV of {percent(ppv)}."
    )


def _name(score: str, site: Site) -> str:
    return NAMES.get(score) or capitalised(label_of(score, site))


def _accuracy_table(title: str, results: dict[str, Accuracy], site: Site) -> Block:
    rows = [
        (
            _name(name, site),
            interval(each.auc),
            "{:.3f} to {:.3f}".format(*each.bootstrap),
            HIDDEN if name == "index" else interval(each.index_gain, "+.3f"),
        )
        for name, each in results.items()
    ]
    headings = "Score", "AUC (DeLong)", "Bootstrap interval", "The index's lead (DeLong)"
    return Table(title, headings, rows) if rows else "Too few high-risk patients were harmed to judge them apart."


def _plots(scores: dict[str, Floats], harmful: Mask, site: Site) -> list[Block]:
    colours = dict(zip((name for name in site.scales if name in scores), cycle(SCALE_COLOURS)))
    roc = [
        Line(
            _name(name, site),
            GRID.tolist(),
            roc_curve(blunted(values, harmful), harmful).tolist(),
            colour=colours.get(name),
        )
        for name, values in scores.items()
        if name not in BASELINES
    ]
    curve = calibration_by_tenths(scores["index"], harmful)
    seen = [Line(NAMES["index"], curve.predicted, curve.observed, "points"), diagonal("Perfect", max(curve.predicted))]
    return [
        roc_plot("ROC curves for harm", [*roc, diagonal("Chance")]),
        Plot("Calibration of the index", "Predicted chance of harm", "Observed", seen, "xy"),
    ]


def _harms_table(worst: list[HarmfulDiagnosis], overall: float) -> Block:
    rows = [
        (d.category, number(d.falls), percent(d.harmed), number(d.mean_harm_score, 2), f"{d.false_discovery_rate:.2g}")
        for d in worst
    ]
    headings = "Category", "Falls", "Harmful", "Mean AHRQ score", "False discovery rate"
    title = f"Diagnoses with the most harm, against {overall:.1%} of all falls"
    return Table(title, headings, rows) if rows else "No diagnosis with enough falls to show stands out for harm."
