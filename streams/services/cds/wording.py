"""The words that several cards share. They are plain text, which `markup` makes safe."""

from datetime import datetime

from models.patient.falls import PatientFall
from schemas.settings.site import Site
from streams.engine.alerts import SELF_EXPLAINING
from streams.engine.assessment import Assessment


def when(at: datetime, site: Site) -> str:
    return f"on {at.astimezone(site.zone):%a %-d %b at %H:%M}"


def deciding(assessment: Assessment) -> list[str]:
    """List the factors of the rules that the patient meets."""
    return list(dict.fromkeys(name for rule in assessment.rules for name in rule))


def reasons(names: list[str], assessment: Assessment, site: Site) -> list[str]:
    details = {name: assessment.factors[name].detail for name in names}
    return [text if name in SELF_EXPLAINING else f"{site.factor_label(name)}: {text}" for name, text in details.items()]


def fall_in_words(fall: PatientFall, site: Site) -> str:
    source = "A fall was reported" if fall.status == "reported" else "A note describes a fall"
    harms = [words for words, is_so in (("a head strike", fall.head_strike), ("an injury", fall.injury)) if is_so]
    return f"{source} {when(fall.at, site)}" + (f", with {' and '.join(harms)}." if harms else ".")
