"""Gives each passage that only looks back on a fall to that fall, or shows it for review if it fits none."""

from collections.abc import Hashable
from datetime import timedelta
from functools import partial

from models.patient import fall_wording as wording
from models.patient.fall_groups import Group
from models.patient.fall_look_backs import Kind, LookBack
from models.patient.fall_notes import COPIED_WITHIN
from models.patient.fall_passages import DAY, ONE_SHIFT, SAME_FALL, Passage, gap
from models.patient.fall_reports import FIRST_ACCOUNT
from models.patient.mentions import STAY_DAY

FOLLOWED_FOR: dict[Kind, timedelta] = {"response": ONE_SHIFT, "request": 2 * DAY, "aftercare": 3 * DAY, "case": 2 * DAY}
"""Any longer after the last known fall, such a passage may be the only sign of another. A summary has no limit."""


def attach_follow_ups(passages: list[Passage], groups: list[Group]) -> list[Group]:
    """Give each to the nearest earlier fall that it fits. Return the falls that only such passages tell of."""
    added: list[Group] = []
    told: dict[str, tuple[Passage, Group]] = {}
    # Passages that add nothing to a fall join it last, so that each check on a chart is not compared with all the rest.
    repeats: dict[Hashable, tuple[Group, list[Passage]]] = {}
    for passage, look_back in ((one, one.look_back) for one in passages if one.look_back):
        earlier = [group for group in (*groups, *added) if _is_before(group, passage)]
        earlier.sort(key=partial(_distance, passage))
        fitting = (group for group in earlier if look_back.falls <= len(earlier) and _fits(passage, look_back, group))
        words = f"{look_back.falls} {wording.without_numbers(passage.mention)}"
        group = next(fitting, None)
        if group is None and words in told and _is_routine(passage, look_back, *told[words]):
            group = told[words][1]
        if group is None:
            group = Group(may_be=next(iter(earlier), None), is_doubted=any(one.is_credible for one in earlier))
            added.append(group)
        mention = passage.mention
        news = group, look_back.words, passage.is_timed, mention.sure, mention.injury, mention.head_strike
        if news in repeats:
            repeats[news][1].append(passage)
        else:
            repeats[news] = group, []
            group.passages.append(passage)
        told[words] = passage, group
    for group, alike in repeats.values():
        group.passages += alike
    return added


def _is_before(group: Group, passage: Passage) -> bool:
    slack = FIRST_ACCOUNT if group.reports else SAME_FALL
    return not group.is_dismissed and group.span[0] <= passage.written_at + slack


def _distance(passage: Passage, group: Group) -> tuple[bool, timedelta, timedelta]:
    return group.is_doubted, gap(group.span, passage.reach), abs(group.span[1] - passage.span[1])


def _fits(passage: Passage, look_back: LookBack, group: Group) -> bool:
    """Say whether the passage's circumstances and time can be those of this fall."""
    known = [other.look_back.words if other.look_back else wording.plain(other.mention) for other in group.passages]
    found = {wording.compare_circumstances(words, look_back.words) for words in known}
    is_new_story = look_back.tells_how and not passage.mention.refers_back
    if "agree" not in found and ("conflict" in found or is_new_story):
        return False
    if look_back.span:
        reach = group.span if group.reports or group.corrected_at else group.best_timed.reach
        return gap(reach, look_back.span) <= (SAME_FALL if wording.is_timed(passage.mention) else FIRST_ACCOUNT)
    if passage.stay and (day := STAY_DAY.search(look_back.words)):  # wards count from day 0 or from day 1
        start = passage.stay.admitted_at + (int(day[1]) - 2) * DAY
        is_that_day = not gap(group.span, (start, start + 3 * DAY))
        return is_that_day or any(day[0] in words for words in known)
    if look_back.kind == "case" and passage.mention.injury and _did_harm(group):
        return True
    since = passage.span[1] - group.span[1]
    if look_back.kind == "response" and wording.is_timed(passage.mention):
        return since <= FIRST_ACCOUNT
    if _is_fresh_harm(passage, look_back, group):
        return since <= ONE_SHIFT
    return since <= FOLLOWED_FOR.get(look_back.kind, timedelta.max)


def _did_harm(group: Group) -> bool:
    return _is_harm_reported(group) or any(passage.mention.injury for passage in group.passages)


def _is_harm_reported(group: Group) -> bool:
    return any(report.harm not in (None, "none") for report in group.reports)


def _is_fresh_harm(passage: Passage, look_back: LookBack, group: Group) -> bool:
    """Say whether the passage has just found an injury, or a blow to the head, that no account of this fall has."""
    mention = passage.mention
    is_fresh = look_back.kind in ("aftercare", "request") or "new" in wording.plain(mention).split()
    if not is_fresh or not (mention.injury or mention.head_strike) or _is_harm_reported(group):
        return False
    return all(wording.adds_harm(other.mention, mention) for other in group.passages)


def _is_routine(passage: Passage, look_back: LookBack, last: Passage, group: Group) -> bool:
    """Say whether words that were last used of this fall are only being written again, as on each shift's chart."""
    if passage.written_at - last.written_at > (COPIED_WITHIN if group.is_doubted else DAY + ONE_SHIFT):
        return False
    if group.is_doubted:
        return True
    is_copy = wording.has_same_numbers(last.mention, passage.mention) or not look_back.span
    return is_copy and look_back.kind not in ("response", "request")
