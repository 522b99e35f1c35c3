"""The falls that only a note describes, sorted by what a reviewer has to do about them."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from models.notes.lexicon import GROUPS
from schemas.outputs import Fall, Risk
from streams.board.database import stay_token
from streams.board.history import History

UNDO_FOR = timedelta(hours=24)
CUES = frozenset(
    word for group in ("fell", "fall", "descent", "ground", "posture", "impact") for word in GROUPS[group].split()
) | {"found", "lowered", "unwitnessed"}


class Case(NamedTuple):
    fall: Fall
    token: str
    stay: Risk | None
    waited_seconds: float
    undocumented: bool


class Queue(NamedTuple):
    suspected: list[Case]
    doubtful: list[Case]
    confirmed: list[Case]
    """Still with no report."""
    dismissed: list[Case]
    """Lately, so that a slip can be undone."""


def review_queue(history: History, now: datetime, ward: str | None = None) -> Queue:
    """The longest wait first, so that a new fall does not move the others under a reviewer's hand."""

    def cases(status: str, **recent: float) -> list[Case]:
        return [
            _case(history, fall, now.timestamp() - found_at)
            for fall, found_at in history.falls_with(status, **recent)
            if fall.evidence and ward in (None, fall.ward)
        ]

    dismissed = cases("dismissed", changed_since=(now - UNDO_FOR).timestamp())
    return Queue(cases("suspected"), cases("doubtful"), cases("confirmed")[::-1], dismissed[::-1])


def _case(history: History, fall: Fall, waited_seconds: float) -> Case:
    token = stay_token(fall.patient, fall.stay)
    overdue = any(alert.kind == "undocumented_fall" and alert.fall == fall.fall for alert in history.open_alerts(token))
    return Case(fall, token, history.stay(token), waited_seconds, overdue)


def marked(passage: str) -> list[tuple[str, bool]]:
    """The passage in pieces, each with whether it is a word that often tells of a fall."""
    return [(piece, piece.lower() in CUES) for piece in re.split(r"(\w+)", passage) if piece]
