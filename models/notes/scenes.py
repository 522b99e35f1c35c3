"""Where a form sets its fall. Its title or any of its fields may say so, however far from the line about the fall."""

import re
from enum import Enum, auto

from models.notes.layout import form_around, line_around
from models.notes.places import ELSEWHERE, IN_HOSPITAL, THIS_STAY
from models.notes.timing import is_repeat

_ADDED_LATER = re.compile(r"\W*(?:addendum|update|interval|overnight|late entry|\d)", re.IGNORECASE)
_ARRIVALS_TITLE = re.compile(
    r"(?!.*(?:post[ -]?fall|incident|huddle|\bunit\b))"
    r"\W*(?:[\w/&-]+ ){0,3}(?:clerking|triage|h ?& ?p|clinic|urgent care"
    r"|pre-?(?:admission|alert|hospital)|ambulance|paramedic|ems|[ai]t?mist|retrieval|minor injuries"
    r"|(?:ed|emergency department) (?:provider|physician|note)"
    r"|trauma (?:flow|activ|team|alert|call|consult|surv|admi)\w*"
    r"|(?:work\w*|occupational|sports?) (?:injury|accident)|(?:medical|surgical|acute) admission"
    r"|admission (?:proforma|form))\b(?![^(]{0,80}\. *$)",
    re.IGNORECASE,
)
_WARDS_TITLE = re.compile(
    r"[^.:]{0,40}\b(?:nursing|shift|ward|progress|post[ -]?fall|incident)\b[^.:]*$", re.IGNORECASE
)
_LABEL_START = r"(?:^|[|;,{_]|  |\. )[^\w\n]{0,6}(?:\w{1,2}[.)] )?"
_ANSWER = r"(?:\"? *[:?|\t=]| -|  | *(?=\r?\n))\s*(?P<answer>(?:(?!  [\w ]{2,20}: )[^\n;]){1,120})"
_WHERE = re.compile(
    rf"{_LABEL_START}(?:(?:(?:fall|injury|incident|event|accident) )?"
    r"(?:location|place|setting|scene|site|facility|address(?= of))"
    r"(?: (?:of|at) (?:the |time of )?(?:fall|injury|incident|event|accident|occurrence))?"
    r"|where(?: (?:did|was) [\w ]{2,30}| it happened| found)?|(?:occurred|happened)(?: at| in)?"
    rf"|(?P<how>mechanism(?: of injury)?|moi|(?:(?:pt|patient) )?found|activity(?: at [\w ]{{2,20}})?|how|when"
    rf"|circumstances|description|what happened)){_ANSWER}",
    re.IGNORECASE | re.MULTILINE,
)
_OUTSIDE = (
    r"(?:home|house(?! sup| off)|flat|apartment|bungalow|residence|(?:back ?)?yard|porch|patio|garage|shed"
    r"|attic|farm|field|school|daycare|playground|park|beach|pool|rink|pitch|sports?|trail|church|temple|mosque"
    r"|shops?|shopping|store|market|supermarket|mall|restaurant|pub|club|hotel|airport|bus|train|road|parking lot"
    r"|post office|library|cafe|cinema|stadium|camp|work|workplace|warehouse|factory"
    r"|(?:building|construction|job|work) ?site|snf|alf|assisted living"
    r"|hostel|shelter|jail|prison|public place|(?:daughter|son|friend|neighbou?r|sister|brother)'s(?=\W*$))\b"
)
_A_PLACE_OUTSIDE = re.compile(rf"\b{_OUTSIDE}", re.IGNORECASE)
_A_WAY_OUTSIDE = re.compile(
    rf"\b(?:at|in|on|outside) (?:(?:the|an?|his|her|own|\w+'s) ){{0,2}}{_OUTSIDE}(?! of| on)"
    r"|\b(?:ladder|scaffold\w*|roof|horse|bicycle|kerb|curb|trampoline|monkey bars|skiing|skateboard\w*)\b",
    re.IGNORECASE,
)
_OF_AN_ARRIVAL = re.compile(
    rf"{_LABEL_START}(?:(?:employer|crew|sport|extrication|scene|(?:sending|referring) (?:facility|hospital)"
    r"|brought (?:in|to \w+) by)[:?] *(?!n/?a\b|retired|none)\w"
    r"|(?:(?:found|discovered|witnessed|seen) by|who (?:found|saw) \w+|witness)[:?] *(?:[\w']+ ){0,2}"
    r"(?:neighbou?r|passer|bystander|teacher|coach|co-?worker|landl|warden|post(?:man|ie)|police|paramedic|ems"
    r"|home \w+)(?![^\n]*\b(?:bed|patient|bay)\b)"
    r"|(?:presented with|presenting (?:complaint|problem)|chief complaint|cc|pc)[:?] *(?:\w+ )?falls?\b"
    r"|(?:arrived by|mode of arrival|arrival mode)\W+(?:ambulance|ems))",
    re.IGNORECASE | re.MULTILINE,
)
_UNTICKED = re.compile(r"(?:\[ ?\]|\( \)|[☐□○]) ?[\w /'-]*")
_HOSPITALS_OWN = re.compile(
    r"\b(?:hospital|medical cent\w+|inpatient|ward|wing|unit|bay|campus|day ?room|(?:bed|room|bedroom) \d+"
    r"|ot|physio\w*|\w*therapy|rehab)\b",
    re.IGNORECASE,
)
# A hospital or a ward may be called "Park View" or "Rowan House".
_A_NAME = re.compile(r"\b[A-Z][a-z]+(?: [A-Z][a-z]+)+\b(?<!Home)(?! Home)")
_ANOTHER_INSTITUTION = re.compile(r"\bhome\b|\b(?:outside|(?:an)?other|referring|pre)[ -]hospital", re.IGNORECASE)
# An ambulance crew and a care home write these too.
_SAID_ANYWHERE = re.compile(r"on arrival|post[ -]?fall|incident (?:report|form)", re.IGNORECASE)


class _Side(Enum):
    INSIDE = auto()
    OUTSIDE = auto()


def is_set_outside(text: str, start: int, end: int) -> bool:
    """Say whether a field of the form puts the fall outside the hospital, and the passage does not put it inside."""
    return _nearest_side(text, start, end) is _Side.OUTSIDE and not _is_in_hospital(text[start:end])


def is_in_an_arrivals_form(text: str, start: int, end: int) -> bool:
    """Say whether the title or a field shows the form to be about what brought the patient in."""
    first, last = form_around(text, start, end)
    above = [line_around(text, 0, 1), *text[first:end].splitlines()]
    title = next((line for line in reversed(above) if _ARRIVALS_TITLE.match(line) or _WARDS_TITLE.match(line)), "")
    line = line_around(text, start, end)
    has_a_field = _OF_AN_ARRIVAL.search(text[first:last]) and not THIS_STAY.search(line)
    if not (_ARRIVALS_TITLE.match(title) or has_a_field) or is_repeat(line):
        return False
    return not (_ADDED_LATER.match(line) or _is_in_hospital(line) or _nearest_side(text, start, end) is _Side.INSIDE)


def _nearest_side(text: str, start: int, end: int) -> _Side | None:
    """The nearest field that tells decides, since a form's head may give the patient's ward as well."""
    first, last = form_around(text, start, end)
    fields = sorted(_WHERE.finditer(text[first:last]), key=lambda field: abs(first + field.start() - start))
    return next(filter(None, map(_side, fields)), None)


def _side(field: re.Match[str]) -> _Side | None:
    answer = _UNTICKED.sub("", field["answer"])
    if _HOSPITALS_OWN.search(answer) and not _ANOTHER_INSTITUTION.search(answer):
        return _Side.INSIDE
    answer = _A_NAME.sub("", answer)
    if field["how"]:  # The rest of an account may turn to another fall.
        answer = re.split(r"[,.] ", answer)[0]
    if ELSEWHERE.search(answer) or (_A_WAY_OUTSIDE if field["how"] else _A_PLACE_OUTSIDE).search(answer):
        return _Side.OUTSIDE
    return _Side.INSIDE if _is_in_hospital(answer) else None


def _is_in_hospital(words: str) -> bool:
    return bool(IN_HOSPITAL.search(_SAID_ANYWHERE.sub("", words))) and not ELSEWHERE.search(words)
