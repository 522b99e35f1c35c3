"""What the words of two passages say about whether they tell of one fall."""

import re
from datetime import timedelta
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Literal

from schemas.records.events import Mention

MENDED = 0.8
"""The share of its characters that a passage keeps when only its typing is mended."""
DISTINCTIVE_WORDS = 12
PRECISE = timedelta(hours=1)

# Two passages conflict if each names something in one of these rows, and they name nothing in common there.
CIRCUMSTANCES = {
    "place": {
        "bathroom": r"bath ?room|toilet|shower|rest ?room|wash ?room|en-? ?suite|lavatory|wc",
        "bedside": r"bed ?side|(?:beside|by|next to|near|under|foot of|out of|off|from) (?:the |his |her |their )?bed",
        "day room": r"day ?room|lounge|dining|activity room|sitting room",
        "corridor": r"corridor|hall ?way|hall|nurs\w+'? station",
        "therapy": r"gym|therapy room",
        "imaging": r"radiology|x-?ray (?:department|room)",
        "outdoors": r"garden|car park|parking|courtyard|outdoors",
        "stairs": r"stairs?|stairwell",
    },
    "fell from": {
        name: rf"(?:from|off|out of) (?:of )?(?:the |a |his |her |their )?(?:edge of (?:the )?)?(?:{things})"
        for name, things in {
            "bed": "bed|trolley|stretcher",
            "chair": r"(?:wheel|arm)? ?chair|recliner|w/c",
            "toilet": "toilet|commode",
        }.items()
    },
}
_ROWS = [{name: re.compile(rf"\b(?:{words})\b") for name, words in row.items()} for row in CIRCUMSTANCES.values()]
# Where someone was going is not where they fell.
_HEADING_FOR = re.compile(r"\b(?:(?<!next )to|towards?|for|back from|returning from|needed) (?:the |use the )?\w+")
_RETOLD = re.compile(
    r"\b(?:earlier|(?:asked|called) to (?:see|review|assess)|ats?p|who (?:fell|had|was found)|as (?:above|documented)"
    r"|see (?:previous|prior|nursing)"
    r"|(?:family|daughter|son|wife|husband|nok) (?:\w+ )?(?:informed|notified) (?:of|that))\b"
)
_FIRST_HAND = re.compile(r"\b(?:heard|alarm|call (?:bell|light)|on (?:entering|rounds|rounding)|just now)\b")
_RESULT = re.compile(
    r"\b(?:ct[hb]?|hct|mri|x-?rays?|xr|imaging|scans?|films?|work-?up)\b[^.;]*?"
    r"\b(?:neg|negative|normal|clear|nad|unremarkable|no|nil|without|show(?:s|ed|ing))\b"
    r"|\b(?:neg|negative|normal|clear|no \w+ on) (?:head )?(?:ct[hb]?|mri|x-?rays?|xr|imaging)\b"
)
_NEGATION = re.compile(r"\b(?:no|not|nil|never|denies|denied|without|nearly|almost|yes)\b|n't\b")
COUNTED = re.compile(
    r"(?<![\w/:])(?:two|three|[2-9])(?: [a-z-]+)? falls\b|\bf[ae]ll\w* (?:twice|(?:two|three|[2-9]) times|x ?[2-9])\b"
    r"|\bfalls (?:this shift|today|overnight) ?[:?] ?[2-9]\b(?![/:])",
    re.IGNORECASE,
)
_DIGITS = re.compile(r"\d+")


def plain(mention: Mention) -> str:
    return " ".join(mention.evidence.lower().split())


def circumstances(first: Mention, second: Mention) -> Literal["agree", "conflict", "unknown"]:
    """Compare where two passages put a fall, and what they say that it was from."""
    return compare_circumstances(plain(first), plain(second))


def compare_circumstances(first: str, second: str) -> Literal["agree", "conflict", "unknown"]:
    """Do as `circumstances` does for two texts in lower case."""
    rows = [(one, other) for one, other in zip(_named(first), _named(second), strict=True) if one and other]
    if not rows:
        return "unknown"
    return "conflict" if any(one.isdisjoint(other) for one, other in rows) else "agree"


@lru_cache(1024)
def _named(text: str) -> list[set[str]]:
    text = _HEADING_FOR.sub(" ", text)
    return [{name for name, words in row.items() if words.search(text)} for row in _ROWS]


def is_retold(mention: Mention) -> bool:
    """Say whether the writer is passing on a fall that someone else has dealt with."""
    return _RETOLD.search(plain(mention)) is not None


def is_first_hand(mention: Mention) -> bool:
    """Say whether the writer has just come upon the fall."""
    return _FIRST_HAND.search(plain(mention)) is not None and not is_retold(mention)


def is_timed(mention: Mention) -> bool:
    """Say whether the passage gives a time to within an hour."""
    return mention.span is not None and mention.span[1] - mention.span[0] <= PRECISE


def is_a_count(mention: Mention) -> bool:
    """Say whether the passage stands for the other fall in "fell twice", which has no time of its own."""
    return mention.repeat and not mention.sure and COUNTED.search(mention.evidence) is not None


def is_distinctive(mention: Mention) -> bool:
    """Say whether a second fall would hardly be written in the very same words."""
    has_clock_time = mention.span is not None and mention.span[0] == mention.span[1]
    return has_clock_time or len(mention.evidence.split()) >= DISTINCTIVE_WORDS or bool(_RESULT.search(plain(mention)))


def adds_harm(earlier: Mention, later: Mention) -> bool:
    return later.head_strike > earlier.head_strike or later.injury > earlier.injury


def has_same_numbers(first: Mention, second: Mention) -> bool:
    return _DIGITS.findall(first.evidence) == _DIGITS.findall(second.evidence)


def without_numbers(mention: Mention) -> str:
    return _DIGITS.sub("", plain(mention))


def is_mended(earlier: Mention, later: Mention) -> bool:
    """Say whether the later passage is the earlier one, with at most its typing changed."""
    return (
        likeness(earlier, later) >= MENDED
        and _NEGATION.findall(plain(earlier)) == _NEGATION.findall(plain(later))
        and later.repeat <= earlier.repeat
        and not adds_harm(earlier, later)
    )


def likeness(first: Mention, second: Mention) -> float:
    return 1.0 if first.evidence == second.evidence else _likeness(plain(first), plain(second))


@lru_cache(1024)
def _likeness(first: str, second: str) -> float:
    return SequenceMatcher(None, first, second, autojunk=False).ratio()
