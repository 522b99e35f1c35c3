"""What a ward does and records after a fall. It bears out an account that never calls the event a fall."""

import re

from models.notes.layout import form_around
from models.notes.lexicon import GROUPS
from models.notes.places import ARRIVAL, ELSEWHERE
from models.notes.timing import names_a_clock_time

_SIGNS = tuple(
    re.compile(words, re.IGNORECASE)
    for words in (
        r"\b(?:un)?witness",
        r"\b(?:found|discovered) by:",
        r"\bhead[ -]?(?:strike|injury)|\b(?:hit\w*|struck|strik\w+|bump\w*|bang\w*) (?:\w+ )?head|\bct (?:head|brain)",
        r"\b(?:un)?injur|\bharm\b|\bunhurt|\b(?:graze|abrasion|laceration|skin tear|bump on|lump on|ha?ematoma)",
        r"\b(?:hoist|hoyer|hover ?jack|raizer|lift(?:ed|ing)?\b|got(?:ten)? up\b(?! (?:to|at|in)\b))"
        r"|\b(?:assisted|helped) (?:back|up)\b|\bback (?:in)?to bed",
        r"\bneuro(?:logical)? ?(?:obs|checks?)|\bhuddle|\bdebrief|\bswarm|\b(?:inpatient|new) fall\b",
        r"\b(?:datix|riskman|iims|ulysses|incident (?:report|form)|(?:event|safety|occurrence) report|candour)",
        r"\b(?:md|mo|dr|doctor|provider|np|hospitalist|family|nok|supervisor)\b[\w .]{0,16}\b(?:notified|informed"
        r"|paged|notification)",
        r"\bactivity (?:at|before|prior)|\b(?:patient|pt|they|s?he) (?:doing|trying to do)|\bfootwear",
    )
)
_ANOTHER_INCIDENT = re.compile(
    r"\b(?:seizure|assault|altercation|aggressi|violen|medication error|self[ -]harm|restraint (?:episode|record)"
    r"|near[ -](?:miss|fall)|deliberately|on purpose|regained (?:\w+ )?balance|visitor\b|employee|staff member"
    r"|relative\b)"
    r"(?![\w ]*[:?] *(?:no?|nil|none)\b)",
    re.IGNORECASE,
)
_RESPONSE = re.compile(
    r"(?<!\bbe )(?<!\bnot )\b(?:rapid response|paged|bleeped|called|asked to (?:see|review)|notified|informed|seen"
    r"|reviewed"
    r"|(?:datix|riskman|report|form) (?:done|filed|completed|submitted))"
    r"(?: (?:by|to) \w+| pt| patient)? (?:for|re:?|of|about|regarding|following|after) (?:an? |the |patient |pt )?fall"
    r"(?=\s*(?:$|[.,;]|with\b|at \d))",
    re.IGNORECASE,
)
_NOT_DONE = re.compile(r"\b(?:if|no|never|when|will|should|must|911|999|bed \d)\b", re.IGNORECASE)
_IN_THE_STAY = re.compile(
    r"\b(?:last night|this (?:morning|afternoon|evening|am|pm)|shift|(?:this|the) admission"
    r"|on (?:pod|hd|(?:hospital|post-?op\w*) day) ?#?\d+)\b",
    re.IGNORECASE,
)
_A_CAUSE = re.compile(r"\b(?:legs?|knees?) (?:\w+ )?(?:gave|buckled)|\blost (?:\w+ )?(?:balance|footing)", re.I)
_CALLED_A_FALL = re.compile(r"\bf[ae]ll", re.IGNORECASE)
_GOING_DOWN = frozenset(
    word
    for group in ("fell", "fall", "falls", "descent", "ground", "posture", "down")
    for word in GROUPS[group].split()
)
_WORD = re.compile(r"\b[a-z]+\b(?! asleep)")
_ODDS_A_SIGN = 5
_MOST_SIGNS = 2
_CHARS_AROUND = 300


def _signs(text: str) -> int:
    """Count the kinds of sign in the text: a witness, an injury, a lift, a report and so on."""
    return sum(sign.search(text) is not None for sign in _SIGNS)


def _has_someone_going_down(words: str) -> bool:
    return not _GOING_DOWN.isdisjoint(_WORD.findall(words.lower()))


def is_a_response(text: str, start: int, end: int) -> bool:
    """Say whether a sentence tells of a fall only by what was done about it, as "Paged for fall" does."""
    response = _RESPONSE.search(text, start, end)
    if response is None or _NOT_DONE.search(text, start, response.start()):
        return False
    return not _has_another_cause(_around(text, start, end))


def borne_out(score: float, text: str, start: int, end: int) -> float:
    """Raise the odds of a passage that has someone going down, for each sign near it and for a time in this stay."""
    own, near = text[start:end], _around(text, start, end)
    if not _has_someone_going_down(own) or _has_another_cause(near):
        return score
    is_timed = names_a_clock_time(own) or bool(_IN_THE_STAY.search(own))
    # A cause shows that it was a fall. If it is called one, the doubt is about where, and a cause does not help.
    is_explained = bool(_A_CAUSE.search(own)) and not _CALLED_A_FALL.search(own)
    raised: float = score * _ODDS_A_SIGN ** min(_signs(near) + is_timed + is_explained, _MOST_SIGNS)
    return raised / (raised + 1 - score)


def _around(text: str, start: int, end: int) -> str:
    first, last = form_around(text, start, end)
    return text[max(start - _CHARS_AROUND, first) : min(end + _CHARS_AROUND, last)]


def _has_another_cause(text: str) -> bool:
    """The same things are done after a fall before admission, and after other incidents."""
    return "admitted" in text.lower() or any(words.search(text) for words in (ELSEWHERE, ARRIVAL, _ANOTHER_INCIDENT))
