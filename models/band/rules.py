"""The first-day band: the first of the site's sets of rules of which a patient's factors meet any."""

from models.band.factors import Factors
from models.patient.inputs import Inputs
from schemas.records.outputs import Band
from schemas.settings.site import Site

ADULT = 18


def band_of(factors: Factors, inputs: Inputs, site: Site) -> tuple[Band, list[list[str]]]:
    """Return the band, and the rules that give it."""
    all_apply = set(factors).issuperset
    if met := list(filter(all_apply, site.triggers.high)):
        return "high", met
    if met := list(filter(all_apply, site.triggers.moderate)):
        return "moderate", met
    scored_low = inputs.scale_is_fresh and "scale_high" not in factors and "scale_moderate" not in factors
    return "low" if scored_low and may_be_low(inputs, inputs.childrens_scale_is_fresh) else "unknown", []


def may_be_low(inputs: Inputs, has_childrens_scale: bool = False) -> bool:
    """Nobody is low with no age or on a drug with no name, and a child is low only on a scale for children."""
    if inputs.age is None or "no_name" in inputs.unread_drugs.values():
        return False
    return inputs.age >= ADULT or has_childrens_scale
