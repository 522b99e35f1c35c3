"""Sorts one stay's passages into falls. A passage that may be a second fall is never hidden in the first."""

from collections import defaultdict
from datetime import timedelta
from enum import IntEnum

from models.patient import fall_wording as wording
from models.patient.fall_groups import Group
from models.patient.fall_passages import ONE_SHIFT, SAME_FALL, Passage, gap
from models.patient.retention import COPIES_KEPT

SAME_MOMENT = timedelta(minutes=15)
RETOLD_WITHIN = timedelta(hours=3)
"""How long after a fall another note that agrees on its circumstances is taken to be about it."""
COPIED_WITHIN = timedelta(days=4)
"""Words that come back after a longer gap may have been written afresh."""

Tellings = list[tuple[Passage, Group]]
"""The passages so far that have the same words, each with its fall."""


class Likeness(IntEnum):
    SAME = 0
    DOUBT = 1
    """The accounts are as likely to be of one fall as of two."""
    PROBABLY_NEW = 2
    NEW = 3


def sort_passages(passages: list[Passage], decided: dict[Passage, Group]) -> tuple[list[Group], list[Passage]]:
    """Return the falls that the passages describe, and the passages that only look back on a fall."""
    groups = list(dict.fromkeys(decided[passage] for passage in passages if passage in decided))
    tellings: dict[str, Tellings] = defaultdict(list)
    follow_ups = []
    for passage in passages:
        told = tellings[wording.plain(passage.mention)]
        if group := decided.get(passage):
            if not group.correction and passage is group.passages[0]:
                group.may_be = _closest(passage, [other for other in groups if other is not group], told)[1]
            told.append((passage, group))
        elif passage.look_back and not (told and told[-1][1].is_dismissed):
            follow_ups.append(passage)
        else:
            likeness, group = _closest(passage, groups, told)
            if group is None or likeness != Likeness.SAME:
                is_doubted = likeness == Likeness.DOUBT and group is not None and group.is_credible
                group = Group(may_be=group, is_doubted=is_doubted)
                groups.append(group)
            group.passages.append(passage)
            told.append((passage, group))
    return groups, follow_ups


def _closest(passage: Passage, groups: list[Group], told: Tellings) -> tuple[Likeness, Group | None]:
    """The fall that the passage is most like, if it is like any."""
    as_copy = _as_copy(passage, told) if told else Likeness.NEW
    if as_copy == Likeness.SAME:
        return as_copy, told[-1][1]
    standing = [(group, gap(group.span, passage.span)) for group in groups if not group.is_dismissed]
    # "Fell again" may retell any fall but the stay's first, and "fell twice" any but the first of its own hours.
    reach = timedelta.max
    if wording.is_a_count(passage.mention):
        reach = ONE_SHIFT if wording.is_timed(passage.mention) else SAME_FALL
    first = min((group for group, apart in standing if apart <= reach), key=lambda group: group.span, default=None)
    compared = [
        (_compare(passage, group, apart, group is first), apart, group)
        for group, apart in standing
        if apart <= ONE_SHIFT + SAME_FALL
    ]
    if told:
        compared.append((as_copy, timedelta.max, told[-1][1]))
    likeness, _, group = min(compared, key=lambda one: one[:2], default=(Likeness.NEW, None, None))
    return likeness, None if likeness == Likeness.NEW else group


def _as_copy(passage: Passage, told: Tellings) -> Likeness:
    """Whether words that an earlier note has too were copied forward from it, or tell of another fall."""
    (first, first_fall), (last, last_fall), mention = told[0], told[-1], passage.mention
    since = passage.written_at - last.written_at
    # The chart drops the middle of a long run of copies, so the gap after the first few says nothing.
    is_recent = since <= COPIED_WITHIN or len(told) == COPIES_KEPT
    if all(wording.adds_harm(earlier.mention, mention) for earlier, _ in told):
        is_like_a_copy = since <= RETOLD_WITHIN or (is_recent and wording.is_distinctive(mention))
        return Likeness.DOUBT if is_like_a_copy and not last_fall.is_dismissed else Likeness.PROBABLY_NEW
    if since <= RETOLD_WITHIN:
        return Likeness.SAME
    if last_fall is not first_fall and last_fall.is_confirmed:
        return Likeness.DOUBT
    if not is_recent and not wording.is_distinctive(mention):
        return Likeness.PROBABLY_NEW
    was_asked = last.written_at - first.written_at > RETOLD_WITHIN
    return Likeness.SAME if is_recent and (was_asked or wording.is_distinctive(mention)) else Likeness.DOUBT


def _compare(passage: Passage, group: Group, apart: timedelta, is_first: bool) -> Likeness:
    mention, known = passage.mention, group.best_timed
    apart = min(apart, gap(known.span, passage.span))
    found = {wording.circumstances(other.mention, mention) for other in group.passages}
    conflicts = "conflict" in found and "agree" not in found
    if passage.is_timed and (known.is_timed or group.corrected_at):
        if apart <= SAME_MOMENT:
            return Likeness.SAME
        if apart > SAME_FALL or any(other.note == passage.note and other.is_timed for other in group.passages):
            return Likeness.NEW
    if mention.repeat and is_first and not any(other.mention.repeat for other in group.passages):
        return Likeness.NEW
    if conflicts:
        return Likeness.PROBABLY_NEW if apart <= SAME_FALL else Likeness.NEW
    if mention.span and apart > SAME_FALL:
        return Likeness.DOUBT if not known.mention.span and not gap(known.reach, mention.span) else Likeness.NEW
    since = timedelta() if mention.span else abs(passage.written_at - group.span[1])
    if since <= SAME_FALL or not apart or any(other.note == passage.note for other in group.passages):
        return Likeness.SAME
    if wording.is_retold(mention):
        return Likeness.SAME
    if wording.is_first_hand(mention):
        return Likeness.PROBABLY_NEW
    if "agree" in found and since <= RETOLD_WITHIN:
        return Likeness.SAME
    is_worse = all(wording.adds_harm(other.mention, mention) for other in group.passages)
    return Likeness.PROBABLY_NEW if is_worse or mention.repeat else Likeness.DOUBT
