"""What has changed on a ward during the shift that is being handed over."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import groupby, pairwise

from models.features.labels import capitalised
from schemas.records.outputs import Fall, Risk
from schemas.settings.site import Site
from streams.services.board.database import NO_WARD, stay_token
from streams.services.board.history import History
from streams.services.board.huddle import unchecked
from streams.services.board.needs import assessment_changes
from streams.services.board.ward import Row
from streams.services.board.wording import charted_scales, label

HANDOVER_LASTS = timedelta(hours=2)
"""A sheet printed this soon after a shift begins still covers the shift before."""
TOLD_OTHERWISE = frozenset({"fall_in_stay", "new_sedative", "scale_high", "scale_moderate", "model"})
ENDINGS = {"fall_in_stay": "Fall dismissed or withdrawn", "nurse_concern": "Concern withdrawn"}
HARMS = {"none": "no harm", "death": "fatal"}


def shift_start(now: datetime, site: Site) -> datetime:
    today = now.astimezone(site.zone).date()
    starts = [
        datetime.combine(today - timedelta(days=back), start, site.zone).astimezone(UTC)
        for back in range(3)
        for start in site.board.shifts
    ]
    return max(start for start in starts if start <= now - HANDOVER_LASTS)


def falls_since(history: History, token: str, since: datetime, site: Site, on_ward: str | None = None) -> list[str]:
    """A fall is news if it happened or its record changed. A ward that a patient has left is told only of its own."""
    falls = [fall for fall in history.falls_in_stay(token) if max(fall.at, fall.as_of or fall.at) >= since]
    return [_fall(fall, site) for fall in falls if on_ward in (None, fall.ward or NO_WARD)]


def _fall(fall: Fall, site: Site) -> str:
    when = "time not known" if fall.between else f"{fall.at.astimezone(site.zone):%a %H:%M}"
    words = [label(fall.status, site), when]
    if fall.harm:
        words.append(HARMS.get(fall.harm, f"{fall.harm} harm"))
    if fall.head_strike:
        words.append("head strike")
    if fall.status != "doubtful" and not fall.is_only_coded and unchecked(fall):
        words.append("checks to record")
    return ", ".join(words)


def changes_since(history: History, row: Row, since: datetime, site: Site) -> list[tuple[datetime, list[str]]]:
    """Return every step in the shift, even one that was undone, under the minute of its score."""
    scores = _scores(history, row, since)
    is_new = bool(scores) and scores[0].as_of >= since
    changes = [(scores[0].as_of, _arrival(scores[0], since))] if is_new else []
    for old, new in pairwise(scores):
        changes += [(new.as_of, words) for words in (*_band(old, new, is_new), *_differences(old, new, site))]
    minutes = groupby(changes, key=lambda change: change[0].replace(second=0, microsecond=0))
    return [(minute, [words for _, words in group]) for minute, group in minutes]


def _scores(history: History, row: Row, since: datetime) -> list[Risk]:
    """Return the scores from the one that stood at `since`.

    Until a merge, each of two numbers has only part of the chart, so their differences are no change in the patient.
    The number that came first is therefore followed until it is merged.
    """
    before, followed = history.score_before(row.token, since.timestamp()), list[Risk]()
    for score in (*([before] if before else ()), *history.scores(row.token, since.timestamp())):
        last = followed[-1] if followed else score
        if (last.patient, last.stay) != (score.patient, score.stay) and score != row.risk:
            end = history.stay(stay_token(last.patient, last.stay))
            if end and (end.status != "merged" or (score.as_of, score.order) < (end.as_of, end.order)):
                continue
        followed.append(score)
    return followed


def _arrival(first: Risk, since: datetime) -> str:
    if first.admitted_at and first.admitted_at >= since:
        return "Admitted"
    return f"First {'seen' if first.band == 'none' else 'scored'}"


def _band(before: Risk, now: Risk, is_new: bool) -> list[str]:
    """A new patient is unknown for a while, which is no news."""
    if before.band == now.band or "none" in (before.band, now.band) or (is_new and before.band == "unknown"):
        return []
    return [f"{before.band.capitalize()} to {now.band}"]


def _differences(before: Risk, now: Risk, site: Site) -> list[str]:
    changes = assessment_changes(before, now)
    if before.ward != now.ward:
        changes.append(f"Came from {before.ward or 'another place'}")
    elif before.bed != now.bed:
        changes.append(f"Moved from bed {before.bed or 'unknown'}")
    if before.status != now.status:
        changes.append("Went on leave" if now.status == "on_leave" else "Back from leave")
    return [*changes, *_scales(before, now, site), *_factors(before, now, site), *_drugs(before, now)]


def _scales(before: Risk, now: Risk, site: Site) -> Iterator[str]:
    """A record has one time for all its scales, so only where there is one scale can a correction be told."""
    if "none" in (before.band, now.band):
        return
    was, totals = charted_scales(before, site), charted_scales(now, site)
    is_corrected = len(totals) == 1 and before.scale_at and now.scale_at and now.scale_at <= before.scale_at
    for scale, total in totals.items():
        if scale not in was:
            yield f"{label(scale, site)} {total:g}"
        elif was[scale] != total:
            yield f"{label(scale, site)} {was[scale]:g} {'corrected to' if is_corrected else 'to'} {total:g}"
    yield from (f"No longer: {label(scale, site)} {total:g}" for scale, total in was.items() if scale not in totals)


def _factors(before: Risk, now: Risk, site: Site) -> Iterator[str]:
    was, details = ({factor.name: factor.detail for factor in risk.factors} for risk in (before, now))
    for name, detail in details.items():
        if name == "nurse_concern" and detail != was.get(name):
            yield capitalised(detail.replace(f"{was[name]}; ", "also raised: ", 1) if name in was else detail)
        elif name not in was and name not in TOLD_OTHERWISE:
            yield f"New: {label(name, site).lower()}"
    for name in (name for name in was if name not in details):
        if name in ENDINGS:
            yield ENDINGS[name]
        elif name not in TOLD_OTHERWISE:
            yield f"No longer: {label(name, site).lower()}"


def _drugs(before: Risk, after: Risk) -> list[str]:
    was, now = ([drug for drug in risk.drugs if drug not in risk.as_needed] for risk in (before, after))
    started = [f"Started {drug}" for drug in now if drug not in was]
    return started + [f"No longer on {drug}" for drug in was if drug not in now]
