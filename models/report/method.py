"""How the report's figures were got, and what they cannot show."""

from collections.abc import Iterable

from models.bundle import Bundle
from models.dataset.examples import Examples
from models.document.sections import Section
from models.features.needs import signal_of
from models.judging.results import FOLDS
from models.report.cohort import summary_of
from schemas.records.signals import question_of
from schemas.settings.site import Site

TITLE = "Method and limits"
LIMITS = (
    "Only falls that were reported or confirmed count, and incident systems miss a quarter to a third of falls. "
    "Patients who were thought to be at risk had more care, so a history understates their risk. Nothing here shows "
    "that acting on a score prevents a fall."
)


def training_method(left_out: list[str]) -> Section:
    how = (
        f"Each patient is scored by models that were trained on other patients, in {FOLDS}-fold cross-validation. The "
        "models in the bundle were then fitted on everyone, and those are the ones whose pages are counted."
    )
    return Section(TITLE, [how, *left_out, LIMITS], {"left_out": left_out})


def evaluation_method(bundle: Bundle, doubts: list[str], site: Site) -> Section:
    how = f"The bundle was trained on {bundle.data['from']} to {bundle.data['to']}, and is judged here as it stands."
    if bundle.data["mapping"] != site.mapping_version:
        doubts = [*doubts, "The site file's mappings or rules have changed since the bundle was trained."]
    return Section(TITLE, [how, *doubts, LIMITS], {"trained_on": bundle.data, "doubts": doubts}, " ".join(doubts))


def audit_method() -> Section:
    return Section(TITLE, ["No trained model was given. The rules are judged as the site file sets them.", LIMITS])


def overlap_with_training(bundle: Bundle, examples: Examples) -> list[str]:
    here = summary_of(examples)
    if bundle.data and here["from"] < bundle.data["to"] and bundle.data["from"] < here["to"]:
        return ["This history overlaps the training period: if it has the same stays, these figures are too good."]
    return []


def too_good(bundle: Bundle, examples: Examples) -> list[str]:
    """Say so if the model that may set the band reads a feature that training suspected and kept."""
    read: Iterable[str] = ()
    if bundle.validated == "cox" and bundle.cox:
        read = [term.feature for term in bundle.cox.fit.terms]
    elif bundle.validated == "boosted" and bundle.boosted:
        read = bundle.boosted.gains()
    if {_source(suspect.feature) for suspect in examples.suspects if not suspect.left_out} & set(map(_source, read)):
        return ["It reads something that predicts falls too well, and may record them: see the findings overleaf."]
    return []


def _source(feature: str) -> str:
    """One feature of a signal stands for them all among the suspects."""
    return question_of(signal) if (signal := signal_of(feature)) else feature
