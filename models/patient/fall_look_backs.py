"""What a passage's words say when they look back on a fall, and give no account of one happening."""

import re
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from models.patient import fall_wording as wording
from schemas.records.events import Mention, Note

Kind = Literal["response", "request", "aftercare", "case", "summary"]

_A_FALL = r"(?:fall(?![ -](?:risk|prevention|precaution))s?|fell|fallen)\b"
_THE_STAY = r"(?:admission|stay|hospitali[sz]ation|hospital course|encounter)"
_IN_THE_STAY = rf"(?:(?:this|current|present|since|during(?: the| her| his)?) (?:\w+ )?{_THE_STAY}|while in hospital)"
_A_PERSON = r"\d\d ?(?:[fm]|(?:y/?o|y\.o\.|-?(?:year|yr)s?[ -]old)(?: [\w-]+)?|male|female)\b"

# Each of these covers the words that tell of the fall, so that any other fall in the passage is left over.
_RETELLINGS: dict[Kind, re.Pattern[str]] = {
    "summary": re.compile(
        rf"\b(?:{_THE_STAY}|course|recovery) (?:\w+ ){{0,3}}(?:complicated|c/b|notable|prolonged|marked)\b"
        rf"[^.]*?\b{_A_FALL}[^.]*"
        rf"|\b(?:hospital course|complications?|problem list|secondary diagnos[ie]s) ?:[^.]*?\b{_A_FALL}"
        rf"|\b{_A_FALL}(?: [\w-]+){{0,5}}? \(?{_IN_THE_STAY}|\b{_IN_THE_STAY},?(?: [\w-]+){{0,5}}? {_A_FALL}"
        rf"|\b{_A_FALL}(?: [\w-]+){{0,3}}? on (?:hospital day|hd) ?#?\d"
    ),
    "request": re.compile(
        r"\b(?:indications?|clinical (?:history|details|information)|reason for (?:exam\w*|study|scan|request|consult"
        rf"|referral)) ?[:-].*?\b{_A_FALL}[^.]*"
    ),
    "case": re.compile(
        rf"\b(?:{_A_PERSON}|consult\w*|referr\w+)[^.]*?"
        r"\b(?:who (?:fell|(?:had|sustained|suffered) an? (?:\S+ ){0,2}fall)"
        r"|(?:with|c/b) (?:an? )?(?:recent|inpatient|in-hospital) fall)\b[^.]*"
    ),
}
# DS is of HL7's table 0270, and the numbers are LOINC's.
_SUMS_UP_THE_STAY = re.compile(
    r"\b(?:ds|18842-5|11490-0|(?:discharge|transfer)[ _](?:summary|letter))\b", re.IGNORECASE
)
_ANOTHER_ACCOUNT = re.compile(
    r"\b(?:fell|fallen|slid|slipped|tripped|toppled|lowered|eased|collapsed|rolled|floor|ground)\b"
)
_IS_NEWS = re.compile(r"\b(?:(?:new|first) (?:\w+ )?fall|just|this shift|heard|day of discharge)\b")
_SUMMONED = re.compile(
    r"\b(?:(?:asked|called) to (?:see|review|assess|attend|(?:the )?(?:room|bedside|ward))|called (?:for|re|by)"
    r"|ats?p|ctsp|paged|bleeped|rapid response|responded to)\b"
)
_OBSERVATIONS = re.compile(r"\b(?:obs|observations?|checks?|vitals?|vs|gcs|neuros?|monitoring)\b")
_POST_FALL = re.compile(r"\bpost[ -]?fall")
_BEGUN = re.compile(r"\b(?:re)?(?:commenc\w+|started|initiated|beg[au]n)\b")
_FIRST_STEPS = re.compile(r"\bpost[ -]?fall (?:huddle|debrief|swarm|assessment|note|evaluation)\b")
_GOES_ON = re.compile(r"\b(?:continu\w+|ongoing|repeat\w*|remains?|maintained|in place|day \d)\b")
_ONE_MORE = re.compile(
    r"(?<!no )\b(?:new|latest|recurrent) (?:\w+ed |inpatient )?fall\b(?![ -](?:risk|prevent|precaut))"
)
_SINCE = re.compile(r"\bsince\b")
_OF_A_KNOWN_FALL = re.compile(
    r"\bpost[ -]?fall|\bsince\b|(?:\b(?:the|her|his|earlier|recent)|['\u2019]s) (?:\w+ )?fall\b"
    r"|\b(?:ct|mri|x-?rays?|xr|scan|physio\w*|pharmac\w+|neuro\w*)\b"
)
_ANNOUNCED = re.compile(r"\b(?:an? (?:\w+ )?|(?:un)?witnessed )fall\b")
# In "obs post fall at 0400" the time may be of either.
_OBSERVED_AT = re.compile(r"\bpost[ -]?fall (?:at |@ ?)?\d")
# A time or a place is the fall's only here: "last night's fall", "fall in the bathroom at 0215".
_OF_THE_FALL = re.compile(
    r"(?:\w+(?: \w+)?['\u2019]s|\d[\d:/]+(?: ?[ap]m)?|overnight|bathroom|bedside) (?:\w+ed |inpatient )?fall\b"
    r"|\bfall \([a-z ]+\)"
    r"|(?:(?<!post.)\bfall[ :(-]+(?=\d)|\b(?:fell|found|slid|slipped|lowered)\b"
    r"|\bfall[ :(]+(?:on|in|at|to|from|off|out|by|beside|next|near|while|whilst|when|during|this|last|yesterday"
    r"|today|tonight|overnight|earlier|around|about|approx\w*|with|was|which|that|occurred|time|@|~)(?![a-z]))[^.;,]*"
)
_A_TIME = re.compile(
    r"\d|day\b|night|noc\b|morning|afternoon|evening|\b(?:ago|week\w*|[ap]m|o/n|mon|tue|wed|thu|fri|sat|sun)\b"
)
_A_CLOCK = re.compile(r"\d\d[:.h]?\d\d|\d[:.]\d\d|\d ?[ap]\.?m\b|\bago\b")
_AN_ACTIVITY = re.compile(
    r"\b(?:(?:while|whilst)(?! in hospital| an inpatient| admitted)|when|(?:try|attempt|gett)ing)\b"
)
_NUMBERS = {str(n): n for n in range(2, 10)} | {"two": 2, "three": 3, "four": 4, "twice": 2}
_NUMBERS |= dict.fromkeys(("multiple", "several", "recurrent", "repeated", "both"), 2)
_NUMBER = "|".join(_NUMBERS)
_COUNT = re.compile(
    rf"(?<![\w/:])(?<!day )({_NUMBER})(?: [a-z-]+){{0,2}} falls\b"
    rf"|\bf[ae]ll\w* (?:(twice)|({_NUMBER}) times|x ?([2-9]))\b"
    r"|\bfalls\b[a-z ]*[:?] ?([2-9])\b(?![/:])|\bf[ae]ll[a-z ]*[:?] ?y(?:es)?\W+x ?([2-9])\b"
)
HALF_A_DAY = timedelta(hours=12)


class LookBack(Struct, frozen=True):
    kind: Kind
    """A response is what staff do at once, a request is for a scan or an opinion, and a case introduces the patient."""
    words: str
    """These are the words that say when and where the fall itself was."""
    span: tuple[datetime, datetime] | None
    """When it puts the fall. The time of a check or a scan that followed the fall is not that."""
    falls: int
    """It speaks of at least this many."""

    @property
    def tells_how(self) -> bool:
        return _AN_ACTIVITY.search(self.words) is not None


def sums_up_the_stay(note: Note) -> bool:
    return _SUMS_UP_THE_STAY.search(note.kind) is not None


@lru_cache(1024)
def look_back(mention: Mention, sums_up_stay: bool) -> LookBack | None:
    """Return how the passage looks back on a fall. Return None if it tells of one, or may put one at a new time."""
    text = wording.plain(mention)
    if mention.repeat or (mention.span and not mention.refers_back):
        return None
    is_timed = wording.is_timed(mention)
    kind = _follow_up(text, sums_up_stay, is_timed) if mention.refers_back else _retelling(text, sums_up_stay)
    if kind is None:
        return None
    words = " ".join(_OF_THE_FALL.findall(text))
    span = (mention.span or mention.day) if _A_TIME.search(words) else None
    if is_timed:
        if _SUMMONED.search(text) or _ANNOUNCED.search(text) or not _OF_A_KNOWN_FALL.search(text):
            return None
        if not _A_CLOCK.search(words):  # "CT at 1145 after this morning's fall" gives only the fall's day
            span = span and (span[0] - HALF_A_DAY, span[1] + HALF_A_DAY)
        elif not (kind == "aftercare" and _OBSERVED_AT.search(text)):
            return None
    return LookBack(kind, words, span, _falls_counted(text))


def _follow_up(text: str, sums_up_stay: bool, is_timed: bool) -> Kind:
    if sums_up_stay or _SINCE.search(text):
        return "summary"
    is_observed, is_post_fall = _OBSERVATIONS.search(text), _POST_FALL.search(text)
    is_begun = (is_observed or is_post_fall) and _BEGUN.search(text)
    is_first_note = _FIRST_STEPS.search(text) or (is_timed and is_post_fall and not is_observed)
    if (is_begun or is_first_note or _SUMMONED.search(text)) and not _GOES_ON.search(text):
        return "response"
    return "aftercare" if is_observed or is_timed else "summary"


def _retelling(text: str, sums_up_stay: bool) -> Kind | None:
    if _SUMMONED.search(text) or _IS_NEWS.search(text):
        return None
    if sums_up_stay:
        return "summary"
    for kind, words in _RETELLINGS.items():
        rest, found = words.subn(" ", text)
        if found and not _ANOTHER_ACCOUNT.search(rest):
            return kind
    return None


def _falls_counted(text: str) -> int:
    counts = (_NUMBERS[word] for found in _COUNT.findall(text) for word in found if word)
    return max(counts, default=2 if _ONE_MORE.search(text) else 1)
