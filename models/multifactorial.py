"""Who needs a multifactorial falls assessment under NICE NG249, and what is left to do. It predicts nothing."""

from typing import get_args

from models.band.factors import Factors
from models.patient.checks import POST_FALL_CHECKS, checked_since
from models.patient.falls import PatientFall
from models.patient.inputs import Inputs
from schemas.records.outputs.risks import AssessmentPart, Multifactorial, PostFallCheck
from schemas.settings.factors import FACTORS
from schemas.settings.site import Site

EVERYONE_FROM = 65
WITH_A_FACTOR_FROM = 50
AT_ANY_AGE = ("fall_in_stay", "nurse_concern")
PREDICTIONS = frozenset({"scale_high", "scale_moderate", "model"})
PARTS: tuple[AssessmentPart, ...] = get_args(AssessmentPart)
ACTIONS = {
    "nurse_concern": "Do a full falls assessment, and hand the concern over.",
    "recent_fall": "Ask how the fall happened, and do a full falls assessment.",
}
"""These replace the built-in actions that speak of a band."""


def findings(factors: Factors) -> Factors:
    return {name: evidence for name, evidence in factors.items() if name not in PREDICTIONS}


def urgent_rules(factors: Factors, site: Site) -> list[list[str]]:
    """The factors that interrupt staff are those that would under a score, such as a new sedative with dementia."""
    met = [rule for rule in site.triggers.high if all(name in factors for name in rule)]
    return [rule for rule in met if any(site.factor_table[name].pages for name in rule)]


def action_for(name: str, site: Site) -> str:
    action = site.factor_table[name].action
    return ACTIONS[name] if name in ACTIONS and action == FACTORS[name].action else action


def multifactorial_of(factors: Factors, inputs: Inputs, site: Site) -> Multifactorial:
    because = _why_needed(factors, inputs.age, site)
    due = {check for fall in inputs.falls if fall.counts for check in checks_due(fall, inputs)}
    return Multifactorial(
        needed=bool(because),
        because=because,
        done=tuple(part for part in PARTS if part in inputs.checks),
        outstanding=tuple(part for part in PARTS if because and part not in inputs.checks),
        after_fall=tuple(check for check in POST_FALL_CHECKS if check in due),
    )


def checks_due(fall: PatientFall, inputs: Inputs) -> list[PostFallCheck]:
    """A check is closed by a "Yes" in the chart, or by any entry on the board, even one that it was not done."""
    since, entered = checked_since(fall, inputs.falls), [check.check for check in fall.checks]
    charted = [check for check, at in inputs.checks.items() if at >= since]
    return [check for check in POST_FALL_CHECKS if check not in charted and check not in entered]


def words_for_checks(checks: list[PostFallCheck]) -> str:
    return ", ".join(check.replace("_", " ") for check in checks)


def _why_needed(factors: Factors, age: int | None, site: Site) -> tuple[str, ...]:
    events = [name for name in AT_ANY_AGE if name in factors]
    if age is None:
        return (*events, "age_unknown")
    if age >= EVERYONE_FROM:
        return (*events, "age_65")
    if age >= WITH_A_FACTOR_FROM:
        rows = site.factor_table.items()
        return tuple(n for n, row in rows if n in factors and row.about == "fall" and row.implied_by not in factors)
    return tuple(events)
