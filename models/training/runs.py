"""Makes a bundle and the sections of its report from examples.

Numerical libraries get one thread each, since a sum's last digits can depend on how it is shared out.
"""

from typing import NamedTuple

from threadpoolctl import threadpool_limits

from models.boosted.search import Trial
from models.bundle import Bundle
from models.dataset.digests import monthly_digests
from models.dataset.examples import Examples
from models.dataset.landmarks import Landmarks
from models.dataset.rows import TooLittleData
from models.document.sections import Section
from models.judging.needs import lacked_in, needs_of
from models.judging.new_history import judge
from models.judging.options import baseline_of, options_of
from models.judging.rehearsal import Rehearse
from models.judging.results import RiskModels
from models.judging.thresholds import cutoffs_for
from models.judging.verdicts import RISK_MODELS, validated
from models.progress import Progress
from models.report.cohort import summary_of
from models.report.contents import sections_of
from models.report.method import audit_method, evaluation_method, overlap_with_training, too_good
from models.severity.fitting import fit_severity
from models.training.development import develop, develop_quickly
from schemas.settings.site import Site


class Trained(NamedTuple):
    bundle: Bundle
    sections: list[Section]
    left_out: list[str]
    """These say why each model that is missing could not be fitted."""


def fit_and_judge(
    examples: Examples, site: Site, trials: list[Trial], seed: int, progress: Progress, rehearse: Rehearse | None = None
) -> Trained:
    with threadpool_limits(1):
        at = Landmarks(examples.rows, site)
        models = develop(examples, at, site, trials, seed, progress)
        progress("Fitting the severity index", 0, None)
        bundle = _bundled(models, examples, at, site, seed, quick=False)
        options = options_of(bundle, examples.rows, at, rehearse)
        progress("Writing the report", 0, None)
        bundle.data.update(baseline_of(options, at))
        sections = sections_of(
            bundle, models, options, examples, at, site, seed, too_good(bundle, examples), trained_here=True
        )
    return Trained(bundle, sections, models.left_out)


def fit_quickly(examples: Examples, site: Site, seed: int) -> Trained:
    with threadpool_limits(1):
        models = develop_quickly(examples, seed)
        bundle = _bundled(models, examples, Landmarks(examples.rows, site), site, seed, quick=True)
    return Trained(bundle, [], models.left_out)


def judge_bundle(
    bundle: Bundle, examples: Examples, site: Site, progress: Progress, rehearse: Rehearse | None = None
) -> list[Section]:
    """With an empty bundle, this audits the rules."""
    progress("Scoring each midnight", 0, None)
    with threadpool_limits(1):
        at = Landmarks(examples.rows, site)
        models = judge(bundle, examples.rows, at, site)
        options = options_of(bundle, examples.rows, at, rehearse)
        progress("Writing the report", 0, None)
        doubts = [*overlap_with_training(bundle, examples), *lacked_in(bundle, examples.rows, site)]
        sections = sections_of(bundle, models, options, examples, at, site, 1, doubts, trained_here=False)
    return [*sections, evaluation_method(bundle, doubts, site) if bundle.data else audit_method()]


def _bundled(models: RiskModels, examples: Examples, at: Landmarks, site: Site, seed: int, *, quick: bool) -> Bundle:
    try:
        with_race = site.models.severity_uses_race
        severity, models.harm_risks = fit_severity(
            examples.falls, seed, quick=quick, with_race=with_race, barred=examples.leaks
        )
    except TooLittleData as reason:
        severity = None
        models.left_out.append(str(reason))
    budget = site.models.alerts_per_100_beds
    settings = {"seed": seed, "mapping": site.mapping_version, "alerts_per_100_beds": budget}
    return Bundle(
        boosted=models.boosted,
        severity=severity,
        cox=models.cox,
        simulated=examples.simulated,
        cutoffs={name: cutoffs_for(at.scores[name], at, budget) for name in RISK_MODELS if name in at.scores},
        validated=validated(at),
        needs=needs_of(models, examples, at.rows, site),
        data=summary_of(examples) | settings | {"learnt_from": sorted(monthly_digests(examples.rows))},
    )
