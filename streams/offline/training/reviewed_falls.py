"""Makes outcomes of the falls that reviewers confirmed.

Training does not run the note model, so each such fall is given to the engine as a verdict that names what its reviewer
saw. The engine then matches it with the reports as it does live, and so counts it once.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from models.patient.chart import standing
from models.patient.falls import PatientFall
from models.patient.record import Record
from schemas.read.returns import FallLine, fall_lines
from schemas.records.events import Account, AnyFact, FallCorrection, FallReport, Mention, Movement, Verdict
from schemas.records.outputs import Fall
from streams.engine.coded_falls import add_coded_falls

UNDATED_REVIEW = timedelta(days=1)
"""An export does not say when a fall was confirmed. From this long after it, it counts as an earlier fall."""

FallLines = dict[str, list[FallLine]]
"""The lines are listed by record number."""


def read_fall_lists(files: Iterable[Path]) -> FallLines:
    """Where several files have a line for one fall, the newest file's stands."""
    oldest_first = sorted(files, key=lambda file: file.stat().st_mtime)
    lines = defaultdict(list)
    for line in {line.fall: line for file in oldest_first for line in fall_lines(file)}.values():
        lines[line.record_number].append(line)
    return lines


def decisions_in_lines(lines: FallLines, facts: list[AnyFact], counts: Counter[str]) -> Iterator[AnyFact]:
    """Yield the decisions on one person. A line has no authority for its number, so its stay must be theirs too."""
    keys = {fact.patient for fact in facts if fact.patient.partition("|")[2] in lines}
    stays = {name for fact in facts if keys and isinstance(fact, Movement) for name in (fact.stay, fact.alias)}
    own = {line: key for key in sorted(keys) for line in lines[key.partition("|")[2]]}
    for line, key in own.items():
        if line.stay not in stays and any(stays):
            continue
        counts["lines_matched"] += 1
        if not line.span:
            counts["falls_untimed"] += 1
            continue
        at = line.span[1]
        seen = (_account(line.fall, line.span),)
        about = Verdict(patient=key, id=line.fall, stay=line.stay, at=at, known_at=at + UNDATED_REVIEW, confirmed=True)
        yield replace(about, accounts=seen)
        if line.is_found and line.harm:
            yield replace(_correction(about, seen), harm=line.harm)


def decisions_in_record(fall: Fall) -> list[AnyFact]:
    """Return what a record of the register says. One that does not count takes back any earlier one that did."""
    is_confirmed = fall.status == "confirmed" and fall.review
    known_at = fall.review.at if is_confirmed and fall.review else fall.as_of or fall.at + UNDATED_REVIEW
    verdict = Verdict(
        patient=fall.patient, id=fall.fall, stay=fall.stay or "", at=fall.at, known_at=known_at, confirmed=True
    )
    if fall.status not in ("reported", "confirmed"):
        return [replace(verdict, withdrawn=True), replace(_correction(verdict, ()), withdrawn=True)]
    told = tuple(one for one in fall.accounts if one.passage or (one.coded and fall.is_only_coded))
    told = told or (_account(fall.fall, (fall.at, fall.at)),)
    # Being amended, it comes after the reviewer's own verdict, which may name no account.
    verdict = replace(verdict, accounts=told, amended=True)
    reports = tuple(Account(id=name, source=name, at=fall.at) for name in fall.reports)
    if not (fall.corrected or reports):
        return [verdict]
    correction = _correction(verdict, (*told, *reports))
    if corrected := fall.corrected:
        correction = replace(correction, known_at=corrected.at, fell_at=corrected.fell_at, harm=corrected.harm)
    return [verdict, correction]


def _account(fall: str, span: tuple[datetime, datetime]) -> Account:
    return Account(id=fall, source=fall, at=span[1], passage=Mention("", 1.0, sure=True, span=span))


def _correction(verdict: Verdict, accounts: tuple[Account, ...]) -> FallCorrection:
    shared = {name: getattr(verdict, name) for name in ("patient", "stay", "at", "known_at")}
    return FallCorrection(**shared, id=f"{verdict.id}/exported", fall=verdict.id, accounts=accounts)


def fall_times(facts: list[AnyFact]) -> Iterator[datetime]:
    """Yield each time that a report or a reviewer gives to a fall."""
    for fact in facts:
        if type(fact) is FallReport:
            yield fact.at
        elif type(fact) is FallCorrection and fact.fell_at:
            yield fact.fell_at
        elif type(fact) is Verdict and fact.confirmed:
            yield from (one.passage.span[1] if one.passage.span else one.at for one in fact.accounts[:1] if one.passage)


def settle_outcomes(record: Record, counts: Counter[str]) -> None:
    """Add to a final chart the coded falls that a reviewer has confirmed and timed, and count what reviewers found."""
    if not record.chart.verdicts:
        return
    own = {
        one.id: Fall(fall=one.id, patient=record.patient, stay=one.stay, ward=None, at=one.at, status=one.status)
        for one in record.falls
    }
    register = dict(own)
    matched = add_coded_falls(register, record, {})
    for fall in (fall for name, fall in register.items() if name not in own and fall.status == "confirmed"):
        if fall.between:
            counts["falls_untimed"] += 1
        else:
            added = PatientFall(fall.at, fall.at, fall.at, fall.at, fall.fall, "confirmed", fall.stay or "")
            record.falls.append(replace(added, harm=fall.harm, setting=fall.setting or "inpatient"))
    record.falls.sort(key=lambda fall: fall.at)
    counts["falls_confirmed"] += sum(
        fall.status == "confirmed" and fall.setting == "inpatient" for fall in record.falls
    )
    verdicts = (one for one in standing(record.chart.verdicts) if type(one) is Verdict and one.confirmed)
    counts["verdicts_bare"] += sum(not one.accounts and one.id not in register | matched for one in verdicts)


def reviewed_in_words(counts: Counter[str], lines: FallLines) -> Iterator[str]:
    if count := counts["falls_confirmed"]:
        yield f"Falls that reviewers confirmed and that have no report, which count as falls: {count:,}."
    if count := counts["falls_untimed"]:
        yield f"Confirmed falls that have no time, and so do not count: {count:,}. Give each its time on the board."
    if count := counts["verdicts_bare"]:
        yield (
            f"Confirming verdicts that do not say when their fall was, and so do not count: {count:,}. Add the output "
            "of `fallwatch returns` or of `fallwatch tail falls --from-start`."
        )
    if (count := sum(map(len, lines.values())) - counts["lines_matched"]) > 0:
        yield f"Exported falls whose record number and stay are not in this history: {count:,}."
