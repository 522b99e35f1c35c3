"""The ways of flagging patients that a committee chooses between: its own scale, the rules, and the best model."""

from dataclasses import dataclass, replace
from typing import Any

from models.bundle import Bundle
from models.bundle.manifest import RiskModel
from models.dataset.landmarks import Landmarks
from models.dataset.rows import Rows
from models.judging.rehearsal import Pages, Rehearsal, Rehearse
from models.judging.traits import LEVELS, shares_of
from models.judging.verdicts import RISK_MODELS, verdicts
from models.stats.arrays import Floats, Mask
from models.stats.cells import SMALLEST_CELL, is_small


@dataclass
class Option:
    score: str
    flags: Mask
    """These are the midnights at which the patient would have been in the high band."""
    pages: Pages | None = None
    """A scale sends none."""

    def caught_and_missed(self, fell: Mask) -> tuple[int, int]:
        return int((self.flags & fell).sum()), int((~self.flags & fell).sum())

    def can_be_shown(self, fell: Mask) -> bool:
        return bool(fell.any()) and not is_small(*self.caught_and_missed(fell))


@dataclass
class Options:
    scale: Option | None
    rules: Option
    model: Option | None
    rehearsal: Rehearsal | None = None
    """This is the replay under the rules."""

    @property
    def listed(self) -> list[Option]:
        return [option for option in (self.scale, self.rules, self.model) if option]


def has_enough_falls(at: Landmarks) -> bool:
    return bool(min(at.fell.sum(), (~at.fell).sum()) >= SMALLEST_CELL)


def model_on_offer(bundle: Bundle, at: Landmarks) -> RiskModel | None:
    """Return the model that may set the band, or failing that the best one here."""
    ranked = verdicts(at) if has_enough_falls(at) else RISK_MODELS
    return bundle.validated or next((name for name in ranked if name in bundle.cutoffs), None)


def options_of(bundle: Bundle, rows: Rows, at: Landmarks, rehearse: Rehearse | None) -> Options:
    """The scale is the one that is filled in most often. Under a model, a fall or delirium is still high."""
    if not len(at.rows):
        return Options(None, Option("rules", at.fell), None)
    scale = max(at.scales, key=at.coverage.__getitem__, default=None)
    found = Options(Option(scale, at.high_by_scale(scale)) if scale else None, Option("rules", at.high_by_rules), None)
    if rehearse:
        found.rehearsal = rehearse(Bundle())
        found.rules.pages = Pages(found.rehearsal, rows)
    if name := model_on_offer(bundle, at):
        found.model = Option(name, (at.scores[name] >= bundle.cutoffs[name].high) | at.rows["always_high"])
        if rehearse:
            cox, boosted = (bundle.cox, None) if name == "cox" else (None, bundle.boosted)
            alone = replace(bundle, validated=name, cox=cox, boosted=boosted, severity=None)
            found.model.pages = Pages(rehearse(alone), rows)
    return found


def baseline_of(options: Options, at: Landmarks) -> dict[str, Any]:
    """Return what the board compares with after go-live, for the bundle's manifest. It holds no small count."""
    flagged = {
        option.score: {"falls": int(at.fell.sum()), "flagged": option.caught_and_missed(at.fell)[0]}
        for option in (options.rules, options.model)
        if option and option.can_be_shown(at.fell)
    }
    counts = dict(options.rehearsal.traits) if options.rehearsal else {}
    shares = shares_of({trait: count for trait, count in counts.items() if not is_small(count)}) or {}
    return {
        "falls_flagged": flagged,
        "traits": {trait: round(share, 3) for trait, share in shares.items()},
        "risks": {name: _usual_risk(at.scores[name]) for name in RISK_MODELS if name in at.scores},
    }


def _usual_risk(risks: Floats) -> dict[str, float]:
    """Return the level that comes nearest to halving the patients, and the share who are at or above it."""
    level = min(LEVELS, key=lambda level: abs((risks >= level).mean() - 0.5))
    return {"level": level, "share": round(float((risks >= level).mean()), 2)}
