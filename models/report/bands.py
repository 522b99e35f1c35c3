"""Where the bands would begin, and whether a model may set them."""

import numpy as np
from msgspec import Struct

from models.bundle import Bundle
from models.bundle.manifest import RiskModel
from models.dataset.landmarks import Landmarks
from models.document.sections import Section, Table, interval, number, percent
from models.judging.thresholds import Operating, operating
from models.judging.verdicts import validated, verdicts
from models.report.names import IN_A_SENTENCE, NAMES, score_names
from models.stats.cells import is_small, rate, rounding_for
from models.stats.discrimination import f1_threshold
from models.stats.estimates import Estimate
from schemas.settings.site import Site

SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
HEADINGS = ("Flag", "From risk", "Flagged", "Sensitivity", "PPV", "New flags per 100 beds", "Lead time, hours")


class ShownVerdict(Struct):
    auc_gain: Estimate
    sensitivity_gain: Estimate | None
    beats_rules: bool


def shown_verdicts(at: Landmarks) -> dict[RiskModel, ShownVerdict]:
    """A gain is hidden with either count that it lies between, since it and the other would give that one away."""
    falls, caught, found = int(at.fell.sum()), int((at.high_by_rules & at.fell).sum()), {}
    for name, verdict in verdicts(at).items():
        by_model = round(caught + verdict.sensitivity_gain.value * falls)
        is_hidden = is_small(caught, falls - caught, by_model, falls - by_model)
        found[name] = ShownVerdict(
            verdict.auc_gain, None if is_hidden else verdict.sensitivity_gain, verdict.beats_rules
        )
    return found


def against_rules_section(at: Landmarks, bundle: Bundle, *, is_doubted: bool) -> Section:
    found, winner = shown_verdicts(at), validated(at)
    rows = [
        (
            NAMES[name],
            interval(v.auc_gain, "+.3f"),
            interval(v.sensitivity_gain, "+.1%"),
            "No" if not v.beats_rules else "In doubt" if is_doubted else "Yes",
        )
        for name, v in found.items()
    ]
    if bundle.validated and found[bundle.validated].beats_rules and is_doubted:
        finding = (
            f"The {IN_A_SENTENCE[bundle.validated]}'s lead over the first-day rules is in doubt, for the reason on the "
            "first page. Do not turn on sets_band because of it."
        )
    elif bundle.validated and found[bundle.validated].beats_rules:
        finding = (
            f"The {IN_A_SENTENCE[bundle.validated]} beat the first-day rules. It sets the band if the site file has "
            "sets_band = true under [models], and until then runs silently beside them."
        )
    elif bundle.validated:
        finding = (
            f"The {IN_A_SENTENCE[bundle.validated]} beat the first-day rules in training, but is not shown to "
            "beat them on this history. Leave sets_band off in the site file, or turn it off."
        )
    elif winner:
        finding = (
            f"The {IN_A_SENTENCE[winner]} beat the first-day rules here, but was not shown to in training, so this "
            "bundle cannot set the band. Train again with this history included."
        )
    else:
        finding = "No model is shown to beat the first-day rules, so the rules keep the band."
    return Section(
        "Can a model set the band",
        [
            finding,
            "To beat the rules, a model must have the higher AUC, and must catch more falls when it flags as many "
            f"patients as the rules call high ({percent(rate(at.high_by_rules.sum(), len(at.fell)))}). Both paired "
            "intervals must lie above 0.",
            Table("Gain over the rules (95% interval)", ("Model", "AUC", "Sensitivity", "Beats the rules"), rows),
        ],
        {"against_rules": found, "validated": bundle.validated},
        finding,
    )


def thresholds_section(at: Landmarks, bundle: Bundle, site: Site) -> Section:
    today = [operating("First-day rules: high", None, at.high_by_rules, at)]
    names = score_names(at, site)
    for name, scale in at.scales.items():
        today.append(operating(f"{names[name]} {scale.high:g} or more", None, at.high_by_scale(name), at))
    points = {name: _points(name, at, bundle) for name in bundle.cutoffs}
    words = (
        "A new flag is one on a patient who had none at the midnight before, and lead time is the median from there to "
        "the fall. New flags are not pages, which the first page counts."
    )
    if points:
        words += (
            f" A model's high band begins where the budget of {bundle.data['alerts_per_100_beds']:g} new flags a day "
            "for each 100 beds runs out, and its low band holds a tenth of the falls. These rows go by its risk alone. "
            "On the ward, and on the first page, a fall or delirium also makes the band high. Their counts are "
            f"rounded, the falls to the nearest {rounding_for(int(at.fell.sum()))}."
        )
    return Section(
        "Thresholds and bands",
        [
            words,
            _table("Without a model", today),
            *(_table(NAMES[name], found) for name, found in points.items()),
        ],
        {"thresholds": {"rules": today} | points, "cutoffs": bundle.cutoffs},
    )


def _points(name: RiskModel, at: Landmarks, bundle: Bundle) -> list[Operating]:
    risks, cutoffs = at.scores[name], bundle.cutoffs[name]
    choices = {
        "High band, by the alert budget": cutoffs.high,
        "Moderate band and above": cutoffs.moderate,
        "Best F1, as in the paper": f1_threshold(risks, at.fell),
    } | {f"Top {share:.0%}": float(np.quantile(risks, 1 - share)) for share in SHARES}
    return [operating(choice, threshold, risks >= threshold, at) for choice, threshold in choices.items()]


def _table(title: str, points: list[Operating]) -> Table:
    rows = [
        (
            point.choice,
            "" if point.threshold is None else percent(point.threshold, 2),
            percent(point.share_flagged),
            percent(point.sensitivity),
            percent(point.ppv, 2),
            number(point.alerts_per_100_beds_a_day, 1),
            number(point.median_lead_hours),
        )
        for point in points
    ]
    return Table(title, HEADINGS, rows)
