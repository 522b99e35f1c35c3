"""The words that several cards share. They are plain text, which `markup` makes safe."""

from datetime import datetime

from models.patient.falls import PatientFall
from schemas.settings.site import Site
from streams.engine.alerts import SELF_EXPLAINING
from streams.engine.assessment import Assessment
from streams.services.board.returns.timing import NEAR


def when(at: datetime, site: Site) -> str:
    return f"on {at.astimezone(site.zone):%a %-d %b at %H:%M}"


def when_it_was(fall: PatientFall, site: Site) -> str:
    """Give the fall a time of day only if someone did. A report may give a day, and a note only the latest time."""
    spans = [one.passage.span for one in fall.accounts if one.passage and one.passage.span]
    is_reported_with_time = len(fall.reports) > sum(one.day_only for one in fall.accounts)
    is_timed = is_reported_with_time or any(end - start <= NEAR for start, end in spans)
    if is_timed or (fall.corrected and fall.corrected.fell_at):
        return when(fall.at, site)
    if not fall.notes:
        return f"on {(fall.earliest + (fall.latest - fall.earliest) / 2).astimezone(site.zone):%a %-d %b}"
    return f"by {when(fall.at, site).removeprefix('on ')}"


def deciding(assessment: Assessment) -> list[str]:
    """List the factors of the rules that the patient meets."""
    return list(dict.fromkeys(name for rule in assessment.rules for name in rule))


def reasons(names: list[str], assessment: Assessment, site: Site) -> list[str]:
    details = {name: assessment.factors[name].detail for name in names}
    return [text if name in SELF_EXPLAINING else f"{site.factor_label(name)}: {text}" for name, text in details.items()]


def fall_in_words(fall: PatientFall, site: Site) -> str:
    source = "A report describes a fall" if fall.status == "reported" else "A note describes a fall"
    harms = [words for words, is_so in (("a head strike", fall.head_strike), ("an injury", fall.injury)) if is_so]
    return f"{source} {when_it_was(fall, site)}" + (f", with {' and '.join(harms)}." if harms else ".")
