"""Finds a marked rise in how much of a drug a patient has, or how often. Every threshold here is a convention."""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from schemas.records.events import UNDATED, Medication

DAY = timedelta(hours=20)
"""This is short of 24 hours, so that a daily dose that comes early is not counted twice."""
USUAL_OVER = timedelta(days=2)
SOUGHT_FOR = timedelta(days=3)
SETTLED_AFTER = timedelta(hours=12)
"""An order that is changed sooner than this was being corrected, or was one part of a regimen."""
SAME_RISE = timedelta(hours=24)


class Regimen(NamedTuple):
    """A regimen is one version of a scheduled order or of a medicine from home, and when it was in force."""

    order: Medication
    start: datetime
    end: datetime


Rise = tuple[datetime, str]
"""When a rise began, and the fact that showed it."""


def last_rise(doses: list[Medication], regimens: list[Regimen], after: datetime) -> Rise | None:
    """Return the latest rise, if it began after that time. The doses are in time order."""
    if not _signs(doses, regimens, after):
        return None
    signs = sorted(_signs(doses, regimens, UNDATED))
    begins = [sign for n, sign in enumerate(signs) if not n or sign[0] - signs[n - 1][0] > SAME_RISE]
    return begins[-1] if begins[-1][0] > after else None


def _signs(doses: list[Medication], regimens: list[Regimen], after: datetime) -> list[Rise]:
    signs = [
        (one.start, one.order.id)
        for one in regimens
        if one.start > after and (_order_rose(one, regimens, doses) or _added_up(one, regimens))
    ]
    if doses and doses[-1].at > after:
        signs += [(dose.at, dose.id) for dose in _risen_doses(doses, regimens, after)]
    return signs


def _is_more_often(times: float, usual: float) -> bool:
    usual = max(usual, 1)
    return times >= max(2 * usual, usual + 2)


def _is_double(amount: float, usual: float) -> bool:
    return usual > 0 and round(amount, 6) >= round(2 * usual, 6)


def _same_route(one: Medication, other: Medication) -> bool:
    return one.route == other.route or "injected" not in (one.route, other.route)


def _comparable(one: Medication, other: Medication) -> bool:
    return bool(one.unit) and one.unit == other.unit and _same_route(one, other)


def _days(doses: list[Medication]) -> list[list[Medication]]:
    """Return the doses of the day that ends with each of them."""
    times = [dose.at for dose in doses]
    return [doses[bisect_right(times, at - DAY) : n + 1] for n, at in enumerate(times)]


def _risen_doses(doses: list[Medication], regimens: list[Regimen], after: datetime) -> Iterator[Medication]:
    """Compare each recent day's doses with the busiest of the days before, and with what is ordered."""
    times, days = [dose.at for dose in doses], _days(doses)
    known = (*doses, *(one.order for one in regimens))
    least = min([one.amount for one in known if one.amount], default=0)
    for n in range(bisect_right(times, max(after, times[-1] - SOUGHT_FOR)), len(doses)):
        dose, today, opens = doses[n], days[n], times[n] - DAY
        may_be_larger = _is_double(dose.amount, least)
        if not may_be_larger and not _is_more_often(len(today), 1):
            continue
        has_history = times[0] <= opens - DAY
        current = [one.order for one in regimens if one.start <= dose.at and one.end > opens - USUAL_OVER]
        orders = [order for order in current if not (order.as_needed and has_history)]
        if not has_history and not any(order.per_day for order in orders):
            continue
        before = slice(bisect_right(times, opens - USUAL_OVER), n + 1 - len(today))
        usual = max([*(order.per_day for order in orders), *map(len, days[before])], default=0)
        is_more_often = _is_more_often(len(today), usual) and not _is_step_down(dose, doses[before])
        if is_more_often or (may_be_larger and _is_larger(today, doses[before], orders)):
            yield dose


def _is_step_down(dose: Medication, before: list[Medication]) -> bool:
    return dose.route == "oral" and bool(before) and all(one.route == "injected" for one in before)


def _is_larger(today: list[Medication], before: list[Medication], orders: list[Medication]) -> bool:
    """The last dose must have doubled, and the day's total with it."""
    dose = today[-1]
    alike = [one for one in before if _comparable(dose, one)]
    ordered = [order for order in orders if _comparable(dose, order)]
    if not _is_double(dose.amount, max([one.amount for one in (*alike, *ordered)], default=0)):
        return False
    totals = [sum(one.amount for one in day) for day in _days(alike)]
    usual = max([*totals, *(order.amount * order.per_day for order in ordered)])
    return not usual or _is_double(sum(one.amount for one in today if _comparable(dose, one)), usual)


def _order_rose(new: Regimen, regimens: list[Regimen], doses: list[Medication]) -> bool:
    """Compare a scheduled order with each that was in force in the days before, or failing those with the doses."""
    order = new.order
    if order.from_home:
        if order.as_needed or not any(_replaces(new, one) for one in regimens if one.order.from_home):
            return False
        regimens = [one for one in regimens if one.start < new.start]
    earlier = [
        one
        for one in regimens
        if one is not new and (one.order.from_home or one.start < new.start) and one.end > new.start - USUAL_OVER
    ]
    if not earlier:
        before = [dose for dose in doses if new.start - USUAL_OVER < dose.at < new.start]
        has_history = bool(doses) and doses[0].at <= new.start - 2 * DAY and all(_same_route(order, d) for d in before)
        return has_history and _is_more_often(order.per_day, max(map(len, _days(before)), default=0))
    is_settled = any(one.order.from_home or one.start <= new.start - SETTLED_AFTER for one in earlier)
    alike = [one.order for one in earlier if _same_route(order, one.order)]
    return is_settled and bool(alike) and all(_asks_more(order, other) for other in alike)


def _replaces(new: Regimen, old: Regimen) -> bool:
    """An order often keeps its "home med" comment when the hospital changes it."""
    return old.start < new.start and old.end - SETTLED_AFTER <= new.start


def _added_up(new: Regimen, regimens: list[Regimen]) -> bool:
    """Whether the orders that were made together ask for double the day's total of those before them.

    The older orders are not added to the new, since their stops may be still to come.
    """
    settled = new.start - SETTLED_AFTER
    recent = [one for one in regimens if one.end > new.start - USUAL_OVER and not one.order.as_needed]
    added = [one for one in recent if not one.order.from_home and settled < one.start <= new.start < one.end]
    if new.order.from_home or len(added) < 2:
        return False
    home = [one for one in recent if one.order.from_home]
    own = [one for one in recent if not one.order.from_home and one.start <= settled]
    if not all(one.order.per_day and _comparable(new.order, one.order) for one in (*added, *home, *own)):
        return False
    usual = max((_daily(group, one.start) for group in (home, own) for one in group), default=0)
    return _is_double(_daily(added, new.start), usual)


def _daily(regimens: list[Regimen], at: datetime) -> float:
    return sum(one.order.amount * one.order.per_day for one in regimens if one.start <= at < one.end)


def _asks_more(order: Medication, other: Medication) -> bool:
    has_times = order.per_day and other.per_day
    if not _comparable(order, other):
        return bool(has_times) and _is_more_often(order.per_day, other.per_day)
    if has_times:
        return _is_double(order.amount * order.per_day, other.amount * other.per_day)
    return _is_double(order.amount, other.amount)
