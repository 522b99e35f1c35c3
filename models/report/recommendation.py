"""The one thing that a report advises, with its reason."""

from typing import NamedTuple

from models.bundle import Bundle
from models.dataset.landmarks import Landmarks
from models.features.labels import label_of
from models.judging.options import Option, Options, has_enough_falls
from models.judging.traits import is_miscalibrated
from models.judging.verdicts import validated, verdicts
from models.report.bands import shown_verdicts
from models.report.names import IN_A_SENTENCE
from models.report.ward_terms import more_of_100
from models.stats.cells import SMALLEST_CELL
from schemas.settings.site import Site

FALLS_TO_DECIDE = 50
"""With fewer, the share of falls flagged is known only to within about 14 in 100."""


class Advice(NamedTuple):
    code: str
    headline: str
    reason: str


TOO_FEW = Advice(
    "too_few_falls",
    "Change nothing on this report: its history has too few falls.",
    f"It takes {SMALLEST_CELL} falls to show any figure about them, and about {FALLS_TO_DECIDE} to compare scores. The "
    "work that the wards would be given is shown below. Check that the history has its fall reports, or use a "
    "longer one.",
)
NOT_SHOWN = ("keep_rules", "rules_not_shown", "no_gain_shown")
"""These follow from a lack of evidence, which says nothing where there are few falls."""


def advice_for(
    bundle: Bundle, options: Options, at: Landmarks, site: Site, *, trained_here: bool, doubts: list[str]
) -> Advice:
    if not has_enough_falls(at):
        return TOO_FEW
    if options.model:
        found = _about_model(bundle, options.model, at, site, trained_here, doubts)
    else:
        found = _about_rules(options, at, site)
    is_inconclusive = found.code in NOT_SHOWN and at.fell.sum() < FALLS_TO_DECIDE and not trained_here
    return TOO_FEW if is_inconclusive else found


def _about_model(
    bundle: Bundle, option: Option, at: Landmarks, site: Site, trained_here: bool, doubts: list[str]
) -> Advice:
    score = option.score
    kind = next(name for name in verdicts(at) if name == score)
    model, verdict, gain = IN_A_SENTENCE[score], verdicts(at)[kind], shown_verdicts(at)[kind].sensitivity_gain
    evidence = f"Flagging as many patients as the rules do, the {model} flags {more_of_100(gain)}. " if gain else ""
    ours, theirs = option.flags.sum(), at.high_by_rules.sum()
    if gain and not 0.9 * theirs <= ours <= 1.1 * theirs:
        way = "fewer" if ours < theirs else "more"
        evidence += f"The picture shows it at its own cut-off, with {way} patients flagged. "
    is_on = site.models.sets_band and bool(bundle.validated) and not trained_here
    if not (bundle.validated and verdict.beats_rules):
        why = (
            "A model did better than the rules here, but this bundle cannot give it the band. Train again with this "
            "history included."
            if validated(at)
            else "To take the band, a model must both rank patients better and flag more falls, beyond chance."
        )
        headline = "Give the band back to the rules." if is_on else "Keep the rules. Do not let a model set the band."
        return Advice("keep_rules", headline, evidence + why)
    if doubts:
        why = " ".join([*doubts, "Until that is settled, its figures here say nothing in its favour."])
        return Advice("check_first", f"Do not decide on the {model} from this report.", why)
    if trained_here:
        return Advice(
            "run_silently",
            f"Run the {model} silently beside the rules, and judge it again on new patients.",
            f"{evidence}It was judged on patients that it had not learnt from, but from the same months. If it does as "
            "well on the next few months, let it set the band.",
        )
    seen, expected = int(at.fell.sum()), float(at.scores[score].sum())
    if is_miscalibrated(expected, seen, standard_errors=2):
        return Advice(
            "retrain",
            f"Train the {model} again before relying on it.",
            f"{evidence}But it expected {expected:,.0f} falls and there were {seen:,}, so the risks that it would show "
            "to staff are wrong, or fall reporting has changed.",
        )
    headline = f"Keep the {model} setting the band." if is_on else f"Let the {model} set the band."
    return Advice("use_model", headline, f"{evidence}It beat the rules in training, and again on these later patients.")


def _about_rules(options: Options, at: Landmarks, site: Site) -> Advice:
    if at.auc("rules").estimate.low <= 0.5:
        return Advice(
            "rules_not_shown",
            "Do not rely on the rules yet.",
            "This history does not show that they pick out those who fall better than chance. Check with `fallwatch "
            "profile` that their inputs arrive, or judge them on a longer history.",
        )
    if not options.scale:
        reason = "They pick out those who fall better than chance. The history has no scale to compare them with."
        return Advice("use_rules", "Use the rules, if the wards can take the pages.", reason)
    scale, gain = label_of(options.scale.score, site), (at.auc("rules") - at.auc(options.scale.score)).estimate
    if gain.high < 0:
        reason = f"{scale} alone ranks those who fall better than the rules do, beyond chance."
        return Advice("keep_scale", f"Keep to {scale}, and review the rules before they page anyone.", reason)
    if gain.low > 0:
        reason = f"They rank those who fall better than {scale} alone does, beyond chance. They read it, so keep it."
        return Advice("use_rules", f"Use the rules beside {scale}, if the wards can take the pages.", reason)
    reason = f"They do better than chance, but this history cannot tell them from {scale} alone."
    return Advice("no_gain_shown", f"Keep {scale}. The rules are not shown to add to it.", reason)
