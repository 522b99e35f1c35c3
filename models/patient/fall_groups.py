"""The accounts that have been found to be of one fall."""

from bisect import bisect_right
from datetime import datetime

from msgspec import Struct

from models.patient.fall_passages import Passage, Span
from models.patient.stays import AT_ONCE, Stay
from schemas.records.events import FallCorrection, FallReport, Verdict


class Group(Struct, eq=False):
    passages: list[Passage] = []
    reports: list[FallReport] = []
    id: str = ""
    """Until the falls are named, only one that a reviewer has decided on has an id."""
    verdict: Verdict | None = None
    seen: dict[Passage, str] = {}
    """The passages that say what the verdict's reviewer saw, each with the id of the note that they saw it in."""
    correction: FallCorrection | None = None
    may_be: "Group | None" = None
    """Another fall that this may turn out to be."""
    is_doubted: bool = False
    """It is as likely to be that other fall as a new one, so it is for review and pages no one."""

    @property
    def is_dismissed(self) -> bool:
        return bool(self.verdict and not self.verdict.confirmed and not self.reports)

    @property
    def is_confirmed(self) -> bool:
        return bool(self.verdict and self.verdict.confirmed)

    @property
    def is_credible(self) -> bool:
        """Say whether it rests on more than passages that are unsure or have been taken back."""
        return bool(self.reports) or self.is_confirmed or any(passage.mention.sure for passage in self.passages)

    @property
    def corrected_at(self) -> datetime | None:
        return self.correction.fell_at if self.correction else None

    @property
    def best_timed(self) -> Passage:
        """The first passage that gives a clock time, or else the first that is an account of the fall."""
        return min(self.passages, key=lambda one: (not one.is_timed, bool(one.look_back), one.written_at))

    @property
    def span(self) -> Span:
        """When it happened: by a reviewer, a timed report, a note, or a report's date, in that order of trust."""
        if at := self.corrected_at:
            return at, at
        if not self.reports:
            return self.best_timed.span
        report = self.reports[0]
        if not (report.until and self.passages):
            return report.at, report.until or report.at
        earliest, latest = self.best_timed.span
        if latest < report.at or earliest >= report.until:
            return earliest, latest
        return max(earliest, report.at), min(latest, report.until)


def stay_during(stays: list[Stay], earliest: datetime, latest: datetime) -> Stay | None:
    """The last stay that overlaps these times."""
    begun = bisect_right(stays, latest, key=lambda stay: stay.admitted_at)
    if begun < len(stays) and stays[begun].began_at <= latest:
        begun += 1
    for n in reversed(range(begun)):
        if (stay := stays[n]).status != "cancelled" and earliest <= (stay.discharged_at or earliest):
            return stay
    return None


def stay_named(stays: list[Stay], reports: list[FallReport], span: Span) -> Stay | None:
    """Return the stay that the reports name, if it overlaps a later one that the time alone would give the fall to."""
    by_time = stay_during(stays, *span)
    for report in reports:
        if report.stay and not (by_time and by_time.is_named(report.stay)):
            named = next((stay for stay in reversed(stays) if stay.is_named(report.stay)), None)
            if named and _may_have_gone_on(named, by_time, report.ward, span):
                return named
    return None


def _may_have_gone_on(stay: Stay, by_time: Stay | None, ward: str, span: Span) -> bool:
    """A report may bear the number of a stay that is over, though its discharge was never sent.

    So a stay that only a later one has ended must be on the report's ward, or have begun shortly before that one.
    """
    earliest, latest = span
    if stay.status == "cancelled" or latest < stay.began_at:
        return False
    is_on_ward = bool(ward) and ward == stay.ward_at(latest)
    if by_time and not is_on_ward and stay.is_emergency and not by_time.is_emergency:
        return False
    if not stay.discharged_at or earliest <= stay.discharged_at:
        return True
    is_elsewhere = bool(by_time and ward and ward == by_time.ward_at(latest))
    return stay.is_overtaken and (is_on_ward or (not is_elsewhere and stay.discharged_at < stay.admitted_at + AT_ONCE))
