"""Compares the candidates on the hospital's held-out patients. It keeps its own unless another is clearly better."""

from dataclasses import replace

import numpy as np
import xgboost
from scipy.special import expit

from models.boosted.model import BoostedModel
from models.boosted.search import Sample, platt
from models.boosted.stored import BoostedFit
from models.bundle import Bundle
from models.dataset.examples import Examples
from models.dataset.landmarks import Landmarks
from models.document.sections import Line, Section, Table, interval, percent, roc_plot
from models.federated.hospital import Candidate
from models.federated.messages import FOLDS
from models.judging.needs import needs_of
from models.judging.results import RiskModels
from models.judging.thresholds import cutoffs_for
from models.judging.verdicts import validated
from models.report.cohort import cohort_section, summary_of
from models.stats.discrimination import GRID, auc, average_precision, blunted, roc_curve
from schemas.settings.site import Site

OWN = "separate"


def choose(
    candidates: dict[str, Candidate], examples: Examples, own: Bundle | None, site: Site
) -> tuple[Bundle, list[Section]]:
    """Return the bundle to use, and the report.

    `own` is the hospital's bundle, if it has one. Only its boosted model is ever replaced.
    """
    at = Landmarks(examples.rows, site)
    areas = {name: auc(each.held_out, at.fell, at.patients) for name, each in candidates.items()}
    gains = {name: (area - areas[OWN]).estimate for name, area in areas.items() if name != OWN}
    best = max((name for name, gain in gains.items() if gain.low > 0), key=lambda name: gains[name].value, default=OWN)
    precision = {name: average_precision(each.held_out, at.fell) for name, each in candidates.items()}
    rows = [
        (name.capitalize(), interval(area.estimate), interval(gains.get(name), "+.3f"), percent(precision[name], 2))
        for name, area in areas.items()
    ]
    roc = [
        Line(name.capitalize(), GRID.tolist(), roc_curve(blunted(c.held_out, at.fell), at.fell).tolist())
        for name, c in candidates.items()
    ]
    figures = "; ".join(f"{name} {area.value:.3f}" for name, area in areas.items())
    verdict = "keeps its own model: no other is clearly better" if best == OWN else f"takes the {best} model"
    section = Section(
        "Learning from other hospitals",
        [
            "The separate model learns from this hospital alone. A retrained one starts from another hospital's, and a "
            f"federated one is grown at each in turn. All are judged on this hospital's patients in {FOLDS}-fold "
            "cross-validation. Another replaces the separate model only if its gain's whole interval is above 0.",
            Table("A fall in the next 24 hours", ("Model", "AUC", "Gain over separate", "Average precision"), rows),
            roc_plot("ROC curves", roc),
        ],
        {
            "chosen": best,
            "auc": {name: area.value for name, area in areas.items()},
            "auc_intervals": {name: area.estimate for name, area in areas.items()},
            "auc_gain": gains,
            "average_precision": precision,
        },
        f"AUC on held-out patients: {figures}. This hospital {verdict}.",
    )
    bundle = own or Bundle()
    if best != OWN or not bundle.boosted:
        bundle = _with_model(bundle, best, candidates[best], examples, at, site)
    return bundle, [section, cohort_section(examples, at, site)]


def _with_model(own: Bundle, name: str, winner: Candidate, examples: Examples, at: Landmarks, site: Site) -> Bundle:
    """Put the winner in the bundle. It is calibrated, cut into bands and judged here, whoever grew the trees."""
    trees, budget = winner.trees, site.models.alerts_per_100_beds
    intercept, slope = platt(winner.held_out, Sample(at.rows.features, at.fell, np.ones(len(at.fell)), at.patients))
    at.scores["boosted"] = risks = expit(intercept + slope * winner.held_out)
    rounds = xgboost.Booster(model_file=bytearray(trees.model)).num_boosted_rounds()
    data = summary_of(examples)
    if own.cox or own.severity:  # they stay, so `fallwatch evaluate` must still know their training period
        data |= {"from": min(data["from"], own.data["from"]), "to": max(data["to"], own.data["to"])}
    data |= {"mapping": site.mapping_version, "alerts_per_100_beds": budget, "boosted": name}
    data["learnt_from"] = sorted(trees.learnt_from)
    for key in ("falls_flagged", "risks"):  # the board must not hold the new trees to the old ones' figures
        data[key] = {score: found for score, found in own.data.get(key, {}).items() if score != "boosted"}
    boosted = BoostedModel(trees.model, BoostedFit(trees.features, winner.settings, rounds, intercept, slope))
    return replace(
        own,
        boosted=boosted,
        needs=needs_of(RiskModels(cox=own.cox, boosted=boosted), examples, at.rows, site),
        simulated=own.simulated or trees.simulated,
        cutoffs=own.cutoffs | {"boosted": cutoffs_for(risks, at, budget)},
        validated="cox" if own.validated == "cox" else validated(at),
        data=own.data | data,
    )
