"""The falls that only a note or a code tells of, sorted by what a reviewer has to do about them."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from models.notes.lexicon import GROUPS
from schemas.records.events import Account, FallCorrection, Mention, Verdict
from schemas.records.outputs import Fall, Risk, digest
from streams.services.board.bed_days import FOREVER
from streams.services.board.database import stay_token
from streams.services.board.history import History
from streams.services.board.rights import ALL_WARDS, Wards

UNDECIDED = ("suspected", "doubtful")
MOST_SHOWN = 100
UNDO_FOR = timedelta(hours=24)
IN_FLIGHT = timedelta(minutes=10)
"""The board waits this long for a decision to show in the fall's record."""
CUES = frozenset(
    word for group in ("fell", "fall", "descent", "ground", "posture", "impact") for word in GROUPS[group].split()
) | {"found", "lowered", "unwitnessed"}


class Case(NamedTuple):
    fall: Fall
    token: str
    stay: Risk | None
    waited_seconds: float
    undocumented: bool
    may_be: Fall | None


class Pile(NamedTuple):
    cases: list[Case]
    total: int
    """The total includes the falls past the most that a page shows."""


def review_queue(history: History, now: datetime, wards: Wards) -> dict[str, Pile]:
    """Return a pile for each status and for coding. The longest wait is first, so that a new fall moves no other.

    Decided falls are newest first: the confirmed until they are reported, and the dismissed while they can be undone.
    """
    queue = {}
    for pile in (*UNDECIDED, "coded", "confirmed", "dismissed"):
        status = "doubtful" if pile == "coded" else pile
        since = (now - UNDO_FOR).timestamp() if status == "dismissed" else -FOREVER
        falls = [
            (fall, now.timestamp() - found_at)
            for fall, found_at in history.falls_with(status, changed_since=since)
            if fall.evidence and wards.has_any(history.wards_of(fall))
            if status != "doubtful" or fall.is_only_coded == (pile == "coded")
        ]
        shown = (falls if status in UNDECIDED else falls[::-1])[:MOST_SHOWN]
        queue[pile] = Pile([_case(history, fall, waited) for fall, waited in shown], len(falls))
    return queue


def _case(history: History, fall: Fall, waited_seconds: float) -> Case:
    token = stay_token(fall.patient, fall.stay)
    overdue = any(alert.kind == "undocumented_fall" and alert.fall == fall.fall for alert in history.open_alerts(token))
    return Case(fall, token, history.stay(token), waited_seconds, overdue, likely_same(history, fall))


def likely_same(history: History, fall: Fall) -> Fall | None:
    """Return the other fall that this one may be, unless that has been dismissed."""
    other = history.fall(fall.may_be) if fall.may_be else None
    return other if other and other.status != "dismissed" else None


def note_labels(history: History, wards: Wards = ALL_WARDS) -> dict[str, bool]:
    """Say whether each note that a reviewer saw describes a fall.

    A note is not labelled as no fall while it has a part in another fall, or if it may have been dismissed as a repeat.
    """
    others = history.falls_with(*UNDECIDED, "confirmed", "reported")
    standing = {note for fall, _ in others for note in fall.notes}
    labels: dict[str, bool] = {}
    for fall, _ in history.falls_with("dismissed"):
        if fall.ward in wards and not likely_same(history, fall):
            labels |= {note: False for note in _seen_notes(fall) if note not in standing}
    for fall, _ in history.falls_with("confirmed"):
        telling = {one.source for one in fall.accounts if one.passage and not one.passage.refers_back}
        if fall.ward in wards:
            labels |= {note: True for note in _seen_notes(fall) if note in telling or not telling}
    return labels


def _seen_notes(fall: Fall) -> tuple[str, ...]:
    """Of a record that does not say what its reviewer saw, only the first note is sure to have been shown."""
    return fall.review.notes if fall.review else fall.notes[:1]


def accounts_of(fall: Fall) -> tuple[Account, ...]:
    """A record from release 0.1.0 lists no accounts, so each of its passages is looked for in each of its notes."""
    if fall.accounts:
        return fall.accounts
    reports = [Account(id=digest([fall.fall, name]), source=name, at=fall.at, harm=fall.harm) for name in fall.reports]
    passages = [
        Account(id=digest([fall.fall, note, text]), source=note, at=fall.at, passage=Mention(text, 0, False))
        for note in fall.notes
        for text in fall.evidence
    ]
    return (*reports, *passages)


def token_of(account: Account) -> str:
    """Name an account in a form, as it was worded when the form was drawn."""
    words = account.passage.evidence if account.passage else account.coded
    return digest([account.source, words, account.harm])


def standing_of(fall: Fall) -> str:
    """Return a digest that changes whenever a reviewer decides something about the fall."""
    return digest([fall.status, fall.review and fall.review.at, fall.corrected and fall.corrected.at])


class SentDecisions:
    """The decisions that are on their way through Kafka, so that a second reviewer is told of them at once."""

    def __init__(self) -> None:
        self._sent: dict[str, tuple[str, Verdict | FallCorrection]] = {}

    def add(self, fall: Fall, decision: Verdict | FallCorrection) -> None:
        recent = decision.known_at - IN_FLIGHT
        self._sent = {name: sent for name, sent in self._sent.items() if sent[1].known_at > recent}
        self._sent[fall.fall] = standing_of(fall), decision

    def forget(self, fall: Fall) -> None:
        self._sent.pop(fall.fall, None)

    def awaited(self, fall: Fall, now: datetime) -> Verdict | FallCorrection | None:
        standing, decision = self._sent.get(fall.fall, ("", None))
        return decision if decision and standing == standing_of(fall) and now - decision.known_at < IN_FLIGHT else None


def marked(passage: str) -> list[tuple[str, bool]]:
    """Return the passage in pieces, each with whether it is a word that often tells of a fall."""
    return [(piece, piece.lower() in CUES) for piece in re.split(r"(\w+)", passage) if piece]
