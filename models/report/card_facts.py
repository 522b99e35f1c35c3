"""What the model card says of one bundle. Its figures are the report's, so it shows nothing that the report hides."""

from importlib.metadata import version
from typing import Any

from models.bundle import Bundle
from models.document.sections import interval, number
from models.features.labels import label_of
from models.report.fairness import Disparity
from models.report.names import IN_A_SENTENCE, NAMES, listed
from models.stats.estimates import Estimate
from schemas.settings.site import Site

Metrics = dict[str, Any]
SOCIAL_CODES = tuple(f"icd:Z{n}" for n in range(55, 66))
"""ICD-10 codes Z55 to Z65 are for socioeconomic and psychosocial circumstances."""


def facts_of(bundle: Bundle, site: Site, training: Metrics, later: Metrics | None) -> dict[str, str]:
    """A fact that is not known is empty."""
    data, hospitals = bundle.data, list(training.get("cohort", {}).get("hospitals", ()))
    models = [model.name for model in (bundle.cox, bundle.boosted, bundle.severity) if model]
    elsewhere = (
        " Its boosted model also learnt at other hospitals." if data.get("boosted", "separate") != "separate" else ""
    )
    return {
        "identity": f"Models: {', '.join(models) or 'a note model only'}. Written by Fallwatch {version('fallwatch')}.",
        "output": _output(bundle),
        "role": f"The {IN_A_SENTENCE[bundle.validated]} beat the rules in training, and sets the band only if the site "
        "turns that on."
        if bundle.validated
        else "No model here was shown to beat the rules, so none can set the band.",
        "cohort": f"Inpatient stays from {data['from']} to {data['to']}: {number(data['patients'])} patients, "
        f"{number(data['stays'])} stays and {number(data['falls'])} falls.{elsewhere}",
        "inputs": _inputs(bundle, site),
        "make_up": _make_up(training),
        "setting": f"The history is from: {'; '.join(hospitals)}." if hospitals else "",
        "validity": _validity(training, "By cross-validation, grouped by patient"),
        "fairness": _fairness(training),
        "later_validity": _validity(later, _period(later)) if later else "",
        "later_fairness": _fairness(later) if later else "",
    }


def _output(bundle: Bundle) -> str:
    said = ["The chance of a fall in the next 24 hours."] if bundle.cox or bundle.boosted else []
    said += [
        f"The {IN_A_SENTENCE[name]}'s band is moderate from {cut.moderate:.2%} and high from {cut.high:.2%}."
        for name, cut in bundle.cutoffs.items()
    ]
    if bundle.severity:
        said.append("A severity index gives the chance of moderate harm or worse if the patient falls.")
    return " ".join(said) or "Whether a note describes a fall."


def _inputs(bundle: Bundle, site: Site) -> str:
    read = {term.feature for term in bundle.cox.fit.terms} if bundle.cox else set()
    read |= set(bundle.boosted.fit.features) if bundle.boosted else set()
    if "published" in read:
        read |= {"age", "female"}
    person = [words for name, words in (("age", "age (from the date of birth)"), ("female", "sex")) if name in read]
    measures = sorted(label_of(name, site) for name in read if name in site.measure_table)
    signals = len({(signal.code, signal.system) for signal in bundle.needs.signals})
    social = sorted(name.removeprefix("icd:") for name in read if name.startswith(SOCIAL_CODES))
    said = [
        f"The risk models read {listed(person)}." if person else "",
        f"Of assessments and results, they read: {', '.join(measures)}." if measures else "",
        f"They also read {signals} results or flowsheet rows under the hospital's own codes." if signals else "",
        f"They read these codes for social circumstances: {', '.join(social)}." if social else "",
        "They do not read the fields for race, ethnicity, language, sexual orientation or gender identity, though a "
        "diagnosis or a flowsheet row may bear on those. manifest.json lists every input.",
    ]
    if bundle.severity:
        said.append(f"The severity index {'may' if site.models.severity_uses_race else 'does not'} read race.")
    return " ".join(filter(None, said))


def _make_up(metrics: Metrics) -> str:
    audits: Metrics = next(iter(metrics.get("fairness", {}).values()), {})
    return " ".join(
        f"Patients by {trait}: "
        + "; ".join(f"{one['name']}, {number(one['patients'])}" for one in audit["groups"])
        + "."
        for trait, audit in audits.items()
    )


def _period(metrics: Metrics) -> str:
    doubts = "".join(f"{doubt} " for doubt in metrics["doubts"])
    return f"{doubts}From {metrics['cohort']['from']} to {metrics['cohort']['to']}"


def _validity(metrics: Metrics, how: str) -> str:
    areas = metrics.get("auc_intervals", {})
    if "rules" not in areas:
        return ""
    said = [
        f"{how}, the AUC for a fall in the 24 hours after midnight: "
        + "; ".join(f"{NAMES[name]} {interval(Estimate(**areas[name]))}" for name in NAMES if name in areas)
        + "."
    ]
    for one in metrics.get("on_the_ward", {}).get("scores", {}).values():
        if one["falls_flagged"] and one["share_flagged"] is not None:
            flagged = interval(Estimate(**one["falls_flagged"]), ".0%")
            said.append(f"{one['name']}: flags {flagged} of falls and {one['share_flagged']:.0%} of patients.")
    said += [
        f"Falls seen for each that the {IN_A_SENTENCE[name]} expected: {curve['observed_over_expected']:.2f}."
        for name, curve in metrics.get("calibration", {}).items()
    ]
    return " ".join(said)


def _fairness(metrics: Metrics) -> str:
    tested = metrics.get("disparities")
    if not tested or not (traits := tested["compared_by"]):
        return ""
    gaps = "; and ".join(Disparity(**one).words for one in tested["found"])
    found = (
        f"It misses {gaps}. That is outside the 80% rule, and more than chance."
        if gaps
        else "No gap in falls missed was both outside the 80% rule and beyond chance."
    )
    untested = [trait for trait in ("sex", "age", "race") if trait not in traits]
    left = f" There was too little to compare by {listed(untested, 'or')}." if untested else ""
    return f"The high band of the {IN_A_SENTENCE[tested['score']]} was audited by {listed(traits)}. {found}{left}"
