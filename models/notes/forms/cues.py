"""Which fields are worth the encoder's time. Those that every shift fills in, a No or a fall risk, are not."""

import re

from models.notes.forms.spelling import BLANK
from models.notes.places import THIS_STAY

FALL = re.compile(r"\b(?:falls?|fell|fallen|falling)\b(?! asleep)|\b(?:floor|ground)\b", re.IGNORECASE)
CUE = re.compile(
    rf"{FALL.pattern}|\b(?:(?:un)?witnessed|descent|swarm|slips?|trips?|fof|uwf|glf|got(?:ten)? up|w[01]\d\.\w+)\b",
    re.IGNORECASE,
)
"""A field with one of these words is read with the rest of its form, however little it says alone."""

_ASKING = """a actual admission assessment an and any as assisted at been before bed by chair count current day days
    did documented down during eased encounter episode episodes event events experience experienced fall fallen
    falling falls fell flag floor found ground h had has have history home hospital hospitalisation hospitalization
    hour hours house hr hrs hx in incident incidents injury inpatient involved ip last lowered month months new night
    number occur occurred of on or overnight past patient previous prior pt recent reported resident review safety
    session shift since slid slip slips staff stay suffered sustained the there this to today total trip trips unit
    ward was week were with within without year yn you your"""
_NO = rf"(?:no|0|none|nil|zero|(?:pt )?denie[sd]|negative|n/a|{BLANK})(?: (?:falls?|reported|noted|this shift))*"
# Where a note has lost its line breaks, a capital starts the next field, unless it is in "Free From Falls".
_FIELD_STARTS = (
    r"(?:^|(?<=[,;.:?] )"
    r"|(?<= )(?-i:(?=[A-Z]))(?<!from )(?<!of )(?<!not )(?<!after )(?<!post )(?<!during )(?<!without )(?<!witnessed ))"
)
_FIELD_ENDS = (
    r"(?!(?:\W|no\b|\d\d:?\d\d|0)*+(?:yes|[1-9])\b)"
    r"(?=[.;]|\s*$|,? (?-i:[A-Z])[\w /]{0,30}[:?]|, [\w ]{1,30}:| (?!loc)(?-i:[A-Z]{2,3})\d*$)"
)
_PLAIN_QUESTION = rf"(?:(?:{'|'.join(_ASKING.split())}|\d\d?h?)\b(?:[ /()#-]+|(?<=slips), |(?=[:?]))){{1,16}}+"
_AT = r"\d\d:?\d\d:? "
_ANSWERED_NO = re.compile(
    rf"{_FIELD_STARTS}{_PLAIN_QUESTION}(?:[:?] |(?<= ))(?:{_AT})?{_NO}(?:[,:]? (?:{_AT})?{_NO})*"
    rf"{_FIELD_ENDS}|^(?:no|nil) - (?:patient |pt )?(?:fell|falls?)(?: this shift| today)?$",
    re.IGNORECASE,
)
_ANSWERED_OTHERWISE = re.compile(rf"{_PLAIN_QUESTION}[:?] (?!(?:{_NO}|not|near|neither|neg)\b)", re.IGNORECASE)
_ANSWERED_YES = re.compile(
    rf"{_PLAIN_QUESTION}[:?] (?:{_AT}no\W+)*(?:{_AT})?(?:yes|[1-9])(?:\W+{_AT}no)*\.?", re.IGNORECASE
)
_LOOKS_BACK = re.compile(r"\b(?:history|hx|home|before|prior|previous|recent|months?|year|week|admission)\b", re.I)
_PASSED_ON = re.compile(rf"{_FIELD_STARTS}{_PLAIN_QUESTION}[:?] (?:see|ask)\b", re.IGNORECASE)
_ROUTINE = re.compile(
    r"(?<!post )(?<!post-)\bfalls?[ -](?:risks?|precautions?|prevention|scale|score|bundle|alarm|mats?"
    r"|(?:arm|wrist)?band|sign|education|leaflet)\b|\b(?:risk|fear) (?:of|for) fall\w*"
    r"|(?<!on )(?<!to )(?<!the )\bfloor (?:mats?|clear|dry)\b"
    r"|(?<=precautions: )falls?(?=$|[,;.])"
    r"|\b(?:history|hx) of fall(?:s|ing)?(?=[:?] (?:yes|no|\d+)[\s(\d)=-]*(?:$|[.;]))"
    r"|\b(?:free (?:of|from)|absence of) falls?(?: this shift)?(?=[:?] (?:yes|met|achieved)\b)"
    r"|(?:^|(?<=[:;,.] ))(?<!goal: )(?:no|nil) falls?(?: (?:this shift|today|overnight))?(?=(?:: yes)?(?:$|[.;,]))",
    re.IGNORECASE,
)


def unsettled(field: str) -> str:
    """Return the field without its plain questions that have a No, and without the words of routine prevention."""
    return _ROUTINE.sub("", _ANSWERED_NO.sub("", field)) if CUE.search(field) else field


def is_a_plain_yes(field: str) -> bool:
    """Say whether the field only asks if the patient fell, with no word of an earlier time, and has a Yes."""
    return bool(
        _ANSWERED_YES.fullmatch(field) and FALL.search(field) and not _LOOKS_BACK.search(THIS_STAY.sub("", field))
    )


def is_left_open(field: str) -> bool:
    """Say whether a plain question about a fall refers the reader on, or is about this stay and has no No."""
    if (asked := _PASSED_ON.search(field)) and FALL.search(asked[0]):
        return True
    asked = _ANSWERED_OTHERWISE.match(field)
    return bool(asked and FALL.search(asked[0]) and THIS_STAY.search(asked[0]))
