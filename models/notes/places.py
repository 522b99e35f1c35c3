"""Wording that puts an event in this stay, in a hospital, or somewhere else."""

import re

_LATELY = r"|tonight|today|overnight|(?:last|past) (?:8|12|24) ?h"
THIS_STAY = re.compile(
    r"\b(?:(?:this|current|present|my) (?:\w+ )?(?:shift|admission|adm\b|stay|hospitali[sz]ation|encounter|session|ward"
    r"|unit|tour)"
    r"|(?:during|on|in) (?:the )?(?:\w+ )?shift|since (?:the )?(?:admi\w+|arriv\w+|transfer|surgery)"
    r"|since (?:the )?(?:last|previous|prior) (?:shift|assessment|round|review|note|entry|handover|check|session)"
    r"|(?:during|in) (?:the |her |his )?(?:admission|stay|hospitali[sz]ation|session)"
    r"|(?:while|whilst|as) (?:in hospital|admitted|an inpatient)|in our care"
    rf"|on (?:the |our )?(?:ward|unit)\b|in[ -]?(?:patient|hospital|house) falls?{_LATELY}"
    r"|(?:hospital|post-?op\w*) day|(?:pod|hd) ?#?\d)",
    re.IGNORECASE,
)
IN_HOSPITAL = re.compile(
    rf"{THIS_STAY.pattern.replace(_LATELY, '')}"
    r"|\b(?:ward|unit|bay|bedside|call (?:light|bell)|(?:bed|chair) alarm|(?:bed|side) ?rails?|iv pole|drip stand|"
    r"stretcher|trolley|gurney|nurses?|rn|cna|hca|pct|tech|staff|writer|sitter|rounds?|rounding|room \d+|radiology|"
    r"(?:in|the) hospital|datix|incident (?:report|form)|post[ -]?fall|(?:after|on|since) arriv\w+"
    r"|in (?:the )?(?:department|ed|waiting room))\b",
    re.IGNORECASE,
)
ELSEWHERE = re.compile(
    r"\b(?:(?:at|in|from) (?:\w+ )?home|(?:location|where|place)\b[\w ]{0,12}\W{1,4}(?:own )?home|community|"
    r"(?:prior to|before|pre)[ -]?(?:this |the )?(?:admi\w+|arrival|hospital\w*|entry)|pta|"
    r"(?:previous|prior|last) admission|pendant|"
    r"(?:nursing|care|residential) home|(?:outside|other|another|referring|sending) (?:hospital|facility)|at work|"
    r"(?:weeks?|months?|years?) ago|last (?:month|year)|kitchen|garden|driveway|street|sidewalk|pavement)\b",
    re.IGNORECASE,
)
ARRIVAL = re.compile(
    r"\b(?:present(?:s|ed|ing)|brought|admitted (?:after|following|with|for)|reason for admission|"
    r"ambulance|ems|e[dr]|emergency|hpi|history)\b",
    re.IGNORECASE,
)
_OUTPATIENT = re.compile(
    r"\b(?:present(?:s|ed|ing) (?:to(?:day)?|for)|(?:here|seen|comes in)(?: today)? for|clinic|office visit"
    r"|works? (?:at|as|in|for)|"
    r"(?:weeks|months?|years?) ago|(?:in|since) (?:\w+ )?(?:19|20)\d\d|onset of)\b",
    re.IGNORECASE,
)
_ON_A_WARD = re.compile(
    r"\b(?:(?:re)?admi\w+|hospital\w*|inpatient|resident|facility|bed|commode|toilet|wheelchair|found|patient #|"
    r"today|tonight|overnight|now|exam\w*|procedure|waiting|therap\w+|\d\d:?\d\d(?<!19\d\d)(?<!20\d\d))\b",
    re.IGNORECASE,
)
_A_FALL = re.compile(r"\b(?:f[ae]ll(?:s|en)?|glf|fof|found (?:down|on (?:the )?floor))\b", re.IGNORECASE)
_BEFORE_THE_STAY = re.compile(
    r"[ ,(-]+(?:(?!(?:and|but|with|by|per|since|as|like|than|not)\b)[\w/]+[ ,(]+){0,4}?"
    r"(?:pta\b(?! (?:present|assist|was|and|with|at|in|aware|notified))|(?:prior to|before|pre)[ -](?:this )?(?:admi"
    r"|arriv)"
    r"|last time (?:\w+ ){1,2}(?:in|here|admitted)\b|(?:last|previous|prior|earlier) (?:admission|stay|hospitali)"
    r"|day of presentation)",
    re.IGNORECASE,
)
_STORY_CHARS = 400


def is_put_before_the_stay(passage: str) -> bool:
    """Say whether each fall that the passage names is followed by words such as "PTA" or "on her last admission"."""
    falls = list(_A_FALL.finditer(passage))
    return bool(falls) and all(_BEFORE_THE_STAY.match(passage, fall.end()) for fall in falls)


def is_told_in_a_history(text: str, start: int, end: int) -> bool:
    """Say whether a passage goes on from a clinic's or an arrival's history, with no sign of a ward anywhere near."""
    near = text[max(start - _STORY_CHARS, 0) : end + _STORY_CHARS // 2]
    if IN_HOSPITAL.search(near) or _ON_A_WARD.search(near):
        return False
    return _OUTPATIENT.search(text, max(start - _STORY_CHARS, 0), start) is not None
