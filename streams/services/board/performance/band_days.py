"""The time that patients spent in the high band, by ward and month.

A stay's wards and its changes of band may arrive in any order, from its own records or from the census.
"""

import sqlite3
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from schemas.settings.site import Site
from streams.services.board.bed_days import FOREVER, by_month
from streams.services.board.ward_names import zone_of

Span = tuple[str, float, float]
Change = tuple[float, bool]


class Course(Struct, array_like=True):
    spans: list[Span] = []
    """Each is a ward, with when the patient came and when they were last known to be there."""
    changes: list[Change] = []
    """From each of these times, in order, the band was high or was not."""
    became: tuple[str, float] | None = None
    """The stay went on under this token from this time, after a merge or a new number."""

    def was_high(self, at: float) -> bool | None:
        """Say whether the band was high just before a time. None means that the stay had no band yet."""
        earlier = bisect_left(self.changes, (at, False))
        return self.changes[earlier - 1][1] if earlier else None

    def high_for(self, at: float) -> float:
        """Return the seconds for which the band had been high without a break, just before a time."""
        since = at
        for changed_at, is_high in reversed(self.changes[: bisect_left(self.changes, (at, False))]):
            if not is_high:
                break
            since = changed_at
        return at - since

    def stretches(self) -> Iterator[tuple[str, float, float, bool]]:
        """Yield the spans cut at each change. Time before the first band is left out."""
        ends = [at for at, _ in self.changes[1:]]
        for (since, is_high), until in zip(self.changes, [*ends, FOREVER], strict=False):
            for ward, start, end in self.spans:
                yield ward, max(start, since), min(end, until), is_high


_decode = msgspec.msgpack.Decoder(Course).decode


def course_of(db: sqlite3.Connection, stay: str) -> Course:
    """`stay` is the census's token."""
    row = db.execute("SELECT course FROM band_stays WHERE stay = ?", (stay,)).fetchone()
    return _decode(row[0]) if row else Course()


def update_course(
    db: sqlite3.Connection,
    stay: str,
    changes: list[Change],
    spans: list[Span] | None,
    site: Site,
    became: tuple[str, float] | None = None,
) -> None:
    """Add changes of band, replace the spans if they are given, and move the totals by the difference.

    The changes from before a merge also go to the stay that this one became, whichever is heard of first.
    """
    old = course_of(db, stay)
    new = Course(old.spans if spans is None else spans, list(old.changes), became or old.became)
    for change in changes:
        new.changes = [held for held in new.changes if held[0] != change[0]]
        insort(new.changes, change)
    if new == old:
        return
    moved: dict[tuple[str, str], list[float]] = defaultdict(lambda: [0.0, 0.0])
    for sign, course in ((-1, old), (1, new)):
        for ward, start, end, is_high in course.stretches():
            for month, days in by_month(start, end, zone_of(ward, db, site)):
                moved[ward, month][0] += sign * days
                moved[ward, month][1] += sign * days if is_high else 0
    db.executemany(
        "INSERT INTO band_totals VALUES (?, ?, ?, ?)"
        " ON CONFLICT DO UPDATE SET days = days + excluded.days, high = high + excluded.high",
        [(*key, *sums) for key, sums in moved.items()],
    )
    until = max([*(at for at, _ in new.changes), *(end for *_, end in new.spans)], default=0)
    survivor, merged_at = new.became or ("", 0)
    db.execute("REPLACE INTO band_stays VALUES (?, ?, ?)", (stay, max(until, merged_at), msgspec.msgpack.encode(new)))
    if survivor:
        update_course(db, survivor, [change for change in new.changes if change[0] <= merged_at], None, site)
