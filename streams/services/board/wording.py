"""The ward's words for what the records hold."""

from calendar import month_abbr

from models.features.labels import capitalised, label_of
from schemas.records.outputs import Factor, Risk
from schemas.settings.site import Site

SHOWN_ELSEWHERE = frozenset({"scale_high", "scale_moderate", "age_65", "age_80", "model"})
"""A ward's row has columns for the scale, the age and a model's risk."""
ALERTS = {
    "high_risk": "High risk",
    "high_injury_risk": "High injury risk",
    "new_factor": "New factor",
    "post_fall": "Reassess after fall",
    "suspected_fall": "Fall in a note",
    "undocumented_fall": "Fall not reported",
}
FALL_STATUSES = {
    "doubtful": "Possible fall",
    "suspected": "Suspected fall",
    "confirmed": "Confirmed fall",
    "reported": "Reported fall",
    "dismissed": "Dismissed",
}
STAY_STATUSES = {
    "on_leave": "On leave",
    "discharged": "Discharged",
    "cancelled": "Admission cancelled",
    "merged": "Record merged",
}
INPUTS = {"scale": "A current fall-risk scale", "source": "Admission source", "service": "Hospital service"}
INPUTS |= {"class": "Patient class", "age_unknown": "Age not known"}
NAMES = ALERTS | FALL_STATUSES | STAY_STATUSES | INPUTS


def label(name: str, site: Site) -> str:
    """Return the words for an alert, a status, an input, a factor or a measure, as they start a line."""
    if name == "post_fall" and site.mode == "assessment":
        return "After a fall"
    if name in site.factor_table or name in site.triggers.by_group:
        return capitalised(label_of(f"has:{name}", site))
    return NAMES.get(name) or capitalised(label_of(name, site))


def is_about_injury(name: str, site: Site) -> bool:
    return name in site.factor_table and site.factor_table[name].about == "injury"


def reason(factor: Factor, risk: Risk, site: Site) -> str:
    """Return a factor in a few words, with no free text, since a wall screen can be read by visitors."""
    if factor.name == "fall_in_stay":
        return (
            f"{risk.falls} falls in this stay"
            if risk.falls > 1
            else "Fall in this stay"
            if risk.falls
            else "Suspected fall"
        )
    if factor.name == "new_sedative":
        return f"New {factor.detail}"
    return capitalised(factor.detail) if factor.name.startswith("scale_") else label(factor.name, site)


def charted_scales(risk: Risk, site: Site) -> dict[str, float]:
    """Return the scales that nurses score, without the published rules that are computed for comparison."""
    return {scale: value for scale, value in risk.scales.items() if scale in site.at(risk.facility).scales}


def record_number(patient: str) -> str:
    return patient.partition("|")[2] or patient  # "erased" has no authority


def person(risk: Risk) -> str:
    age = "Age unknown" if risk.age is None else str(risk.age)
    return f"{age} {(risk.sex or '')[:1].upper()}".strip()


def born(birth_date: str) -> str:
    """The month is a word, since 03/04 is read both ways. A date that was sent in part is shown in part."""
    year, month, day = (*map(int, birth_date.split("-")), 0, 0)[:3]
    return " ".join(str(part) for part in (day, month and month_abbr[min(month, 12)], year) if part)


def ending(risk: Risk) -> str:
    return "died" if risk.died else "discharged"


def percent(chance: float) -> str:
    return "<0.1%" if chance < 0.001 else f"{chance:.1%}"


def duration(seconds: float) -> str:
    minutes = int(max(seconds, 0) // 60)
    if minutes < 60:
        return f"{minutes} min" if minutes else "<1 min"
    return f"{minutes // 60} h" if minutes < 48 * 60 else f"{minutes // 1440} days"
