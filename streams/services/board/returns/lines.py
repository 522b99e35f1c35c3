"""A line for each fall. What nobody recorded is written as unknown or left empty, and never as "no"."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from models.patient.fall_entries import CHECK_NAMES
from schemas.records.events import CareState
from schemas.records.outputs import Before, Fall
from schemas.records.outputs.anonymous import ERASED
from schemas.settings.site import Site
from schemas.write.sheets import Cell, Sheet, Verbatim
from streams.services.board.bed_days import month_of_fall
from streams.services.board.database import NO_WARD
from streams.services.board.history import History
from streams.services.board.huddle import DUE_WITHIN
from streams.services.board.needs import check_label
from streams.services.board.quality import Quality, why_left_out
from streams.services.board.returns.scope import UNKNOWN, Scope, UnitTypes
from streams.services.board.returns.timing import Timing, timing_of
from streams.services.board.wording import label, record_number

PLAN_STATES: tuple[CareState, ...] = ("in_place", "to_do", "declined", "not_needed")
NONE_RECORDED = "none recorded"
REPORTED, FOUND, UNREVIEWED = "reported", "found by Fallwatch", "not yet reviewed"
HEADINGS = (
    *("fall", "record_number", "stay", "age", "sex", "facility", "unit", "unit_type", "month", "date", "time"),
    *("time_zone", "time_from", "earliest", "latest", "counted_as", "found_by", "harm", "harm_score", "assisted"),
    *("head_strike", "codes", "last_scale", "last_score", "scored_at", "score_age_hours", "score_age_hours_at_most"),
    *("band_before", "assessment_done", "assessment_not_done"),
    *(f"plan_{state}" for state in PLAN_STATES),
    *(name for check in CHECK_NAMES for name in (check, f"{check}_at")),
    *(f"{check}_minutes" for check in DUE_WITHIN),
    *("in_doubt", "check_harm"),
)
Cells = dict[str, Cell]


class Line(NamedTuple):
    fall: Fall
    token: str | None
    ward: str
    month: str
    counted_as: str


def lines_of(register: list[tuple[str | None, Fall]], quality: Quality, scope: Scope, site: Site) -> Iterator[Line]:
    """Yield the falls of the Quality page, oldest first, with those that it leaves out of its rates."""
    for token, fall in register:
        ward, month = fall.ward or NO_WARD, month_of_fall(fall, site)
        if scope.has(ward, month):
            why_not = why_left_out(token, fall) or ("" if (ward, month) in quality.cells else "Outside the months held")
            kind = {"reported": REPORTED, "confirmed": FOUND}.get(fall.status, UNREVIEWED)
            yield Line(fall, token, ward, month, f"left out: {why_not.lower()}" if why_not else kind)


def lines_sheet(lines: list[Line], history: History, site: Site) -> Sheet:
    types = UnitTypes(site, history)
    rows = (_cells(line, history, types, site.at(line.fall.facility)) for line in lines)
    return Sheet("Falls", HEADINGS, [list(map(row.get, HEADINGS)) for row in rows])


def _cells(line: Line, history: History, types: UnitTypes, site: Site) -> Cells:
    fall, timing = line.fall, timing_of(line.fall)
    stay = history.stay(line.token) if line.token else None
    return {
        "fall": fall.fall,
        "record_number": record_number(fall.patient),
        "stay": None if fall.patient == ERASED else fall.stay,
        "age": stay.age if stay else None,
        "sex": (stay and stay.sex) or UNKNOWN,
        "facility": fall.facility,
        "unit": fall.ward or UNKNOWN,
        "unit_type": types.of(line.ward),
        "month": Verbatim(line.month),
        "counted_as": line.counted_as,
        **_when(timing, site),
        **_what(fall),
        **_last_scale(fall.before, timing, site),
        **_before(fall.before, site),
        **_checks(fall, timing, site),
    }


def _local(at: datetime | None, site: Site) -> datetime | None:
    return at and at.astimezone(site.zone)


def _when(timing: Timing, site: Site) -> Cells:
    first, last = (at and (timing.noon or at).astimezone(site.zone).date() for at in (timing.earliest, timing.latest))
    cells: Cells = {"date": first if first == last else None, "time_zone": site.timezone, "time_from": timing.source}
    if timing.at:
        return cells | {"time": Verbatim(timing.at.astimezone(site.zone).time().isoformat("minutes"))}
    return cells | {"earliest": _local(timing.earliest, site), "latest": _local(timing.latest, site)}


def _what(fall: Fall) -> Cells:
    sources = {
        "incident report": fall.status == "reported",
        "note": fall.notes or (fall.evidence and not fall.is_only_coded),
        "final coding": fall.coded or fall.is_only_coded,
    }
    return {
        "found_by": "; ".join(name for name, told in sources.items() if told) or UNKNOWN,
        "harm": fall.harm or UNKNOWN,
        "harm_score": fall.harm_score,
        "assisted": {True: "yes", False: "no", None: UNKNOWN}[fall.assisted],
        "head_strike": "mentioned in a note" if fall.head_strike else UNKNOWN,
        "codes": "; ".join(map(str, fall.coded)),
        "check_harm": "an injury is coded" if fall.coded and _understates_harm(fall) else None,
    }


def _understates_harm(fall: Fall) -> bool:
    """A report is often written before the X-ray, and is not corrected after it."""
    return fall.harm in (None, "none", "minor") and any(code.is_injury for code in fall.coded)


def _last_scale(before: Before | None, timing: Timing, site: Site) -> Cells:
    """If the fall's time is not known, the scale is the last before its earliest time, and its age is a range."""
    if not before:
        return {"last_scale": UNKNOWN}
    scales = {name: total for name, total in before.scales.items() if name in site.scales}
    if not (scales and before.scale_at):
        return {"last_scale": UNKNOWN if "scale" in before.doubt else NONE_RECORDED}
    least, most = (at and _hours(at - before.scale_at) for at in (timing.earliest, timing.latest))
    totals = list(scales.values())
    return {
        "last_scale": "; ".join(label(name, site) for name in scales),
        "last_score": float(totals[0]) if len(totals) == 1 else "; ".join(f"{total:g}" for total in totals),
        "scored_at": _local(before.scale_at, site),
        "score_age_hours": least,
        "score_age_hours_at_most": None if timing.at else most,
    }


def _hours(span: timedelta) -> float:
    return round(max(span / timedelta(hours=1), 0), 1)


def _before(before: Before | None, site: Site) -> Cells:
    if not before:
        return dict.fromkeys(("band_before", *(f"plan_{state}" for state in PLAN_STATES)), UNKNOWN)
    bands = " or ".join(before.bands or (before.band,))
    cells: Cells = {
        "band_before": "not scored here" if before.band == "none" else UNKNOWN if _is_lost(before, "band") else bands,
        "in_doubt": "; ".join(before.doubt),
    }
    if found := before.assessment:
        for name, parts in (("assessment_done", found.done), ("assessment_not_done", found.outstanding)):
            cells[name] = "; ".join(check_label(part, in_full=True) for part in parts)
    for state in PLAN_STATES:
        items = before.plan.with_state(state) if before.plan else ()
        unlisted = NONE_RECORDED if before.plan and not _is_lost(before, "plan") else UNKNOWN
        cells[f"plan_{state}"] = "; ".join(site.intervention(item).label for item in items) or unlisted
    return cells


def _is_lost(before: Before, aspect: str) -> bool:
    return before.incomplete and aspect in before.doubt


def _checks(fall: Fall, timing: Timing, site: Site) -> Cells:
    cells: Cells = dict.fromkeys(CHECK_NAMES, UNKNOWN)
    for check in fall.checks:
        if check.state != "to_do":
            cells[check.check] = check.state.replace("_", " ") + (" (entries differ)" if check.differs else "")
        if check.state == "done" and check.done_at:
            cells[f"{check.check}_at"] = _local(check.done_at, site)
            if timing.at and check.done_at >= timing.at:
                cells[f"{check.check}_minutes"] = -((timing.at - check.done_at) // timedelta(minutes=1))  # rounded up
    return cells
