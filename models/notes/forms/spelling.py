"""Spells a field in one way, "question: answer", whatever divides the two and however a gap or a choice is shown."""

import re

BLANK = "blank"
"""This stands for an answer that nobody gave."""

YES_OR_NO = r"(?:yes|no|y|n)"
ANSWER = re.compile(rf"{YES_OR_NO}|n/?a|nil|none|unknown|true|false|{BLANK}|[>≥]?\d\+?", re.IGNORECASE)

_PROMPT = r"time|location|place|activity|position|describe|details?|insert|enter|select|choose|specify|hh:?mm"
GAP = re.compile(
    r"(?:_{2,}[/:]?)+|(?<![\w*])\*{3}(?![\w*])|@[A-Z]{2,20}@|\bXX:?XX\b|(?<=: )(?:[a-z ]{2,30} / ){2,8}other\b"
    r"|\{(?:[^{}\"=:]{2,120}:\d+|[^{}\"=:]{1,60}[/|][^{}\"=:]{1,60}|[A-Z _]+)\}"
    rf"|(?i:[\[<](?:(?:[a-z ]{{1,30}} )?(?:{_PROMPT})\b[a-z ]{{0,40}}|[a-z ]{{2,30}}(?:[/|][a-z ]{{2,30}})+)[\]>])"
)

_BANNER = r"^\*{2,}([^*]+)\*{2,}$"
_RING = rf"[(\[{{*]{{1,2}}({YES_OR_NO})[)\]}}*]{{1,2}}"
_CIRCLED = re.compile(rf"{_RING} */? *{YES_OR_NO}\b(?! [a-z])|\b{YES_OR_NO} */? *{_RING}", re.IGNORECASE)
_CHOICE = r"[\w+ ]{1,40}"
_CIRCLED_CHOICE = re.compile(
    rf"(?<=[:?] )(?=[^:?]* / )(?:{_CHOICE} / ){{0,9}}[(\[{{*]{{1,2}}({_CHOICE})[)\]}}*]{{1,2}}(?: / {_CHOICE}){{0,9}}$"
)
_MARKUP = (
    (r"</?(?:table|t[rdh]|h\d|p|b|br|div|span|li|ul)\b[^<>]*>|</\w+>|/>", ", "),
    (r"<(\w+)>", r"\1: "),
    (r"[<>]", " "),
)
_SPELLINGS = (
    # A program's names: patientFell, FALL_FLAG.
    (r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=[A-Za-z0-9])_(?=[A-Za-z0-9])", " "),
    # Dots or a dash where an answer would be, and an X or an arrow that marks one.
    (r"(?:\.{4,}|…{2,})[./: ]*$|\.{4,} {2,}(?=\w+ \.{4})|(?<=[:?]) *-+$", f" {BLANK} "),
    (r"(?<=[\w:?]) {2,}[xX]$", ": Yes"),
    (r"(?<=[\w:?]) {2,}[-_]+$", f": {BLANK}"),
    (r"(?i)^\W*(?:[-=]+>|[→►]) *(.+)|(.+?) *(?:<[-=<]+|←)", r"\1\2: chosen "),
    # "Y/N" is a prompt before an answer, and a blank without one.
    (r"(?i)\(y(?:es)? ?/ ?no?\)(?=.*\w)", ""),
    (r"(?i)\(?\by(?:es)?(?: ?/ ?| or |(?<=[:?] yes) +)no?(?: ?/ ?(?:n/?a|unknown))?\)?\s*$", f" {BLANK}"),
    (r"(?<![\w/'-])(?:Y|(?i:true))(?![\w/'-]|\.\w)", "Yes"),
    (r"(?<![\w/'-])(?:N|(?i:false))(?![\w/'-]|\.\w)", "No"),
    # What divides a question from its answer becomes a colon, and what divides two fields a semicolon.
    (r" *(?:\.{3,}|…+|\t+|\^|(?<![<>])=(?![=>])) *", ": "),
    (rf"(?i)(?<=[\w)])(?! +{BLANK})(?: +[-\u2013\u2014] +| {{2,}})(?=(?:{ANSWER.pattern})\W*$)", ": "),
    (r" *(?:[|│]|(?<=\w)~(?=[A-Z])) *", "; "),
    # The rest tidy up.
    (r"\s+", " "),
    (r" (?=[,.;](?: |$))", ""),
    (r" ?([:?])(?: ?[:;])+| (:)", r"\1\2"),
    (r"([:,;])(?: ?[,;])+", r"\1"),
    (r"(?<=[a-z][:,;])(?=\w)", " "),
    (rf"{BLANK}(?:\W+{BLANK})+", BLANK),
    (r"^[\s,;:*#•·=+-]+|[\s,;*#=]+$|--+$", ""),
)
_IN_MARKUP, _IN_ANY = ([(re.compile(old), new) for old, new in rules] for rules in (_MARKUP, _SPELLINGS))


def circled(field: str) -> str:
    """Turn "(Yes) / No" into "Yes", and "Type: skin / (fall) / other" into "Type: fall"."""
    return _CIRCLED_CHOICE.sub(r"\1", _CIRCLED.sub(r"\1\2", field))


def spelled(field: str) -> str:
    for pattern, new in _IN_MARKUP if "</" in field or "/>" in field else ():
        field = pattern.sub(new, field)
    if '":' in field or '="' in field or ("{" in field and ": " in field and not GAP.search(field)):
        field = re.sub(r"[\"{}\[\]]", " ", field)
    field = GAP.sub(f" {BLANK} ", re.sub(_BANNER, r"\1", field))
    for pattern, new in _IN_ANY:
        field = pattern.sub(new, field)
    return field
