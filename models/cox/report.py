"""The Cox model's part of the report."""

import math
from collections.abc import Iterator

import numpy as np

from models.cox.development import Developed
from models.cox.fitting import Fitted
from models.cox.forms import FORMS
from models.cox.terms import Term
from models.cox.validation import DAYS, Validation
from models.document.sections import Block, Line, Plot, Section, Table, diagonal, interval, number, roc_plot
from models.features.labels import capitalised, label_of
from models.stats.arrays import Floats
from models.stats.discrimination import GRID
from models.stats.estimates import Estimate
from schemas.settings.site import Site

CONTRASTS = {"age": (50, 80), "years": (-math.inf, math.inf)}


def log_hazard_ratios(fitted: Fitted, site: Site) -> dict[str, Estimate]:
    """Each takes the larger of its two variances, since the robust one runs low where a factor has few falls."""
    found, first = {}, 0
    covariances = [one for one in (fitted.covariance, fitted.robust) if one is not None]
    for term in fitted.fit.terms:
        change, span = _change(term, site), slice(first, first + len(term.betas))
        if variance := max(change @ one[span, span] @ change for one in covariances):
            found[term.feature] = Estimate.of(float(change @ term.betas), math.sqrt(variance))
        first = span.stop
    return found


def _change(term: Term, site: Site) -> Floats:
    """Return the contrast in the term's basis.

    The published log hazard changes by one unit, even where the history spans less.
    """
    if term.feature == "published":
        return np.eye(len(term.betas))[0]  # type: ignore[no-any-return]
    low, high = _contrast(term, site)
    return np.subtract(term.basis(high), term.basis(low))


def _contrast(term: Term, site: Site) -> tuple[float, float]:
    """Return the two values whose hazards are compared. A scale's first cut-off is compared with 0."""
    if scale := site.scales.get(term.feature):
        cut_off = scale.moderate or scale.high
        return max(0, term.lowest), min(cut_off, term.highest) if cut_off > term.lowest else term.highest
    if term.against_median:
        return term.lowest, term.highest
    low, high = CONTRASTS.get(term.feature, (0, 1))
    return max(low, term.lowest), min(high, term.highest)


def cox_section(form: str, validations: dict[str, Validation], forms: list[Developed], site: Site) -> Section:
    """`forms` is empty where the model was trained on another history."""
    blocks: list[Block] = [f"The form in the bundle: {FORMS[form].title.lower()}."]
    ratios = {each.form: log_hazard_ratios(each.fitted, site) for each in forms if each.fitted}
    if forms:
        blocks += [
            "It is the richest form for which the history meets Riley's sample size. Each form is judged by "
            "internal-external cross-validation: fitted without one hospital, or one period, and tried on that one.",
            _forms_table(forms, validations),
            *(_ratios_table(each.fitted, ratios[each.form], site, each.form != form) for each in forms if each.fitted),
        ]
    if form in validations:
        blocks += _validation_blocks(validations[form])
    metrics = {name: {"validation": found} for name, found in validations.items()}
    sizes = {
        each.form: {
            "parameters": each.parameters,
            "falls_needed": each.falls_needed,
            "fitted": bool(each.fitted),
            "log_hazard_ratios": ratios.get(each.form),
        }
        for each in forms
    }
    both = {name: sizes.get(name, {}) | metrics.get(name, {}) for name in FORMS if name in sizes | metrics}
    return Section("The Cox model", blocks, {"cox": {"form": form, "forms": both}})


def _forms_table(forms: list[Developed], validations: dict[str, Validation]) -> Table:
    rows = [
        (
            FORMS[each.form].title,
            number(each.parameters),
            number(each.falls_needed),
            interval(validations[each.form].auc) if each.form in validations else f"Not fitted: {each.why_not}",
        )
        for each in forms
    ]
    return Table("The three forms", ("Form", "Parameters", "Falls needed", "AUC in the fold left out"), rows)


def _ratios_table(fitted: Fitted, ratios: dict[str, Estimate], site: Site, folded: bool) -> Table:
    rows = []
    for term in fitted.fit.terms:
        if log := ratios.get(term.feature):
            words, (low, high) = label_of(term.feature, site), _contrast(term, site)
            label = {"female": "female", "published": "each unit of the published log hazard"}.get(term.feature)
            label = label or (words if ":" in term.feature else f"{words}: {high:g} against {low:g}")
            ratio = Estimate(math.exp(log.value), log.se, math.exp(log.low), math.exp(log.high))
            rows.append((capitalised(label), interval(ratio, ".2f")))
    title = f"Hazard ratios: {FORMS[fitted.fit.form].title.lower()}"
    return Table(title, ("Factor; service and source are against the commonest", "Ratio (95% interval)"), rows, folded)


def _validation_blocks(found: Validation) -> Iterator[Block]:
    days, folds = found.days, list(found.days[0].auc)
    combined = [day.combined for day in days]
    band = [each.low if each else None for each in combined], [each.high if each else None for each in combined]
    lines = [
        Line(fold, DAYS, [each.value if (each := day.auc[fold]) else None for day in days], "points") for fold in folds
    ]
    lines.insert(0, Line("Combined", DAYS, [each.value if each else None for each in combined], interval=band))
    yield Plot("AUC by day of the stay", "Midnight of the stay", "AUC", lines, y_range=(0.4, 1))
    curves = [Line(f"Day {day.day}", GRID.tolist(), day.combined_roc) for day in days if day.combined_roc]
    yield roc_plot("Combined ROC curves", curves)
    lines = [
        Line(fold, *np.multiply([c.predicted, c.observed], 1000).tolist()) for fold, c in found.calibration.items()
    ]
    top = max((x for line in lines for x in line.x), default=0)
    lines.append(diagonal("Perfect", top))
    yield Plot("Calibration, by the Poisson method", "Predicted falls per 1,000 days", "Observed", lines)
    rows = [(str(day.day), *map(interval, day.auc.values()), interval(day.combined)) for day in days]
    yield Table("AUC by day of the stay (95% interval)", ("Day", *folds, "Combined"), rows)
