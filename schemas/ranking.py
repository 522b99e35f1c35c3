"""The order in which a ward's patients need attention."""

from typing import Any

BANDS = {"high": 3, "unknown": 2, "moderate": 1, "low": 0}


def urgency(risk: dict[str, Any]) -> tuple[float, ...]:
    """Of a risk record as it is published; greatest first. A model orders patients only once it sets the band."""
    modelled = risk["boosted"]["risk_24h"] if risk["band_basis"] != "rules" and risk["boosted"] else 0.0
    fell = any(factor["name"] == "fall_in_stay" for factor in risk["factors"])
    return BANDS[risk["band"]], modelled, fell, len(risk["criteria"]), risk["scales"].get("morse") or 0.0
