"""Whether the model or the rules should be looked at again, and why.

The page is read every month, so a test of chance must be three standard errors out before it gives a reason.
"""

import math
from datetime import date, datetime, timedelta
from typing import NamedTuple

from models.bundle import Bundle
from models.bundle.manifest import RiskModel
from models.judging.traits import FEWEST_NIGHTS, LEVELS, Shift, is_miscalibrated, shares_of, shifts, trait_label
from schemas.settings.site import Site
from streams.services.board.history import History
from streams.services.board.performance.figures import Performance, Sums, total, traits_in

RECENT_MONTHS = 3
FEWEST_FALLS = 30
STANDARD_ERRORS = 3
REVIEW_AFTER = timedelta(days=365)
DRIFTS_NAMED = 3


class Watched(NamedTuple):
    kind: RiskModel
    name: str


class SecondLook(NamedTuple):
    months: list[str]
    """These are the latest months, on which every check is made."""
    reasons: list[str]
    unchecked: list[str]
    """These say which checks could not be made yet."""
    due: date | None
    shifts: list[Shift]
    baseline: str


def watched_in(bundle: Bundle) -> Watched | None:
    """Return the model that may set the band, or failing that the first that the bundle has."""
    models: dict[RiskModel, str | None] = {
        "cox": bundle.cox.name if bundle.cox else None,
        "boosted": bundle.boosted.name if bundle.boosted else None,
    }
    return next(
        (Watched(kind, name) for kind, name in models.items() if name and bundle.validated in (None, kind)), None
    )


def second_look(figures: Performance, history: History, bundle: Bundle, now: datetime, site: Site) -> SecondLook:
    by_month, watched = figures.by_month(), watched_in(bundle)
    months = [month for month, sums in by_month.items() if sums.banded_days]
    recent, first = months[-RECENT_MONTHS:], months[:-RECENT_MONTHS][:RECENT_MONTHS]
    lately, at_first = (total(by_month[month] for month in period) for period in (recent, first))
    reasons, unchecked = [], []
    nights = [night for night in figures.nights if watched and night.model == watched.name and night.month in recent]
    if lately.falls < FEWEST_FALLS:
        unchecked.append(f"The share of falls flagged needs {FEWEST_FALLS} falls, and there are {lately.falls}.")
    else:
        reasons += _fewer_flagged(lately, at_first, _promised(bundle, site))
    if watched:
        expected, seen = sum(night.expected for night in nights), sum(night.seen for night in nights)
        if max(expected, seen) < FEWEST_FALLS:
            unchecked.append(f"Calibration needs {FEWEST_FALLS} falls, seen or expected, under this model.")
        reasons += _miscalibrated(expected, seen)
    trained = bundle.data.get("traits") if watched else None
    before, after = trained or shares_of(traits_in(history, first)), shares_of(traits_in(history, recent))
    baseline, moved = "in training" if trained else "in the first months", []
    if before is not None and after is not None:
        usual = bundle.data.get("risks", {}).get(watched.kind) if watched and trained else None
        if usual and (scored := sum(night.nights for night in nights)) >= FEWEST_NIGHTS:
            # A risk record does not list the results that the trees read, so their drift shows only in the risk.
            trait, level = f"risk:{usual['level']}", LEVELS.index(usual["level"])
            before = before | {trait: usual["share"]}
            after[trait] = sum(night.nights for night in nights if night.level > level) / scored
        moved = shifts(before, after)
        reasons += _drifted(moved, baseline, site)
    elif after is not None:
        unchecked.append("Drift needs earlier months to compare with.")
    else:
        unchecked.append(f"Drift needs the scores of {FEWEST_NIGHTS:,} patient-nights.")
    due = date.fromisoformat(bundle.data["to"]) + REVIEW_AFTER if watched and "to" in bundle.data else None
    if due and due <= now.date():
        reasons.append("The history that the model learnt from ended more than a year ago.")
    if watched and bundle.data.get("mapping", site.mapping_version) != site.mapping_version:
        reasons.append("The site file's mappings or rules have changed since the model was trained.")
    return SecondLook(recent, reasons, unchecked, due, moved, baseline)


def _promised(bundle: Bundle, site: Site) -> Sums | None:
    """Return the falls that training expected the band to flag, whichever score sets it now."""
    score = bundle.validated if site.models.sets_band and bundle.validated else "rules"
    found = bundle.data.get("falls_flagged", {}).get(score)
    return Sums(falls=found["falls"], flagged=found["flagged"]) if found else None


def _fewer_flagged(lately: Sums, at_first: Sums, promised: Sums | None) -> list[str]:
    reasons, share = [], lately.flagged / lately.falls
    if lately.share_flagged is not None and share <= lately.share_flagged:
        reasons.append(
            f"The high band held {share:.0%} of the falls and {lately.share_flagged:.0%} of the patients, which is no "
            "better than chance."
        )
    for earlier, when in ((promised, "in training"), (at_first, "in the first months")):
        if earlier and earlier.falls >= FEWEST_FALLS:
            both, before = total((lately, earlier)), earlier.flagged / earlier.falls
            pooled = both.flagged / both.falls
            error = math.sqrt(pooled * (1 - pooled) * (1 / lately.falls + 1 / earlier.falls))
            if before - share > STANDARD_ERRORS * error:
                reasons.append(f"Only {share:.0%} of falls were flagged beforehand, against {before:.0%} {when}.")
    return reasons


def _miscalibrated(expected: float, seen: int) -> list[str]:
    if max(expected, seen) < FEWEST_FALLS or not is_miscalibrated(expected, seen, STANDARD_ERRORS):
        return []
    way = "too low" if seen > expected else "too high, or fall reports are missing"
    return [f"The model expected {expected:,.0f} falls and there were {seen:,}, so its risks are {way}."]


def _drifted(moved: list[Shift], baseline: str, site: Site) -> list[str]:
    drifted = [shift for shift in moved if shift.has_drifted]
    reasons = [
        f"{trait_label(shift.trait, site)}: {shift.now:.0%} of patients, against {shift.before:.0%} {baseline}."
        for shift in drifted[:DRIFTS_NAMED]
    ]
    if rest := len(drifted[DRIFTS_NAMED:]):
        reasons.append(f"Other inputs that have drifted: {rest}. They are listed below.")
    return reasons
