"""What a mention's own words say about when the fall happened, and whether it is a new one."""

import math
import re
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import pairwise

from models.notes.dates import FALL_WORD, WEEKDAY, distance, names_a_day, relative_day, take_dates

Span = tuple[float, float]

_HOUR = 3600
_COUNTS = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "ten": 10}
_DAYS_IN = {"week": 7, "month": 30, "year": 365}
_WEEKDAYS = "mon tue wed thu fri sat sun".split()  # noqa: SIM905

# Hours from the named day's midnight. They overlap, because writers do not agree on when an evening starts.
_PARTS_OF_DAY = {"morning": (0, 12), "afternoon": (12, 18), "evening": (16, 24), "night": (18, 32)}
_PART = "|".join(_PARTS_OF_DAY)

_UNIT = r"\s*(?:%|°|/\d|(?:m[lgs]s?|mcg|g|kg|cc|cm|mm\w*|k?cals?|units?|iu|u|l|ft|feet|steps|degrees)\b)"
_CLOCK = re.compile(
    r"(?P<lead>(?:\b(?:at|around|about|approx\w*|circa|time|time of \w+)\b[.:]?|[@~])\s*)?"
    r"(?<![\w/.:#$£])(?P<hour>\d{1,2})(?:(?P<mark>[:.h]?)(?P<minute>[0-5]\d)(?::[0-5]\d)?)?"
    r"(?:\s*(?P<half>[ap])\.?m\b|\s*(?P<hours>h|hrs?|hours)\b(?!\s+(?:ago|earlier|later))|(?!\w|[.:]\d))"
    rf"(?!{_UNIT})"
)
_MEASURE = re.compile(
    r"\b(?:in|since|of|year|room|rm|bed|ward|ext|bleep|pager|no|ck|temp|t|ph|inr|k|hb|bm|bgl|bsl|glucose|lactate|"
    r"score|ratio|intake|output|due|until|till|by|next)\W{0,3}$"
)
_AGO = re.compile(
    rf"\b(\d{{1,3}}|{'|'.join(_COUNTS)})\s*(min(?:ute)?|h(?:ou)?r?|d(?:ay)?|night|week|month|year|/7)s? ago\b"
)
_WEEKDAY = re.compile(rf"\b(last )?({WEEKDAY})\b(?: ({_PART}))?")
_YESTERDAY = re.compile(rf"\b(?:(day before )?yesterday|yday)(?: ({_PART}))?|\blast (evening)")
_LAST_NIGHT = re.compile(r"\b(?:last (?:night|noc|nite)|overnight|(?:during|in) the night|o/n)\b")
_TODAY = re.compile(r"\b(?:this (morning|afternoon|evening|am|pm|a\.m|p\.m)|today|(tonight))\b")

# A note's own time is often rounded, or is when it was opened. A clock time just after it is not yesterday's.
_WRITING_SECONDS = 30 * 60
_SHIFT = 12 * _HOUR
# A note that is sent later than this may only have been signed late, or be back-filled.
_SENT_AFTER_A_SHIFT = 14 * _HOUR

_SEVERAL = re.compile(
    r"\b(?:(?:two|three|[23]) (?:\w+ )?falls"
    r"|(?:fell|fallen|falls?|floor) ?(?:twice|(?:two|three|[23]) times|x ?[23]))\b"
)
_AND = re.compile(r"(?:,? (?:and|&)|,) (?:then )?$")
_AND_AGAIN = re.compile(
    r"(?:[,;]? (?:and|&)|[,;]) (?:then |s?he |pt |patient |the |a |was )*(?:(?:fell|found|slid) )?"
    r"(?:again|once more|second|2nd|third|3rd|another fall)"
    r"(?: (?:fall|fell|found|time|one|in|on|by|beside|near|from|off|out|while|this|today|last|yesterday)\b"
    r"[^.;,]{0,40})? $"
)
_A_TIME_AND = re.compile(r"\d\d:?\d\d(?:,? (?:and|&)|,) $")
_SOMETHING_ELSE = re.compile(
    r"\b(?:obs|checks?|vitals|bp|ct|seen|given|taken|done|up|(?!(?:un)?(?:witnessed|assisted|injured)\b)[a-z]{3,}ed)\b"
)

_NOT_NEGATED = r"(?<!\bno )(?<!\bnot )(?<!\bnil )(?<!\bprevent )(?<!\bavoid )(?<!\bof )(?<!\bwithout )(?<!\bany )"
_REPEAT = re.compile(
    r"\b(?:fell|fallen|slid|slipped|found|lowered|on the floor)\b[^.;,]{0,40}?"
    r"\b(?:again|once more|(?:second|third|2nd|3rd) time)\b"
    r"|\bagain (?:\w+ )?(?:fell|slid|slipped|found|lowered|on the floor)\b"
    rf"|{_NOT_NEGATED}\b(?:second|third|fourth|2nd|3rd|4th|another|further|repeat|subsequent)"
    r"(?: (?:un)?witnessed| inpatient| assisted)? fall\b(?![ -](?:risk|prevention|precaution|assessment))"
    r"|\bfall (?:#|no\.? ?|number )[2-9]\b"
)
_FOLLOW_UP = re.compile(
    r"\bpost[ -]?(?:\w+ )?falls?\b"
    r"|\b(?:since|after|following|from|s/p|f/u|re|regarding|about|of|for|due to|secondary to|2/2|related to):? "
    r"(?:[\w'\u2019/:-]+ ){0,4}?fall\b(?![ -](?:risk|prevention|precaution))"
    r"|(?:['\u2019]s|\bearlier|\brecent|\bprevious) fall\b"
    r"|\bfall (?:follow[ -]?up|f/u|review)\b"
    r"|\b(?:since|after|following) (?:being|s?he was|s?he|pt was|patient was) (?:found|lowered|fell|slid)\b"
)
_ACCOUNT = re.compile(
    r"\b(?:fell|fallen|slid|slipped|tripped|toppled|lowered|eased|collapsed|rolled (?:off|out)"
    r"|(?:found|discovered) [^.;]{0,40}?(?:floor|ground|mat|knees)"
    r"|(?:had|has had|sustained|suffered) (?:an?|another) (?:\w+ ){0,2}fall)\b"
)


def fall_time(evidence: str, written_at: float, zone: tzinfo, sent_at: float = 0) -> Span | None:
    """Return the earliest and latest epoch second at which the evidence puts the fall, or None if it does not say."""
    text = _last_fall(evidence)
    if not (ends := earlier_falls(text)):
        return _span_of(text, written_at, zone, sent_at)
    # The last fall is on the day of the one before, unless it names its own or would then come first.
    before, last = text[: ends[-1]], re.sub(r"(?<=[d&,] )(?=\d{4}\b)", "at ", text[ends[-1] :], count=1)
    first = fall_time(before, written_at, zone, sent_at)
    untimed = _CLOCK.sub(lambda match: "" if _is_a_time(match) else match[0], before)
    same_day = _span_of(f"{untimed} {last}", written_at, zone, sent_at)
    if first and same_day and first[1] < same_day[0] and not (names_a_day(f"fell {last}") or _TODAY.search(last)):
        return same_day
    return _span_of(f"fell {last}", written_at, zone, sent_at)


def earlier_falls(evidence: str) -> list[int]:
    """Return where each fall but the last ends, in a sentence such as "fell at 0210 and again at 0640"."""
    text = evidence.lower()
    clocks = filter(_is_a_time, _CLOCK.finditer(text))
    is_counted = _SEVERAL.search(text) is not None
    ends, start, is_a_fall = [], 0, False
    for one, other in pairwise(clocks):
        between = text[one.end() : other.start()]
        found = _AND_AGAIN.search(between) or (_AND.search(between) if is_counted else None)
        end = one.end() + (found.start() if found else 0)
        # In "fell at 0210, toileted at 0300 and again at 0500" it is not the fall that is repeated.
        if words := [*FALL_WORD.finditer(text, start, end)]:
            is_a_fall, start = True, words[-1].end()
        is_a_fall = bool(found) and is_a_fall and not _SOMETHING_ELSE.search(text, start, end)
        ends += [end] if is_a_fall else []
        start = end
    return ends if len(text) == len(evidence) else []


def _is_a_time(match: re.Match[str]) -> bool:
    """The 1640 of "at 1210 and 1640" is one too, though nothing of its own says so."""
    is_listed = match["minute"] and _A_TIME_AND.search(match.string, max(match.start() - 12, 0), match.start())
    return bool(is_listed or _times_of_day(match))


def _span_of(text: str, written_at: float, zone: tzinfo, sent_at: float) -> Span | None:
    now = datetime.fromtimestamp(written_at, zone)
    dates, undated = take_dates(text, now.date())
    if len(dates) > 1:
        return None
    day = relative_day(undated)
    span = _hours_of(dates.pop(), 0, 24, now) if dates else _relative_span(f"on {day[0]}" if day else undated, now)
    earliest, end = span or (0, math.inf)
    clock = _clock_nearest_the_fall(undated)
    if clock and (later := _while_open(clock, written_at, sent_at, zone)) and earliest <= later <= end:
        return later, later
    if earliest > written_at:
        return None
    latest = min(end, written_at)
    ahead = _WRITING_SECONDS if latest == written_at else 0
    if clock and (moment := min(_latest_moment(clock, latest + ahead, zone), latest)) >= earliest:
        return moment, moment
    return (earliest, latest) if span else None


def _while_open(clock: list[time], opened_at: float, sent_at: float, zone: tzinfo) -> float | None:
    """A note may bear the time that it was opened. Return a moment after that, if it is nearer than any before."""
    open_for = sent_at - opened_at
    until = opened_at + min(open_for, _SHIFT if open_for <= _SENT_AFTER_A_SHIFT else _SHIFT / 2)
    after, before = _latest_moment(clock, until, zone), _latest_moment(clock, opened_at, zone)
    return after if _WRITING_SECONDS < after - opened_at < opened_at - before else None


def latest_day(evidence: str, written_at: float, zone: tzinfo) -> Span | None:
    """Return the latest day that the evidence gives for a fall, even if it has two, or one that reads in two ways."""
    text, now = _last_fall(evidence), datetime.fromtimestamp(written_at, zone)
    if dates := take_dates(text, now.date())[0]:
        return _hours_of(max(dates), 0, 24, now)
    day = relative_day(text)
    return _relative_span(f"on {day[0]}", now) if day else None


def is_repeat(evidence: str) -> bool:
    """Say whether the wording calls this a further fall: "fell again", "second fall"."""
    return _REPEAT.search(_plain(evidence)) is not None


def refers_back(evidence: str) -> bool:
    """Say whether the wording only follows up a fall ("post-fall obs"), and gives no account of one happening."""
    rest, follow_ups = _FOLLOW_UP.subn(" ", _plain(evidence))
    return follow_ups > 0 and _ACCOUNT.search(rest) is None


def names_a_clock_time(evidence: str) -> bool:
    return any(map(_times_of_day, _CLOCK.finditer(_plain(evidence))))


def _plain(evidence: str) -> str:
    return " ".join(evidence.lower().split())


def _last_fall(evidence: str) -> str:
    """Of "fell on Monday and again last night", only the second fall is timed."""
    text = _plain(evidence)
    _, again, rest = text.rpartition(" again ")
    last = f"fell {rest}"
    is_timed = (
        _TODAY.match(rest) or _LAST_NIGHT.match(rest) or (rest.startswith(("on ", "yesterday")) and names_a_day(last))
    )
    return last if again and is_timed and is_repeat(text) else text


def _relative_span(text: str, now: datetime) -> Span | None:
    def days_ago(days: int, part: str | None = None) -> Span:
        return _hours_of(now.date() - timedelta(days), *_PARTS_OF_DAY.get(part or "", (0, 24)), now)

    if match := _AGO.search(text):
        count, unit = _COUNTS.get(match[1]) or int(match[1]), match[2]
        if days := _DAYS_IN.get(unit):
            return days_ago(days * count + days // 2)[0], days_ago(days * count - days // 2)[1]
        if unit[0] not in "mh":
            return days_ago(count, unit)
        step, slack = (60, 600) if unit[0] == "m" else (_HOUR, _HOUR / 2)
        moment = now.timestamp() - count * step
        return moment - slack, moment + slack
    if match := _YESTERDAY.search(text):
        return days_ago(2 if match[1] else 1, match[2] or match[3])
    if _LAST_NIGHT.search(text):
        return days_ago(1, "night")
    if match := _TODAY.search(text):
        if match[2] or (match[1] == "evening" and now.hour < 8):
            return days_ago(0 if now.hour >= 18 else 1, "night")
        if match[1] in ("pm", "p.m"):
            return _hours_of(now.date(), 12, 24, now)
        return days_ago(0, "morning" if match[1] in ("am", "a.m") else match[1])
    if match := _WEEKDAY.search(text):
        return days_ago((now.weekday() - _WEEKDAYS.index(match[2][:3])) % 7 or (7 if match[1] else 0), match[3])
    if re.search(r"\b(?:over the|at the|last) weekend\b", text):
        return days_ago(now.weekday() + 2)[0], days_ago(now.weekday() + 1)[1]
    if re.search(r"\blast week\b", text):
        return days_ago(now.weekday() + 7)[0], days_ago(now.weekday() + 1)[1]
    return None


def _hours_of(day: date, first_hour: int, last_hour: int, now: datetime) -> Span:
    midnight = datetime.combine(day, time(), now.tzinfo)
    return (midnight + timedelta(hours=first_hour)).timestamp(), (midnight + timedelta(hours=last_hour)).timestamp() - 1


def _clock_nearest_the_fall(text: str) -> list[time]:
    """Return the times of day that the clock time closest to the fall could mean: "at 8:40" is morning or evening."""
    clocks = [(match, times) for match in _CLOCK.finditer(text) if (times := _times_of_day(match))]
    falls = list(FALL_WORD.finditer(text))
    nearest = min(clocks, key=lambda clock: min((distance(fall, clock[0]) for fall in falls), default=0), default=None)
    return nearest[1] if nearest else []


def _times_of_day(match: re.Match[str]) -> list[time]:
    hour, minute = int(match["hour"]), int(match["minute"] or 0)
    if match["half"]:
        return [time(hour % 12 + (12 if match["half"] == "p" else 0), minute)] if 1 <= hour <= 12 else []
    if match["minute"] is None or hour * 60 + minute > 24 * 60:
        return []
    two_digits = len(match["hour"]) == 2
    if not match["lead"] and _MEASURE.search(match.string[max(0, match.start() - 12) : match.start()]):
        return []
    if match["mark"] == ".":
        is_time = bool(match["lead"] or match["hours"])
    elif match["mark"]:
        is_time = True
    else:
        is_time = two_digits and bool(match["lead"] or match["hours"] or match["hour"][0] == "0" or match.start() == 0)
    if not is_time:
        return []
    return [time(hour % 24, minute)] if two_digits or hour == 0 else [time(hour, minute), time(hour + 12, minute)]


def _latest_moment(times: list[time], not_after: float, zone: tzinfo) -> float:
    day = datetime.fromtimestamp(not_after, zone).date()
    moments = (datetime.combine(day - timedelta(back), clock, zone).timestamp() for back in (0, 1) for clock in times)
    return max((moment for moment in moments if moment <= not_after), default=not_after)
