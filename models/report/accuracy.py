"""Every score on the same patients: discrimination, calibration and net benefit."""

import numpy as np

from models.dataset.landmarks import Landmarks
from models.document.sections import Line, Plot, Section, Table, diagonal, interval, number, percent, roc_plot
from models.judging.verdicts import RISK_MODELS
from models.report.names import NAMES, score_colours, score_names
from models.stats.arrays import Floats, Mask
from models.stats.calibration import benefit_of, calibration_by_tenths, net_benefit
from models.stats.cells import blurred, is_small
from models.stats.discrimination import GRID, average_precision, blunted, precision_curve, roc_curve
from schemas.settings.site import Site


def discrimination_section(at: Landmarks, site: Site) -> Section:
    names, colours, grid = score_names(at, site), score_colours(at), GRID.tolist()
    areas = {name: at.auc(name).estimate for name in names}
    precision = {name: average_precision(at.scores[name], at.fell) for name in names}
    hidden = [name for name, flags in _fixed_flags(at).items() if _is_hidden(flags, at)]
    drawn = {name: blunted(at.scores[name], at.fell) for name in colours if name not in hidden}
    roc = {name: roc_curve(scores, at.fell).tolist() for name, scores in drawn.items()}
    ppv = {name: precision_curve(scores, at.fell).tolist() for name, scores in drawn.items()}
    rows = [(names[n], interval(areas[n]), percent(precision[n], 2), percent(at.coverage.get(n, 1), 0)) for n in names]
    roc_lines = [Line(names[name], grid, y, colour=colours[name]) for name, y in roc.items()]
    ppv_lines = [Line(names[name], grid[1:], y, colour=colours[name]) for name, y in ppv.items()]
    chance = Line("Chance", [0, 1], [float(at.fell.mean())] * 2, "guide")
    return Section(
        "Who will fall in the next 24 hours",
        [
            "The AUC is the chance that a patient who goes on to fall scored above one who does not: 0.5 is a coin's "
            "toss. Intervals allow for one patient being counted at many midnights. Where a scale had not been filled "
            "in, it is given its median. Each curve is drawn straight through ten falls at a time, "
            "to hide the few that lie between two thresholds.",
            Table("On the same patients", ("Score", "AUC (95% interval)", "Average precision", "Known for"), rows),
            roc_plot("ROC curves", [*roc_lines, diagonal("Chance")]),
            Plot("Precision and recall", "Sensitivity", "PPV", [*ppv_lines, chance], "xy", (0, None)),
        ],
        {
            "auc": {name: area.value for name, area in areas.items()},
            "auc_intervals": areas,
            "average_precision": precision,
            "roc": {"false_positive_rate": grid, "sensitivity": roc},
            "precision_recall": {"sensitivity": grid[1:], "ppv": ppv},
        },
    )


def calibration_section(at: Landmarks, site: Site) -> Section:
    names, colours = score_names(at, site), score_colours(at)
    risks: dict[str, Floats] = {name: at.scores[name] for name in RISK_MODELS if name in at.scores}
    curves = {name: calibration_by_tenths(risk, at.fell) for name, risk in risks.items()}
    top = max(x for curve in curves.values() for x in curve.predicted)
    lines = [Line(names[name], c.predicted, c.observed, "points", colour=colours[name]) for name, c in curves.items()]
    thresholds = np.linspace(0, min(8 * at.fell.mean(), 0.5), 41)[1:].tolist()
    fixed = {name: flags for name, flags in _fixed_flags(at).items() if not _is_hidden(flags, at)}
    fixed["everyone"] = np.ones(len(at.fell), bool)
    benefit = {name: [_blurred_benefit(risk >= t, at, t) for t in thresholds] for name, risk in risks.items()}
    benefit |= {name: [_benefit(flags, at, t) for t in thresholds] for name, flags in fixed.items()}
    decisions = [
        Line(names[name], thresholds, y, colour=colours[name])
        if name in names
        else Line("Flag everyone", thresholds, y, "guide")
        for name, y in benefit.items()
    ]
    ratios = [(NAMES[name], number(curve.observed_over_expected, 2)) for name, curve in curves.items()]
    return Section(
        "Are the risks right, and worth acting on",
        [
            "Calibration compares predicted risks with the falls that followed, in tenths of the patients. A decision "
            "curve counts the falls that are flagged, less the false flags weighted by the risk at which staff would "
            "act: at 1%, flagging one fall is worth 99 false flags. Higher is better, and flagging nobody scores 0.",
            Plot("Calibration", "Predicted risk", "Observed", [*lines, diagonal("Perfect", top)], "xy"),
            Plot(
                "Decision curves", "Risk at which to act", "Net benefit per 1,000 beds a day", decisions, "x", (0, None)
            ),
            Table("Overall", ("Model", "Falls seen for each one expected"), ratios),
        ],
        {"calibration": curves, "decision_curves": {"threshold": thresholds, "net_benefit_per_1000": benefit}},
    )


def _fixed_flags(at: Landmarks) -> dict[str, Mask]:
    return {"rules": at.high_by_rules} | {scale: at.high_by_scale(scale) for scale in at.scales}


def _is_hidden(flags: Mask, at: Landmarks) -> bool:
    """Say whether these flags' counts are hidden in the tables, so that a curve through them would give them away."""
    return is_small((flags & at.fell).sum(), (~flags & at.fell).sum(), flags.sum(), (~flags).sum())


def _benefit(flags: Mask, at: Landmarks, threshold: float) -> float | None:
    return None if _is_hidden(flags, at) else 1000 * net_benefit(flags, at.fell, threshold)


def _blurred_benefit(flags: Mask, at: Landmarks, threshold: float) -> float | None:
    """A risk's curve has many thresholds, so its counts are rounded as the table of thresholds has them."""
    true, flagged = blurred(int((flags & at.fell).sum()), int(at.fell.sum())), blurred(int(flags.sum()), len(flags))
    if true is None or flagged is None:
        return None
    return 1000 * benefit_of(true, max(flagged - true, 0), threshold) / len(flags)
