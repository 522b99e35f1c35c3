"""The calendar dates in a sentence, and which of them are the fall's."""

import re
from collections.abc import Iterator
from datetime import date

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
_DATES = tuple(
    map(
        re.compile,
        (
            r"\b(?P<year>20\d\d)-(?P<month>\d\d)-(?P<day>\d\d)(?:t|\b)",
            r"(?<![\w/.])(?P<one>\d{1,2})([/.-])(?P<other>\d{1,2})\2(?P<year>20\d\d|\d\d)\b",
            r"(?:^|(?<=\bon )|(?<=\bfall )|(?<=\bfell )"
            r"|(?<=\bfall: )|(?<=\binjury: )|(?<=\bevent: )|(?<=\bincident: )|(?<=\bwhen: )|(?<=\bdate: ))"
            r"(?P<one>\d{1,2})/(?P<other>\d{1,2})(?![\d/])(?! pain)",
            rf"{_DAY}[ -](?:of )?{_MONTH}{_YEAR}",
            rf"\b{_MONTH}\.? (?:the )?{_DAY}{_YEAR}",
        ),
    )
)
_ANOTHER_EVENT = re.compile(
    r"\b(?:(?:re)?admi(?:tted|ssion|t)|came in|presented|discharg\w+|surgery|operation|\w+(?:ectomy|plasty|otomy)"
    r"|repair|"
    r"replacement|orif|t[hk][ar]|s/p|post-?op\w*|since|until|dob|born|due|planned|booked|scheduled|appointment|"
    r"follow[ -]?up|interview\w*|started|inserted|diagnosed|stroke)\b(?:\W+\w+){0,3}\W*$"
)
_MOVES_ON = re.compile(r"\W*(?:and|but|who|which|now|then)\b")
_WHEN = re.compile(r",? when\b")
_RELATIVE = re.compile(
    r"\b(?:\w+ (?:days?|nights?|weeks?) ago|yesterday|(?:last|on) (?:mon|tues|wednes|thurs|fri|satur|sun)day)\b"
)
_LEAD = re.compile(r"\b(?:on |of )?(?:the )?$")

# A date that could be read in two ways is read as the one that is this recent.
_RECENT_DAYS = 90
# A date with no year is the latest such day. One that would be older than this is a plan for the coming weeks.
_OLDEST_DAYS = 300


def take_dates(text: str, today: date) -> tuple[set[date], str]:
    """Return every day on which the lower-case text could put the fall, and the text without its dates."""
    found = list(_dates(text))
    days = {day for match in found if _is_the_falls(match, text) for day in _past_days(match, today)}
    recent = {day for day in days if (today - day).days <= _RECENT_DAYS}
    for match in found:
        text = _blanked(text, match)
    return recent or set(sorted(days)[-1:]), text


def as_if_today(sentence: str, *, relative: bool) -> str | None:
    """Reword a sentence as though the day that it gives for a fall were in this stay. Return None if it gives none.

    With `relative`, "three days ago" is such a day too.
    """
    text = sentence.lower()
    day = next((match for match in _dates(text) if _is_the_falls(match, text)), None)
    day = day or (_RELATIVE.search(text) if relative else None)
    if day is None or not FALL_WORD.search(text):
        return None
    return f"{_LEAD.sub('', text[: day.start()], 1)}on the ward today{text[day.end() :]}"


def _dates(text: str) -> Iterator[re.Match[str]]:
    for pattern in _DATES:
        for match in pattern.finditer(text):
            yield match
            text = _blanked(text, match)


def _blanked(text: str, match: re.Match[str]) -> str:
    return text[: match.start()] + " " * len(match[0]) + text[match.end() :]


def _is_the_falls(match: re.Match[str], text: str) -> bool:
    """In "Hip replaced on 3 May and found on the floor at 0200", the date is the operation's."""
    *before_fall, lead = FALL_WORD.split(text[: match.start()])
    if _ANOTHER_EVENT.search(lead) and not _WHEN.match(text, match.end()):
        return False
    return bool(before_fall) or not _MOVES_ON.match(text, match.end())


def _past_days(match: re.Match[str], today: date) -> Iterator[date]:
    parts = match.groupdict()
    if "one" in parts:
        readings = [(int(parts["one"]), int(parts["other"])), (int(parts["other"]), int(parts["one"]))]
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
