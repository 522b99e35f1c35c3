"""What the report calls each score, the order that it lists them in, and their colours."""

from itertools import cycle

from models.dataset.landmarks import Landmarks, without_scale
from models.document import colours
from models.features.labels import capitalised, label_of
from models.judging.verdicts import RISK_MODELS
from schemas.settings.site import Site

NAMES = {"cox": "Cox model", "boosted": "Boosted model", "rules": "First-day rules"}
IN_A_SENTENCE = {"cox": "Cox model", "boosted": "boosted model", "rules": "first-day rules"}
BASELINES = {
    "stratify_estimate": "STRATIFY, estimated from codes",
    "esfp": "ESFP, approximated",
    "wgfp": "WGFP, approximated",
    "published": "Published Cox model",
}


def score_names(at: Landmarks, site: Site) -> dict[str, str]:
    """Return the title of each score in `at.scores`, in the order that the report lists them."""
    scales = {scale: capitalised(label_of(scale, site)) for scale in at.scales}
    without = {
        without_scale(model, scale): f"{NAMES[model]} without {label_of(scale, site)}"
        for scale in at.scales
        for model in RISK_MODELS
    }
    names = NAMES | scales | BASELINES | without | {"truth": "The simulator's true hazard"}
    return {score: title for score, title in names.items() if score in at.scores}


def score_colours(at: Landmarks) -> dict[str, str]:
    """Return the colour of each score in `at.scores` that is plotted. It is the same in every plot."""
    plotted = {"cox": colours.BLUE, "boosted": colours.RED, "rules": colours.GREEN}
    plotted |= zip(at.scales, cycle(colours.SCALE_COLOURS))
    plotted |= {"esfp": colours.ORANGE, "wgfp": colours.SKY, "truth": colours.BLACK}
    return {score: colour for score, colour in plotted.items() if score in at.scores}


def reported_scales(at: Landmarks, site: Site) -> list[str]:
    """Return the scales that the hospital records. With none, the report says so of the first that it could."""
    return list(at.scales) or list(site.scales)[:1]


def short_name(score: str, at: Landmarks, site: Site) -> str:
    """Return a score's name for the head of a narrow column."""
    return "Rules" if score == "rules" else "Model" if score in RISK_MODELS else score_names(at, site)[score]


def listed(names: list[str], joiner: str = "and") -> str:
    return f"{', '.join(names[:-1])} {joiner} {names[-1]}" if len(names) > 1 else names[0]
