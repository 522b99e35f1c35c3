"""Sorts a chart's fall reports and its notes' mentions of falls into falls, each of which counts once."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from datetime import datetime, timedelta
from typing import get_args

from msgspec import Struct

from models.patient import fall_wording as wording
from models.patient.chart import Chart, standing
from models.patient.fall_decisions import decided_groups
from models.patient.fall_entries import add_entries
from models.patient.fall_follow_ups import attach_follow_ups
from models.patient.fall_groups import Group, stay_during, stay_named
from models.patient.fall_notes import sort_passages
from models.patient.fall_passages import Passage, passages_of, successor
from models.patient.fall_reports import in_order_of_trust, match_reports, reported_by_stay, sort_reports
from models.patient.stays import Stay
from schemas.records.events import Account, FallCorrection, FallReport, Harm, Verdict
from schemas.records.outputs import Answer, Check, Corrected, FallStatus, Review, StaySetting, digest

EVIDENCE_KEPT = 3
PASSAGES_KEPT = 20
HARMS: tuple[Harm, ...] = get_args(Harm)


class PatientFall(Struct, omit_defaults=True):
    at: datetime
    earliest: datetime
    latest: datetime
    known_at: datetime
    id: str = ""
    status: FallStatus = "doubtful"
    stay: str = ""
    ward: str = ""
    facility: str = ""
    setting: StaySetting = "inpatient"
    harm: Harm | None = None
    harm_score: int | None = None
    assisted: bool | None = None
    reports: list[str] = []
    notes: list[str] = []
    evidence: list[str] = []
    probability: float | None = None
    model: str = ""
    head_strike: bool = False
    injury: bool = False
    accounts: list[Account] = []
    may_be: str = ""
    """The id of another fall that this one may turn out to be."""
    review: Review | None = None
    corrected: Corrected | None = None
    checks: tuple[Check, ...] = ()
    """These were entered on the board."""
    huddle: tuple[Answer, ...] = ()
    is_placed_by_name: bool = False
    """Its report names a stay that overlaps a later one."""

    @property
    def counts(self) -> bool:
        return self.status in ("reported", "confirmed")


def falls_of(chart: Chart, stays: list[Stay], before: list[PatientFall]) -> list[PatientFall]:
    """Return the falls, oldest first. Each keeps the id that it had in `before`, as when a report follows a note."""
    falls = {group: _fall(group, stays) for group in _groups(chart, stays, before)}
    falls = dict(sorted(falls.items(), key=lambda pair: (pair[1].at, pair[1].accounts[0].id)))
    _name(list(falls.values()), before, chart)
    for group, fall in falls.items():
        if group.may_be in falls and not group.reports:
            fall.may_be = falls[group.may_be].id
    if chart.after_falls:
        add_entries(list(falls.values()), chart)
    return list(falls.values())


def _groups(chart: Chart, stays: list[Stay], before: list[PatientFall]) -> list[Group]:
    """Reviewers' decisions come first. Notes and reports are then sorted apart, and matched one stay at a time."""
    by_note = passages_of(chart, stays)
    decided = decided_groups(chart, stays, by_note, before) if chart.verdicts else []
    for group in decided:
        group.reports = in_order_of_trust(group.reports)
        group.passages.sort(key=_as_written)
    claimed = {passage: group for group in decided for passage in group.passages}
    by_stay = defaultdict(list)
    for passage in sorted({*claimed, *(one for held in by_note.values() for one in held)}, key=_as_written):
        # A fall that a reviewer has made of two stays' notes is sorted once, with the first of them.
        by_stay[claimed[passage].passages[0].stay_id if passage in claimed else passage.stay_id].append(passage)
    groups = sort_reports(standing(chart.reports), [group for group in decided if group.reports], stays)
    reported = reported_by_stay(groups, stays) if by_stay else {}
    for stay, passages in by_stay.items():
        noted, follow_ups = sort_passages(passages, claimed)
        noted = match_reports(noted, reported.get(stay, []))
        groups += [*noted, *attach_follow_ups(follow_ups, [*reported.get(stay, []), *noted])]
    return groups


def _as_written(passage: Passage) -> tuple[datetime, datetime, str, int, str]:
    return passage.written_at, passage.known_at, passage.note, passage.place, passage.id


def _fall(group: Group, stays: list[Stay]) -> PatientFall:
    group.passages.sort(key=_as_written)
    fall = _placed(group, stays)
    if group.reports:
        _add_reports(fall, group, stays)
    if group.passages:
        _add_passages(fall, group)
    if group.verdict:
        _add_verdict(fall, group, group.verdict)
    if group.correction:
        _add_correction(fall, group, group.correction)
    return fall


def _placed(group: Group, stays: list[Stay]) -> PatientFall:
    """The fall's time, and the stay and the ward that the patient was in then."""
    earliest, latest = group.span
    report = group.reports[0] if group.reports else None
    known_at = min(one.known_at for one in group.reports or group.passages)
    named = stay_named(stays, group.reports, (earliest, latest)) if report else None
    if report and not (report.until and group.passages):
        at, stay = earliest, named or stay_during(stays, earliest, latest)
        name, ward = "" if stays else report.stay, report.ward
        if stay:  # a fall known only by its day is taken to be after that day's admission
            at = max(at, stay.admitted_at if latest >= stay.admitted_at else stay.began_at)
    else:
        passage = group.best_timed
        at = latest - timedelta(minutes=1) if report and latest == report.until and earliest < latest else latest
        stay, name, ward = named or passage.stay, passage.stay_id, passage.ward
        at = min(at, stay.discharged_at or at) if stay and not (named and named.is_overtaken) else at
    if stay:
        name, ward = stay.id, stay.ward_at(at) or ward
    fall = PatientFall(at, earliest, latest, known_at, id=group.id, stay=name, ward=ward, is_placed_by_name=bool(named))
    if stay:
        fall.facility, fall.setting = stay.facility_at(at), stay.setting_at(at)
    return fall


def _add_reports(fall: PatientFall, group: Group, stays: list[Stay]) -> None:
    """Where reports disagree on the harm, the worst stands."""
    fall.status, fall.reports = "reported", [report.id for report in group.reports]
    fall.harm = _worst(report.harm for report in group.reports)
    fall.harm_score = max((report.harm_score for report in group.reports if report.harm_score), default=None)
    fall.assisted = next((one.assisted for one in reversed(group.reports) if one.assisted is not None), None)
    fall.accounts = [_account(report, stays) for report in group.reports]


def _account(report: FallReport, stays: list[Stay]) -> Account:
    stay = stay_during(stays, report.at, report.until) if report.until else None
    name = digest([report.patient, report.id, max(report.at, stay.admitted_at) if stay else report.at, [report.id]])
    return Account(
        id=name, source=report.id, at=report.at, ward=report.ward, harm=report.harm, day_only=bool(report.until)
    )


def _worst(harms: Iterable[Harm | None]) -> Harm | None:
    return max((harm for harm in harms if harm), key=HARMS.index, default=None)


def _add_passages(fall: PatientFall, group: Group) -> None:
    mentions = [passage.mention for passage in group.passages]
    sure = [mention for mention in mentions if mention.sure][:1]
    quoted: dict[str, str] = {}
    for mention in (*sure, *mentions):
        quoted.setdefault(wording.plain(mention), mention.evidence)
    likeliest = max(group.passages, key=lambda passage: passage.mention.probability)
    fall.notes = list(dict.fromkeys(passage.note for passage in group.passages))
    fall.evidence = list(quoted.values())[:EVIDENCE_KEPT]
    fall.probability, fall.model = likeliest.mention.probability, likeliest.model
    fall.head_strike = any(mention.head_strike for mention in mentions)
    fall.injury = any(mention.injury for mention in mentions)
    fall.accounts += [passage.account() for passage in group.passages[:PASSAGES_KEPT]]
    if sure and not group.reports and not group.is_doubted:
        fall.status = "suspected"


def _add_verdict(fall: PatientFall, group: Group, verdict: Verdict) -> None:
    notes = [one.note for one in group.passages if group.seen.get(one) == one.note and not one.outdated]
    fall.review = Review(verdict.confirmed, verdict.reviewer, verdict.known_at, tuple(dict.fromkeys(notes)))
    if not group.reports:
        fall.status, fall.known_at = "confirmed" if verdict.confirmed else "dismissed", verdict.known_at


def _add_correction(fall: PatientFall, group: Group, correction: FallCorrection) -> None:
    """A reviewer's harm stands over that of the reports that they saw, but not over worse news."""
    harm = correction.harm
    if harm:
        seen = {(account.source, account.harm) for account in correction.accounts if not account.passage}
        fall.harm = _worst([harm, *(one.harm for one in group.reports if (one.id, one.harm) not in seen)])
        if fall.harm == harm:
            fall.harm_score = None
    fall.corrected = Corrected(
        correction.reviewer, correction.known_at, correction.fell_at, harm if fall.harm == harm else None
    )


def _name(falls: list[PatientFall], before: list[PatientFall], chart: Chart) -> None:
    """Give each fall the id that its reports had, or else its passages, or else its notes, or else a new one."""
    ways: list[Callable[[PatientFall], Iterable[Hashable]]] = [
        lambda fall: fall.reports,
        lambda fall: [account.id for account in fall.accounts],
        lambda fall: [(note, passage) for note in fall.notes for passage in fall.evidence],
        lambda fall: [successor(chart, note) for note in fall.notes],
    ]
    taken = {"", *(fall.id for fall in falls)}
    for keys in ways:
        if unnamed := [fall for fall in falls if not fall.id]:
            ids = {key: old.id for old in reversed(before) if old.id not in taken for key in keys(old)}
            for fall in unnamed:
                fall.id = next((name for key in keys(fall) if (name := ids.get(key, "")) not in taken), "")
                taken.add(fall.id)
    for fall in falls:
        if not fall.id:
            fall.id = fall.accounts[0].id
            while fall.id in taken:
                fall.id = digest(fall.id)
            taken.add(fall.id)
