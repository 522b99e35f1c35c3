"""The dates and days in a sentence, and which of them are the fall's."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from itertools import pairwise

FALL_WORD = re.compile(
    r"\b(?:f[ae]ll\w*|found|slid|slipped|tripped|lowered|eased|collapsed|rolled|discovered|floor|ground)\b"
)
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|"
    r"oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_DAY = r"(?<![\w:.])(?P<day>\d{1,2})(?:st|nd|rd|th)?(?![\w:])"
_YEAR = r"(?:[, -]+(?P<year>20\d\d)\b(?!\s*h))?"
_AFTER_A_DAY = (  # Any other word is what the number counts: "on the 2nd step".
    r"(?:an?|the|and|but|when|while|whilst|with|without|at|in|on|after|during|around|from|which|s?he|they|his|her|pt"
    r"|patient|resident|mrs?|ms|staff|is|was|has|had|fell|found|\w+ed|[a-z]{3,}ing(?<!morning)(?<!evening))"
)
WEEKDAY = (
    r"(?<!his )(?<!her )(?<!every )(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|(?:(?<=\bon )|(?<=\blast )|(?<=\bfell )|(?<=\bfall ))(?:mon|tues?|weds?|thu(?:rs?)?|fri|sun)"
    r"|(?:(?<=\bon )|(?<=\blast ))sat|(?:mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun)(?= (?:night|morning|evening))"
)
_DATES = tuple(
    map(
        re.compile,
        (
            r"\b(?P<year>20\d\d)-(?P<month>\d\d)-(?P<day>\d\d)(?:t|\b)",
            r"(?<![\w/.])(?P<one>\d{1,2})([/.-])(?P<other>\d{1,2})\2(?P<year>20\d\d|\d\d)\b",
            r"(?<![\w/.])(?P<bare>(?P<one>\d{1,2})/(?P<other>\d{1,2}))(?![\d/])(?! (?:pain|ago|strength|power))",
            rf"{_DAY}[ -](?:of )?{_MONTH}{_YEAR}",
            rf"\b{_MONTH}\.? (?:the )?{_DAY}{_YEAR}",
            r"(?:(?<=\bon the )|(?<=\bof the )|(?<=\band the )|(?<=day the )|(?<=\d[a-z][a-z] and ))"
            r"(?P<day>\d{1,2})(?:st|nd|rd|th)\b"
            rf"(?! (?!{_AFTER_A_DAY}\b)[a-z])",
        ),
    )
)
# Anywhere else, "3/10" is a score, and "fell 2/2 syncope" means "secondary to".
_BEFORE_A_BARE_DATE = re.compile(
    r"(?:^\W*|\b(?:on|dated|(?:night|morning|afternoon|evening) of|[a-z]{3,6}day,?) "
    r"|\b(?:f[ae]lls?(?: twice| again| x ?\d)?|(?:injury|event|incident|when|date|doi|time)[:?])[ :(]+(?!2/2 [a-z])"
    r"|/\d\d?(?:,| and| &) (?:again )?)(?=\d+/\d+.{0,2}$)",
    re.DOTALL,
)
_OUT_OF = ("2", "4", "5", "7", "10", "12", "15")
_ENDS_A_CLAUSE = re.compile(r"[,.;)]|$| at \d")
_LEAD_CHARS = 30
_ALSO = re.compile(r"[\s,&]*(?:and |then )*(?:again )?(?:on )?(?:the )?")
_ANOTHER_EVENT = re.compile(
    r"\b(?:(?:re)?admi(?:tted|ssion|t)|came in|presented|discharg\w+|surgery|operation|\w+(?:ectomy|plasty|otomy)"
    r"|repair|"
    r"replacement|orif|t[hk][ar]|s/p|post-?op\w*|since|until|dob|born|due|planned|booked|scheduled|appointment|"
    r"follow[ -]?up|interview\w*|started|inserted|diagnosed|stroke)\b(?:\W+\w+){0,3}\W*$"
)
_MOVES_ON = re.compile(r"\W*(?:and|but|who|which|now|then)\b")
_TURNS_AWAY = re.compile(r"\bwill\b|[,;.] (?!(?:and |again |on |the )+$)")
_WHEN = re.compile(r",? when\b")
_RELATIVE = re.compile(
    rf"\b(?:\w+ ?(?:days?|nights?|weeks?|/7) ago|(?:day before )?yesterday|(?:last )?(?:{WEEKDAY})"
    r"|(?:over the|at the|last) weekend|last week)\b(?: (?:morning|afternoon|evening|night))?"
)
_ANOTHER_CLAUSE = re.compile(r"[,;.]|\b(?:with|from|since|and|but|until|if|that|which|who|as|will)\b")
_LEAD = re.compile(r"\b(?:on |of )?(?:the )?$")

# A date that could be read in two ways is read as the one that is this recent.
_RECENT_DAYS = 90
# A date with no year is the latest such day. One that would be older than this is a plan for the coming weeks.
_OLDEST_DAYS = 300


def take_dates(text: str, today: date) -> tuple[set[date], str]:
    """Return every day on which the lower-case text could put a fall, and the text without its dates."""
    days = {day for match in _of_the_fall(text) for day in _past_days(match, today)}
    recent = {day for day in days if (today - day).days <= _RECENT_DAYS}
    for match in list(_dates(text)):
        text = _blanked(text, match)
    return recent or set(sorted(days)[-1:]), text


def relative_day(text: str) -> re.Match[str] | None:
    """Find words such as "on Monday" that open the lower-case text, or are in the same clause as its fall."""
    days = (day for day in _RELATIVE.finditer(text) if " again" not in text[day.end() :])
    return next((day for day in days if _is_beside(day) and _is_the_falls(day, text)), None)


def _is_beside(day: re.Match[str]) -> bool:
    opens = not _LEAD.sub("", day.string[: day.start()], 1).strip()
    return opens or any(not _ANOTHER_CLAUSE.search(_between(fall, day)) for fall in FALL_WORD.finditer(day.string))


def names_a_day(words: str) -> bool:
    return bool(_of_the_fall(words.lower()) or relative_day(words.lower()))


def names_a_month(words: str) -> bool:
    """Unlike "on Monday" or "on the 3rd", such a date can be placed without knowing when it was written."""
    return any(len(match.groupdict()) > 1 for match in _of_the_fall(words.lower()))


def as_if_today(sentence: str, *, relative: bool) -> str | None:
    """Reword a sentence as though the day that it gives for a fall were in this stay. Return None if it gives none.

    With `relative`, "three days ago" is such a day too.
    """
    text = sentence.lower()
    day = next(iter(_of_the_fall(text)), None) or (relative_day(text) if relative else None)
    if day is None or not FALL_WORD.search(text):
        return None
    return f"{_LEAD.sub('', text[: day.start()], 1)}on the ward today{text[day.end() :]}"


def _of_the_fall(text: str) -> list[re.Match[str]]:
    """Return the date that is nearest to each fall, and those in a list with it: "on 3 May and again on 5 May"."""
    found = sorted((match for match in _dates(text) if _is_the_falls(match, text)), key=re.Match.start)
    falls = [fall for fall in FALL_WORD.finditer(text) if fall[0] not in ("floor", "ground")]
    if len(found) < 2 or not falls:
        return found
    own = {min(found, key=partial(distance, fall)) for fall in falls}
    for one, following in pairwise(found):
        if one in own and _ALSO.fullmatch(text, one.end(), following.start()):
            own.add(following)
    return [match for match in found if match in own]


def distance(one: re.Match[str], other: re.Match[str]) -> int:
    """Return how far apart two parts of a text are, where a comma counts for several words."""
    gap = _between(one, other)
    return len(gap) + 40 * len(re.findall(r"[.;,] ", gap))


def _between(one: re.Match[str], other: re.Match[str]) -> str:
    return one.string[min(one.end(), other.end()) : max(one.start(), other.start())]


def _dates(text: str) -> Iterator[re.Match[str]]:
    for pattern in _DATES:
        for match in pattern.finditer(text):
            if "bare" not in pattern.groupindex or _is_a_date(match):
                yield match
                text = _blanked(text, match)


def _is_a_date(pair: re.Match[str]) -> bool:
    """Two numbers are a date after a word such as "on". Unless they could be a score, so are two that end a fall."""
    if _BEFORE_A_BARE_DATE.search(pair.string[max(pair.start() - _LEAD_CHARS, 0) : pair.end() + 2]):
        return True
    if pair["other"] in _OUT_OF or pair.string.endswith(("room ", "bed ", "bay ", "assist "), 0, pair.start()):
        return False
    return bool(_ENDS_A_CLAUSE.match(pair.string, pair.end())) and _is_beside(pair)


def _blanked(text: str, match: re.Match[str]) -> str:
    return text[: match.start()] + " " * len(match[0]) + text[match.end() :]


def _is_the_falls(match: re.Match[str], text: str) -> bool:
    """In "Hip replaced on 3 May and found on the floor at 0200", the date is the operation's."""
    *before_fall, lead = FALL_WORD.split(text[: match.start()])
    if before_fall and match.groupdict().keys() == {"day"} and _TURNS_AWAY.search(lead):
        return False
    if _ANOTHER_EVENT.search(lead) and not _WHEN.match(text, match.end()):
        return False
    return bool(before_fall) or not _MOVES_ON.match(text, match.end())


def _past_days(match: re.Match[str], today: date) -> Iterator[date]:
    parts = match.groupdict()
    if "one" in parts:
        readings = [(int(parts["one"]), int(parts["other"])), (int(parts["other"]), int(parts["one"]))]
    elif "month" not in parts:
        lately = (today - timedelta(back) for back in range(_RECENT_DAYS))
        yield from [day for day in lately if day.day == int(parts["day"])][:1]
        return
    else:
        month = parts["month"]
        readings = [(int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1, int(parts["day"]))]
    year = parts.get("year")
    for candidate in [2000 + int(year) % 100] if year else [today.year, today.year - 1]:
        for reading in readings:
            try:
                found = date(candidate, *reading)
            except ValueError:
                continue
            if found <= today and (year or (today - found).days <= _OLDEST_DAYS):
                yield found
