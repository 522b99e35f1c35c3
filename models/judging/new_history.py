"""Scores a history with a bundle that was trained on another."""

import numpy as np

from models.boosted.fitting import boosted_risks
from models.bundle import Bundle
from models.cox.development import external_folds
from models.cox.fitting import cox_risks
from models.cox.validation import validate
from models.dataset.landmarks import Landmarks, features_of_scale, without_scale
from models.dataset.rows import Rows
from models.judging.options import has_enough_falls
from models.judging.results import RiskModels
from models.stats.arrays import Floats
from schemas.settings.site import Site


def judge(bundle: Bundle, rows: Rows, at: Landmarks, site: Site) -> RiskModels:
    """Add to `at.scores` the risks that the live engine gave, and those that it would give with each scale blank."""
    found = RiskModels(bundle.cox, bundle.boosted)
    at.scores |= risks_of(bundle, at.rows)
    for scale in at.scales:
        # Under other names, the scale's columns are missing to the models.
        hidden = features_of_scale(scale, site)
        blank = Rows(
            at.rows.table, at.rows.features, [f"-{name}" if name in hidden else name for name in at.rows.names]
        )
        at.scores |= {without_scale(model, scale): risks for model, risks in risks_of(bundle, blank).items()}
    if bundle.cox and has_enough_falls(at):
        folds = {name: (fold, bundle.cox.fit) for name, fold in external_folds(rows).items()}
        found.validations[bundle.cox.fit.form] = validate(rows, folds)
    return found


def risks_of(bundle: Bundle, rows: Rows) -> dict[str, Floats]:
    risks = {}
    if bundle.cox:
        risks["cox"] = cox_risks(bundle.cox.fit, rows, np.ones(len(rows), bool))
    if bundle.boosted:
        risks["boosted"] = boosted_risks(bundle.boosted, rows)
    return risks
