"""Keeps the checks and the huddle's answers that staff have entered with their fall, through links and splits."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol, get_args

from msgspec.structs import replace

from models.patient.care_entries import texts_of, unreplaced
from models.patient.chart import Chart, standing
from schemas.records.events import Account, CheckName, FallCheck, HuddleAnswer, Question
from schemas.records.outputs import Answer, Check

CHECK_NAMES: tuple[CheckName, ...] = get_args(CheckName)
QUESTIONS: tuple[Question, ...] = get_args(Question)


class Named(Protocol):
    id: str
    reports: list[str]
    accounts: list[Account]
    checks: tuple[Check, ...]
    huddle: tuple[Answer, ...]


def add_entries(falls: Sequence[Named], chart: Chart) -> None:
    """An entry is with the fall that it names, or if that has become part of another, with the one that took it in."""
    ids = {fall.id for fall in falls}
    holders = {name: fall.id for fall in falls for name in (*fall.reports, *(one.id for one in fall.accounts))}
    by_fall = defaultdict(list)
    for entry in standing(chart.after_falls):
        holding = [holders[name] for name in entry.accounts if name in holders]
        is_still_its_own = entry.fall in holding or (entry.fall in ids and not holding)
        by_fall[entry.fall if is_still_its_own else next(iter(holding), "")].append(entry)
    for fall in falls:
        checks = [entry for entry in by_fall[fall.id] if isinstance(entry, FallCheck)]
        answers = [entry for entry in by_fall[fall.id] if isinstance(entry, HuddleAnswer)]
        fall.checks = tuple(found for name in CHECK_NAMES if (found := _check([c for c in checks if c.check == name])))
        texts = {question: texts_of(one for one in answers if one.question == question) for question in QUESTIONS}
        fall.huddle = tuple(Answer(question, written) for question, written in texts.items() if written)


def _check(entries: list[FallCheck]) -> Check | None:
    checks = [
        Check(entry.id, entry.check, entry.state, "board", entry.at, entry.done_at, entry.by, entry.note)
        for entry in unreplaced(entries, lambda entry: (entry.state, entry.done_at, entry.note))
        if entry.state != "to_do"
    ]
    return replace(checks[-1], differs=tuple(checks[:-1])) if checks else None
