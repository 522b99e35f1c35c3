"""What has changed on a ward during the shift that is being handed over."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

from schemas.records.outputs import Fall, Risk
from schemas.settings.site import Site
from streams.services.board.history import History
from streams.services.board.needs import assessment_changes
from streams.services.board.ward import Row
from streams.services.board.wording import charted_scales, label

HANDOVER_LASTS = timedelta(hours=2)
"""A sheet printed this soon after a shift begins still covers the shift before."""
TOLD_OTHERWISE = frozenset({"fall_in_stay", "new_sedative", "scale_high", "scale_moderate", "model"})


def shift_start(now: datetime, site: Site) -> datetime:
    today = now.astimezone(site.zone).date()
    starts = [
        datetime.combine(today - timedelta(days=back), start, site.zone).astimezone(UTC)
        for back in range(3)
        for start in site.board.shifts
    ]
    return max(start for start in starts if start <= now - HANDOVER_LASTS)


def changes_since(history: History, row: Row, since: datetime, site: Site) -> list[str]:
    """Every step in the shift, even one that was undone. A fall is news if it happened or its status changed."""
    falls = [fall for fall in history.falls_in_stay(row.token) if max(fall.at, fall.as_of or fall.at) >= since]
    changes = [_fall(fall, site.at(row.risk.facility)) for fall in falls]
    before, scores = (
        history.score_before(row.token, since.timestamp()),
        history.scores_since(row.token, since.timestamp()),
    )
    if not before:
        admitted = row.risk.admitted_at and row.risk.admitted_at >= since
        changes.append(
            "Admitted" if admitted else f"First {'seen' if row.risk.band == 'none' else 'scored'} in this shift"
        )
    steps = list(pairwise([before, *scores] if before else scores))
    changes += [f"Band was {old.band}" for old, new in steps if old.band != new.band and _is_a_band(old, new, before)]
    return list(dict.fromkeys([*changes, *(words for old, new in steps for words in _differences(old, new, site))]))


def _is_a_band(old: Risk, new: Risk, at_start: Risk | None) -> bool:
    """A new patient is unknown for a while, which is no news."""
    return "none" not in (old.band, new.band) and (old.band != "unknown" or at_start is not None)


def _fall(fall: Fall, site: Site) -> str:
    when = "time not known" if fall.between else f"{fall.at.astimezone(site.zone):%a %H:%M}"
    return f"{label(fall.status, site)}, {when}"


def _differences(before: Risk, now: Risk, site: Site) -> list[str]:
    changes = assessment_changes(before, now)
    if before.ward != now.ward:
        changes.append(f"Came from {before.ward or 'another place'}")
    elif before.bed != now.bed:
        changes.append(f"Moved from bed {before.bed or 'unknown'}")
    if before.status != now.status:
        changes.append("Went on leave" if now.status == "on_leave" else "Back from leave")
    changes += [
        f"{label(scale, site)} {before.scales[scale]:g} to {value:g}"
        for scale, value in charted_scales(now, site).items()
        if before.scales.get(scale, value) != value
    ]
    told = TOLD_OTHERWISE | {factor.name for factor in before.factors}
    for factor in (factor for factor in now.factors if factor.name not in told):
        changes.append(f"New: {factor.detail if factor.name == 'nurse_concern' else label(factor.name, site).lower()}")
    still = TOLD_OTHERWISE | {factor.name for factor in now.factors}
    changes += [f"No longer: {label(one.name, site).lower()}" for one in before.factors if one.name not in still]
    return changes + drug_changes(before, now)


def drug_changes(before: Risk, after: Risk) -> list[str]:
    was, now = ([drug for drug in risk.drugs if drug not in risk.as_needed] for risk in (before, after))
    started = [f"Started {drug}" for drug in now if drug not in was]
    return started + [f"No longer on {drug}" for drug in was if drug not in now]
