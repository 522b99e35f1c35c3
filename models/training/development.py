"""Fits every model that a history supports, and scores each patient with models that never saw them."""

from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

import numpy as np
from joblib import cpu_count

from models.boosted.fitting import TrainingSet, boosted_risks
from models.boosted.model import BoostedModel
from models.boosted.search import DEFAULT, Trial
from models.cox.development import develop_forms, external_folds, fit_without
from models.cox.fitting import cox_risks, fit_cox
from models.cox.forms import Form, forms_for
from models.cox.model import CoxModel
from models.cox.validation import validate
from models.dataset.examples import Examples
from models.dataset.landmarks import Landmarks, features_of_scale, judged_rows, without_scale
from models.dataset.rows import Rows, TooLittleData
from models.judging.results import FOLDS, RiskModels
from models.progress import Progress
from models.stats.arrays import Floats, Ints, Mask
from models.stats.cells import SMALLEST_CELL
from models.stats.splits import patient_folds
from schemas.settings.site import Site

MOST_THREADS = 4  # each holds a copy of its training rows

Variants = dict[str, tuple[str, ...]]
"""A model is cross-validated once for each name here, without the features that the name lists."""


def develop(
    examples: Examples, at: Landmarks, site: Site, trials: list[Trial], seed: int, progress: Progress
) -> RiskModels:
    """Add the held-out risks to `at.scores`. Each fit has one thread, so the number of cores changes no result."""
    rows = examples.rows
    found, folds = RiskModels(), patient_folds(rows["patient"], rows["ends_in_fall"], FOLDS, seed)
    pool = ThreadPoolExecutor(min(cpu_count(), MOST_THREADS))
    try:
        forms = forms_for(site, rows, examples.leaks)
        cox = pool.submit(_develop_cox, found, forms, _variants("cox", at, site), rows, folds, seed)
        try:
            data = TrainingSet(rows, seed)
            whole = pool.submit(_fit_boosted, data, trials, examples)
            variants = _variants("boosted", at, site)
            held_out = [
                pool.submit(_boosted_fold, data, trials, variants, examples.barred(k), rows, folds == k)
                for k in range(FOLDS)
            ]
        except TooLittleData as reason:
            found.left_out.append(str(reason))
            whole, held_out = None, []
        jobs: list[Future[Any]] = [cox, whole, *held_out] if whole else [cox]
        running = set(jobs)
        while running:
            progress("Fitting and cross-validating", len(jobs) - len(running), len(jobs))
            done, running = wait(running, return_when=FIRST_COMPLETED)
            for job in done:
                job.result()
        progress("Fitting and cross-validating", len(jobs), len(jobs))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    found.boosted = whole.result() if whole else None
    fold_of = folds[judged_rows(rows)]
    for by_fold in (cox.result(), [job.result() for job in held_out]):
        for name in by_fold[0] if by_fold else ():
            at.scores[name] = np.empty(len(fold_of))
            for k, risks in enumerate(by_fold):
                at.scores[name][fold_of == k] = risks[name]
    return found


def develop_quickly(examples: Examples, seed: int) -> RiskModels:
    """Fit only the boosted model, with its default settings, and nothing held out."""
    try:
        return RiskModels(boosted=_fit_boosted(TrainingSet(examples.rows, seed), [DEFAULT], examples))
    except TooLittleData as reason:
        return RiskModels(left_out=[str(reason)])


def _variants(model: str, at: Landmarks, site: Site) -> Variants:
    return {model: (), **{without_scale(model, scale): features_of_scale(scale, site) for scale in at.scales}}


def _fit_boosted(data: TrainingSet, trials: list[Trial], examples: Examples) -> BoostedModel:
    everyone, barred = np.ones(len(examples.rows), bool), examples.barred()
    return data.fit(data.search(trials, everyone, barred), everyone, barred)


def _boosted_fold(
    data: TrainingSet, trials: list[Trial], variants: Variants, barred: tuple[str, ...], rows: Rows, fold: Mask
) -> dict[str, Floats]:
    """The search and the calibration are repeated inside each fold."""
    choice, held_out = data.search(trials, ~fold, barred), rows.take(fold & judged_rows(rows))
    return {
        name: boosted_risks(data.fit(choice, ~fold, barred + without), held_out) for name, without in variants.items()
    }


def _cox_fold(form: Form, variants: Variants, rows: Rows, fold: Mask, seed: int) -> dict[str, Floats]:
    held_out = fold & judged_rows(rows)
    return {
        name: cox_risks(fit_cox(form, rows, ~fold, seed, without).fit, rows, held_out)
        for name, without in variants.items()
    }


def _develop_cox(
    found: RiskModels, forms: dict[str, Form], variants: Variants, rows: Rows, folds: Ints, seed: int
) -> list[dict[str, Floats]]:
    """The bundle gets the richest form that can be fitted in every fold."""
    found.forms = list(develop_forms(forms, rows, seed))
    can_be_judged = rows.fell[judged_rows(rows)].sum() >= SMALLEST_CELL
    fitted = {each.form: each.fitted.fit for each in found.forms if each.fitted and can_be_judged}
    external = external_folds(rows) if fitted else {}
    for form in fitted:
        fits = {
            name: (fold, fit) for name, fold in external.items() if (fit := fit_without(forms[form], rows, fold, seed))
        }
        found.validations[form] = validate(rows, fits)
    why_not = found.forms[0].why_not or f"it needs {SMALLEST_CELL} falls by patients in a bed at the midnight before"
    for form in reversed(fitted):
        try:
            risks = [_cox_fold(forms[form], variants, rows, folds == k, seed) for k in range(FOLDS)]
        except TooLittleData as reason:
            why_not = f"in cross-validation {reason}"
        else:
            found.cox = CoxModel(fitted[form])
            return risks
    found.left_out.insert(0, f"No Cox model for this site, not even the published one recalibrated: {why_not}.")
    return []
