"""The three forms of the site's Cox model, and the terms that a history can give each."""

import math
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from models.cox.terms import Term
from models.dataset.rows import Rows
from models.stats.arrays import Floats, Mask
from schemas.settings.site import Site

FEWEST_FALLS_A_LEVEL = 5
KNOT_QUANTILES = (0.05, 0.35, 0.65, 0.95)
SPLINES = {"age": 10.0, "years": 1.0}
"""Each spline needs this span of values. Less than a year of history would pass off the seasons as a trend."""
GROUPED = ("service:", "source:")


class Form(NamedTuple):
    name: str
    title: str
    features: tuple[str, ...]
    fewest_parameters: int
    """The sample size allows for at least this many parameters, however few terms a small history leaves."""
    anticipated_c: float
    """The sample size assumes this C. The paper took 0.7, and clinical predictors have reached 0.805 and 0.817."""
    caps: dict[str, float] = {}
    against_median: tuple[str, ...] = ()
    """These features are set against their median, and not against 0."""
    barred: frozenset[str] = frozenset()
    """These features get no term, since they record falls."""


_CLINICAL = ("delirium", "dementia", "impaired_gait", "fall_history", "coded_fall", "new_sedative")
_FORMS = (
    Form("recalibrated", "The published model, recalibrated", ("published",), 1, 0.7),
    Form("refitted", "The paper's predictors, refitted", ("age", "female", "years", *GROUPED, "falls"), 5, 0.7),
    Form(
        "extended",
        "With more time-varying predictors",
        ("age", "female", *GROUPED, "falls", *(f"has:{name}" for name in _CLINICAL)),
        10,
        0.8,
        {"falls": 2},
    ),
)
FORMS = {form.name: form for form in _FORMS}
"""The forms run from the simplest to the richest. `forms_for` adds a site's scales, measures and factors."""


def forms_for(site: Site, rows: Rows, barred: frozenset[str] = frozenset()) -> dict[str, Form]:
    """Return the forms, with every scale of the site, and its own measures and factors, in the extended one.

    A measure whose values are words is left out, since they have no order for a slope to follow.
    """
    extended = FORMS["extended"]
    taken = {*extended.features, *site.scales}
    factors = [flag for name in site.factors if (flag := f"has:{name}") not in taken and flag in rows.names]
    measures = tuple(name for name, measure in site.measures.items() if not measure.answers and name not in taken)
    features = (*extended.features, *site.scales, *factors, *measures)
    forms = FORMS | {"extended": extended._replace(features=features, against_median=measures)}
    if any(name.startswith(GROUPED) for name in barred):  # the published model reads these
        barred |= {"published"}
    return {name: form._replace(barred=barred) for name, form in forms.items()}


def terms_of(form: Form, rows: Rows, within: Mask) -> list[Term]:
    """Return the form's terms, with no coefficients yet.

    The commonest service and source, and any with too few falls, are the reference.
    """
    fell = within & rows["ends_in_fall"]
    terms = []
    for feature in form.features:
        names = [name for name in rows.names if name.startswith(feature)] if feature in GROUPED else [feature]
        counts = {name: _counts(rows, name, within) for name in names}
        if feature in GROUPED and names:
            names.remove(max(names, key=lambda name: counts[name][1:].sum()))
        for name in (name for name in names if name not in form.barred):
            cap = form.caps.get(name, math.inf)
            if term := _term(name, rows.levels(name)[0], counts[name], _counts(rows, name, fell), cap):
                terms.append(replace(term, against_median=name in form.against_median))
    return terms


def _counts(rows: Rows, feature: str, within: Mask) -> Floats:
    values, codes = rows.levels(feature)
    return np.bincount(codes[within], minlength=len(values)).astype(float)


def _term(feature: str, values: Floats, rows: Floats, falls: Floats, cap: float) -> Term | None:
    """Return the feature's term, or None if too few falls support one.

    `rows` and `falls` are counted by value, and the first value is the missing one.
    """
    can_mark_missing = bool(min(falls[0], falls[1:].sum()) >= FEWEST_FALLS_A_LEVEL)
    if ":" in feature or not rows[1:].any():
        return Term(feature) if can_mark_missing else None
    lowest, median, highest, *knots = np.quantile(
        values[1:], (0, 0.5, 1, *KNOT_QUANTILES), weights=rows[1:], method="inverted_cdf"
    ).tolist()
    if falls[1:][values[1:] != median].sum() < FEWEST_FALLS_A_LEVEL or highest - lowest < SPLINES.get(feature, 0):
        return None
    # One patient who falls a dozen times must not decide the slope, or be given a hazard that swamps the baseline.
    highest = max(median, float(values[1:][np.cumsum(falls[:0:-1])[::-1] >= FEWEST_FALLS_A_LEVEL].max()))
    curved = feature in SPLINES and len(set(knots)) == len(knots)
    return Term(feature, lowest, min(highest, cap), median, can_mark_missing, tuple(knots) if curved else ())


def parameter_count(terms: list[Term]) -> int:
    return sum(len(term.basis(0)) for term in terms)
