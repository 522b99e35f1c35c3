"""Whether the hospital can stop filling in a fall-risk scale."""

from typing import Literal

import numpy as np

from models.dataset.landmarks import Landmarks, without_scale
from models.document.sections import Section, Table, interval
from models.features.labels import label_of
from models.judging.verdicts import RISK_MODELS
from models.report.names import IN_A_SENTENCE, score_names
from models.report.ward_terms import more_of_100
from models.stats.cells import SMALLEST_CELL, is_small, rate
from models.stats.discrimination import auc, flag_share, sensitivity
from models.stats.estimates import Estimate
from schemas.settings.site import Site

Standing = Literal["yes", "not_yet", "in_doubt"]
"""This is the answer if a model does better than the scale, by whether the model may set the band."""
ANSWERS = {
    "yes": "For predicting falls, the {} scale can be dropped once the model sets the band",
    "not_yet": "Keep the {} scale for now: a model does better, but none may yet take the band from the rules",
    "in_doubt": "Keep the {} scale for now: the model's figures are in doubt",
    "no": "Keep the {} scale",
    "not_shown": "This history does not show that the {} scale can be dropped",
}


def scale_section(scale: str, best: str, at: Landmarks, site: Site, standing: Standing, *, refitted: bool) -> Section:
    """Compare a scale, at its own high cut-off, with the rules and with each model with and without it.

    The answer is for the model `best`. `refitted` says that the models without the scale were trained so, and not
    merely scored with it blank.
    """
    label, totals, cut_off = label_of(scale, site), at.rows.feature(scale), site.scales[scale].high
    title, key, scored = f"Can the {label} scale be dropped", f"drop_{scale}", ~np.isnan(totals)
    fell, patients = at.fell[scored], at.patients[scored]
    share = rate((totals[scored] >= cut_off).sum(), scored.sum())
    if fell.sum() < SMALLEST_CELL or not share or share == 1:
        return Section(title, [f"Too few patients who fell had a {label} score to say."], {key: None})
    compared = (scale, "rules", *(name for model in RISK_MODELS for name in (model, without_scale(model, scale))))
    scores = {name: at.scores[name][scored] for name in compared if name in at.scores}
    caught = {name: sensitivity(flag_share(score, share), fell, patients) for name, score in scores.items()}
    areas = {name: auc(score, fell, patients) for name, score in scores.items()}
    hidden = {name for name, one in caught.items() if is_small(n := round(one.value * fell.sum()), fell.sum() - n)}

    def gain_of(name: str, over: str) -> Estimate | None:
        """A gain would give away a hidden count, since the other count is shown."""
        return None if name == over or hidden & {name, over} else (caught[name] - caught[over]).estimate

    figures = {
        name: {
            "sensitivity": None if name in hidden else each.estimate,
            "sensitivity_gain": gain_of(name, scale),
            "auc": areas[name].estimate,
            "auc_gain": (areas[name] - areas[scale]).estimate if name != scale else None,
        }
        for name, each in caught.items()
    }
    names = score_names(at, site)
    blind = without_scale(best, scale)
    gain, added = (caught[blind] - caught[scale]).estimate, gain_of(best, blind)
    answer = standing if gain.low > 0 else "no" if gain.high < 0 else "not_shown"
    finding = f"{ANSWERS[answer].format(label)}."
    if gain_of(blind, scale) and answer != "in_doubt":
        finding += (
            f" Flagging as many patients as {label} does, the {IN_A_SENTENCE[best]} without it flags "
            f"{more_of_100(gain)}."
        )
    if added and answer != "in_doubt":
        finding += f" Given {label} as well, it then flags {more_of_100(added)}."
    how = f"Models without {label} were trained without it." if refitted else f"Without {label} means with it blank."
    specs = (".1%", "+.1%", ".3f", "+.3f")
    rows = [[names[name], *map(interval, found.values(), specs)] for name, found in figures.items()]
    rows[0][2] = rows[0][4] = ""  # the scale has no gain over itself
    return Section(
        title,
        [
            finding,
            f"Among patients with a {label} score, {share:.1%} score {cut_off:g} or more. Every score flags that same "
            f"share here, with ties drawn by lot, and the gains are paired. {how} The first-day rules read {label}, "
            "and need a scale to call anyone low, so turn the model on first. The assessment may also prompt care "
            "that this history cannot show.",
            Table("At the same share flagged (95% interval)", ("Score", "Sensitivity", "Gain", "AUC", "Gain"), rows),
        ],
        {key: {"answer": answer, "model": best, "share_flagged": share, f"{scale}_adds": added, "scores": figures}},
        finding,
    )
