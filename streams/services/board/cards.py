"""What became of the CDS Hooks cards, from the census topic's counts and feedback."""

import sqlite3
from collections import Counter
from typing import NamedTuple

import msgspec

from schemas.records.outputs.cards import CARD_KINDS, OVERRIDE_REASONS, CardAnswered, CardsShown

OF_CARDS = (b"card/", b"cards/")
"""The keys of their records begin with one of these."""
REASON_LABELS = OVERRIDE_REASONS | {"other": "A reason of the EHR's own", "": "No reason given"}

_decode = msgspec.json.Decoder(CardsShown | CardAnswered).decode


class CardMonth(NamedTuple):
    month: str
    kind: str
    shown: int
    accepted: int
    overridden: int
    reasons: list[tuple[str, int]]
    """These are the reasons for overriding with their counts, commonest first."""

    @property
    def share_overridden(self) -> float:
        return self.overridden / self.shown


def add_card_record(db: sqlite3.Connection, raw: bytes) -> None:
    """The result is the same however often the records come, and in whatever order."""
    record = _decode(raw)
    if isinstance(record, CardsShown):
        db.execute(
            "INSERT INTO cards_shown VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET count = max(count, excluded.count)",
            (record.run, record.month, record.kind, record.count),
        )
    else:
        db.execute(
            "INSERT INTO cards_answered VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE"
            " SET outcome = excluded.outcome, reason = excluded.reason, at = excluded.at"
            " WHERE (excluded.at, excluded.outcome, excluded.reason) > (at, outcome, reason)",
            (record.card, record.month, record.kind, record.outcome, record.reason, record.at.timestamp()),
        )


def cards_by_month(db: sqlite3.Connection) -> list[CardMonth]:
    """List each kind of card in each month, newest first.

    A card that was answered was shown, even if a crash lost the count of it.
    """
    counts = db.execute("SELECT month, kind, sum(count) FROM cards_shown GROUP BY month, kind")
    shown = Counter({(month, kind): count for month, kind, count in counts})
    accepted, reasons = Counter[tuple[str, str]](), dict[tuple[str, str], Counter[str]]()
    answers = db.execute("SELECT month, kind, outcome, reason, count(*) FROM cards_answered GROUP BY 1, 2, 3, 4")
    for month, kind, outcome, reason, count in answers:
        given = reasons.setdefault((month, kind), Counter())
        if outcome == "accepted":
            accepted[month, kind] += count
        else:
            given[REASON_LABELS.get(reason, reason)] += count
    rows = []
    for month in sorted({month for month, _ in (*shown, *reasons)}, reverse=True):
        for kind, label in CARD_KINDS.items():
            given, taken = reasons.get((month, kind), Counter()), accepted[month, kind]
            if total := max(shown[month, kind], taken + given.total()):
                rows.append(CardMonth(month, label, total, taken, given.total(), given.most_common()))
    return rows
