"""The sections of the report, in order. To add one, append it here."""

from models.boosted.report import boosted_section
from models.bundle import Bundle
from models.cox.report import cox_section
from models.dataset.examples import Examples
from models.dataset.landmarks import Landmarks
from models.document.sections import Section
from models.judging.options import Options, has_enough_falls
from models.judging.results import RiskModels
from models.judging.verdicts import verdicts
from models.report.accuracy import calibration_section, discrimination_section
from models.report.bands import against_rules_section, thresholds_section
from models.report.breakdown import breakdown_section
from models.report.cohort import cohort_section
from models.report.fairness import fairness_section
from models.report.first_page import first_page
from models.report.names import reported_scales
from models.report.recommendation import advice_for
from models.report.scales import Standing, scale_section
from models.severity.report import severity_section
from schemas.settings.site import Site


def sections_of(
    bundle: Bundle,
    models: RiskModels,
    options: Options,
    examples: Examples,
    at: Landmarks,
    site: Site,
    seed: int,
    doubts: list[str],
    *,
    trained_here: bool,
) -> list[Section]:
    """`at.scores` holds the bundle's risks: cross-validated ones, if it was trained on these examples.

    `doubts` are reasons why the figures may misjudge the model, and they hold back any advice to use it.
    """
    sections, can_judge = [], has_enough_falls(at)
    if len(at.rows):
        advice = advice_for(bundle, options, at, site, trained_here=trained_here, doubts=doubts)
        sections += [
            first_page(advice, options, examples, at, site),
            breakdown_section(options, examples.rows, at, site),
        ]
    if can_judge and options.model:
        may_set_band = bool(bundle.validated and verdicts(at)[bundle.validated].beats_rules)
        standing: Standing = "in_doubt" if doubts else "yes" if may_set_band else "not_yet"
        sections += [
            against_rules_section(at, bundle, is_doubted=bool(doubts)),
            *(
                scale_section(scale, options.model.score, at, site, standing, refitted=trained_here)
                for scale in reported_scales(at, site)
            ),
        ]
    if can_judge:
        sections += [fairness_section(options, at, seed), thresholds_section(at, bundle, site)]
    sections.append(cohort_section(examples, at, site))
    if can_judge:
        sections.append(discrimination_section(at, site))
    if can_judge and bundle.cutoffs:
        sections.append(calibration_section(at, site))
    if bundle.cox and can_judge:
        sections.append(cox_section(bundle.cox.fit.form, models.validations, models.forms, site))
    if bundle.boosted and len(at.rows):
        sections.append(boosted_section(bundle.boosted, at.rows, site, seed))
    if bundle.severity and examples.falls:
        sections.append(severity_section(bundle.severity, examples.falls, site, seed, models.harm_risks))
    return sections
