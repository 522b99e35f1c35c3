"""Scores patients with a site's own Cox model, in plain Python."""

import math
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct

from models.cox.published import FOLLOW_UP_HOURS
from models.cox.terms import Term, context_of
from models.features.context import CONTEXT
from models.features.labels import main_factors
from models.features.schema import Features
from models.patient.inputs import Inputs
from schemas.records.outputs import CoxScore, digest
from schemas.settings.site import Site

REFERENCE: Features = {"age": 65, "service:general_medicine": 1, "source:emergency": 1, "years": math.inf}
"""Hazards are relative to this patient. He has no other flag, and 0 for sex, for falls and on every scale."""


class CoxFit(Struct, frozen=True, forbid_unknown_fields=True):
    """The bundle stores a Cox model in this form."""

    form: str
    terms: tuple[Term, ...]
    baseline: tuple[tuple[int, float], ...]
    """Each step is the day of the stay that it begins on, and the falls a day at a linear predictor of 0.

    The last rate goes on for ever.
    """
    day_factor: float
    """This scales the hazard now to the next 24 hours, in which some patients leave and others get worse."""

    def daily_baseline(self) -> list[float]:
        """Return the baseline's falls a day for each day of follow-up."""
        steps = pairwise([*self.baseline, (FOLLOW_UP_HOURS // 24, 0.0)])
        return [rate for (first, rate), (following, _) in steps for _ in range(first, following)]


class CoxModel:
    def __init__(self, fit: CoxFit) -> None:
        self.fit = fit
        self.name = f"cox-{fit.form}-{digest(fit)[:8]}"
        self._terms = {term.feature: term for term in fit.terms}
        self._in_context = not self._terms.keys().isdisjoint(CONTEXT)
        self._effect = lru_cache(65536)(self._effect_over_missing)
        self._reference_patient = {term.feature: _reference_value(term) for term in fit.terms}
        self._reference = self._sum(self._reference_patient)
        all_missing = math.exp(sum(term.effect(math.nan) for term in fit.terms) + self._reference)
        self._daily = [rate * all_missing * fit.day_factor for rate in fit.daily_baseline()]

    def __reduce__(self) -> tuple[type["CoxModel"], tuple[CoxFit]]:
        """Send another process the fit alone, since a cache cannot be sent."""
        return CoxModel, (self.fit,)

    def score(self, inputs: Inputs) -> CoxScore | None:
        """Score a patient against the same reference as the published model. Return None where the age is not known."""
        if inputs.age is None:
            return None
        hours, hazard = inputs.hours_in, math.exp(self._sum(self._features(inputs)) - self._reference)
        risk = -math.expm1(-hazard * self._daily[min(int(hours // 24), len(self._daily) - 1)])
        return CoxScore(round(hazard, 4), round(risk, 6), True, self.name, hours > FOLLOW_UP_HOURS)

    def factors(self, inputs: Inputs, site: Site) -> tuple[str, ...]:
        effects = [
            (name, value, self._effect(name, value) - self._effect(name, self._reference_patient[name]))
            for name, value in self._features(inputs).items()
            if name in self._terms
        ]
        return main_factors(effects, site)

    def _features(self, inputs: Inputs) -> Features:
        return inputs.features | context_of(inputs) if self._in_context else inputs.features

    def _sum(self, features: Features) -> float:
        return sum(map(self._effect, features, features.values()))

    def _effect_over_missing(self, feature: str, value: float) -> float:
        term = self._terms.get(feature)
        return term.effect(value) - term.effect(math.nan) if term else 0.0


def _reference_value(term: Term) -> float:
    if term.feature in REFERENCE:
        return REFERENCE[term.feature]
    if ":" in term.feature:
        return math.nan
    return term.fill if term.against_median else 0.0
