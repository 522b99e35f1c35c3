"""Sorts fall reports into falls, and matches those falls with the ones that notes describe."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from models.patient import fall_wording as wording
from models.patient.fall_groups import Group, stay_during, stay_named
from models.patient.fall_notes import SAME_MOMENT
from models.patient.fall_passages import DAY, ONE_SHIFT, gap
from models.patient.stays import LEAD_IN, Stay
from schemas.records.events import FallReport

FIRST_ACCOUNT = timedelta(hours=3)
"""How far from its note a report may put a fall, since it may bear the time that it was entered."""


def in_order_of_trust(reports: list[FallReport]) -> list[FallReport]:
    return sorted(reports, key=lambda report: (report.until is not None, report.at, report.id))


def sort_reports(reports: list[FallReport], decided: list[Group], stays: list[Stay]) -> list[Group]:
    """Return the reported falls, oldest first. `decided` are those that a reviewer has given reports to."""
    taken = {report.id for group in decided for report in group.reports}
    groups = sorted(decided, key=lambda group: group.reports[0].at)
    for report in in_order_of_trust([report for report in reports if report.id not in taken]):
        start = bisect_left(groups, report.at - DAY, key=lambda group: group.reports[0].at)
        end = bisect_right(groups, report.at + 2 * DAY, key=lambda group: group.reports[0].at)
        alike = (group for group in groups[start:end] if _is_same(report, group))
        if same := next((group for group in alike if not _are_apart(report, group.reports[0], stays)), None):
            same.reports = in_order_of_trust([*same.reports, report])
        else:
            groups.insert(bisect_right(groups, report.at, key=lambda group: group.reports[0].at), Group([], [report]))
    return groups


def _is_same(report: FallReport, group: Group) -> bool:
    """A report with a date and no time can be one of that day's timed falls, if no other such report is."""
    first = group.reports[0]
    if report.until:
        return report.at <= first.at < report.until and not any(other.until for other in group.reports)
    if first.until:
        return first.at <= report.at < first.until
    return abs(first.at - report.at) <= SAME_MOMENT


def _are_apart(report: FallReport, timed: FallReport, stays: list[Stay]) -> bool:
    """Return whether the reports name two stays that went on at once, as those of two people with one number do."""
    if not report.stay or not timed.stay or report.stay == timed.stay:
        return False
    span = timed.at, timed.until or timed.at
    return stay_named(stays, [report], span) is not stay_named(stays, [timed], span)


def match_reports(noted: list[Group], reported: list[Group]) -> list[Group]:
    """Join each of a stay's noted falls to one reported fall at most, the nearest first. Return those left over."""
    standing = [group for group in noted if not group.is_dismissed and not group.reports]
    pairs = sorted(_pairs(standing, reported), key=lambda pair: pair[0])
    joined = {}
    for _, group, report in pairs:
        if group not in joined and not report.passages:
            joined[group] = report
            report.passages = group.passages
            if group.id:
                report.id, report.verdict, report.seen = group.id, group.verdict, group.seen
                report.correction = group.correction
    left = [group for group in noted if group not in joined and not group.reports]
    for group in left:
        if group.may_be:
            group.may_be = joined.get(group.may_be, group.may_be)
        else:
            near = [one for one in reported if not one.passages and gap(one.span, group.span) <= ONE_SHIFT]
            group.may_be = min(near, key=lambda one: gap(one.span, group.span), default=None)
    return left


def _pairs(noted: list[Group], reported: list[Group]) -> Iterator[tuple[tuple[Any, ...], Group, Group]]:
    """Each pair that can be one fall, with what ranks it. Falls that reviewers have both decided on stay apart."""
    for group in noted:
        passage = group.best_timed
        for report in reported:
            apart = gap(report.span, group.span)
            if report.passages or (group.id and report.id) or apart > ONE_SHIFT + FIRST_ACCOUNT:
                continue
            denies_it = passage.mention.repeat and not passage.is_timed and report is reported[0]
            is_recent = denies_it or group.corrected_at or wording.is_first_hand(passage.mention)
            if gap(report.span, group.span if is_recent else passage.reach) <= FIRST_ACCOUNT:
                yield (denies_it, apart, group.is_doubted, bool(report.reports[0].until), group.span), group, report


def reported_by_stay(reported: list[Group], stays: list[Stay]) -> dict[str, list[Group]]:
    """The reported falls that each stay's notes may mention, which include those in the day before its admission."""
    found = defaultdict(list)
    for group in reported:
        if named := stay_named(stays, group.reports, group.span):
            found[named.id].append(group)
            continue
        earliest, latest = group.span
        ends = stay_during(stays, earliest, earliest), stay_during(stays, earliest, latest)
        near = ends if any(ends) else [stay_during(stays, earliest, latest + LEAD_IN)]
        for name in {stay.id for stay in near if stay} or ["" if stays else group.reports[0].stay]:
            found[name].append(group)
    return found
