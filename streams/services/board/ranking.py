"""The order in which a ward's patients need attention. Each function takes a risk record as it is published."""

from typing import Any

from schemas.records.outputs.risks import validated_risk

BANDS = {"high": 3, "unknown": 2, "moderate": 1, "low": 0}
AFTER_A_FALL = 4
"""Where a ward has patients of both modes, one with checks left after a fall ranks above every band."""


def urgency(risk: dict[str, Any]) -> tuple[float, ...]:
    """The greatest is the most urgent. The band leads even under a model, since a fall or delirium holds it high."""
    fell = any(factor["name"] == "fall_in_stay" for factor in risk["factors"])
    if risk["band"] == "none":
        return _by_outstanding(risk, fell)
    high_criteria = len(risk["criteria"]) if risk["band"] == "high" else 0
    scale = next(iter(risk["scales"].values()), 0.0) if risk["scale_at"] else 0.0  # the nurses' own comes first
    return BANDS[risk["band"]], validated_risk(risk) or 0.0, fell, high_criteria, scale


def _by_outstanding(risk: dict[str, Any], fell: bool) -> tuple[float, ...]:
    """An unfinished assessment ranks with an unknown band: in both, someone has yet to look."""
    if not (assessment := risk["assessment"]):
        return (BANDS["unknown"],)
    left = len(assessment["outstanding"])
    tier = AFTER_A_FALL if assessment["after_fall"] else BANDS["unknown"] if left else int(assessment["needed"])
    return tier, left, fell, len(risk["factors"])
