"""Codes for a fall, and for the harm that it did."""

import re
from collections.abc import Iterable, Sequence

from schemas.codes.answers import yes_or_no
from schemas.records.events import Harm
from schemas.records.sent import Concept

# The SNOMED CT codes in the Inpatient Falls value set of measure CMS1017.
_EVENTS = """
1912002 14047009 17886000 20902002 33036003 44188002 48015001 56307009 60594001 74541001 83468000 90619006 90639005
161898004 217082002 217083007 217088003 217090002 217092005 217093000 217094006 217142006 217154006 217155007
217156008 217157004 217173005 242389003 242390007 242391006 242392004 242394003 242395002 242396001 242398000
242399008 242400001 242401002 242402009 242403004 242413007 242415000 242417008 242419006 249995008 269699007
274918000 274919008 298344006 404912005 408561005 414190009 427849003 429012000 429482004 429621003 429636000
713397003 435901000124102
"""
FALL_EVENTS = frozenset(_EVENTS.split())
RECURRENT_FALLS = frozenset({"279992002", "404911003"})
# W18.4 is slipping or tripping without falling.
ICD10_FALL = re.compile(r"W(0\d|1[0-79]|18(?!\.?4))(\.?[0-9X][0-9A-Z]*)?")
SAYS_FALL = re.compile(r"\b(fall|fell)", re.IGNORECASE)
NAMES_A_FALL = re.compile(
    r"(?:(?:in)?patient[ _]|pt[ _])?(?:fall|fell)(?:[ _](?:event|report|incident|occurred))?\??", re.IGNORECASE
)
"""This matches the whole code or label of a row that is probably a site's own for a fall report."""
# Of the answer to a question about a fall, in lower case. "Fell, no injury" denies nothing.
DENIES_FALL = re.compile(
    r"^\W*(\d+ )?((patient|pt) )?(no|none|nil|never|den(y|ies|ied)|negative|nein|kein\w*|non)\b"
    r"(?! (apparent |visible )?(injur|harm))|\bnear[ -](fall|miss)|\b(no|not|never|denies|without)( \w+)? (fall|fell)"
    r"|n't fall|\bfalls?[ -](risk|precaution|prevention|free)|\b(risk|history|hx) (of|for) fall"
)
DESCRIBES_FALL = re.compile(
    r"^\W*(yes|ja)\b|\b(fall|fell|fallen|sturz|gestürzt|(un)?witnessed|(un)?assisted|accidental|(un)?anticipated|floor"
    r"|slipped|slid|tripped|occurred|reported|confirmed|injury|harm)\b"
)
UNCLEAR_FALL = "an answer about a fall that is neither yes nor no"
# LOINC's codes for the chief complaint and the reason for the visit, and what forms call them.
REASON_CODES = frozenset({"8661-1", "10154-3", "29299-5", "46239-0"})
REASON_ROW = re.compile(
    r"(chief|presenting)[ _](complaint|problem)|reason for (visit|admission|attendance)|(visit|admission) reason",
    re.IGNORECASE,
)
# Questions to which the answer "fall" is why the patient came, or their past. The codes are LOINC's for the chief
# complaint, the reason for the visit, a diagnosis and a problem.
ABOUT_THE_PAST = re.compile(
    r"^(8661-1|10154-3|29299-5|46239-0|29308-4|75326-9) |complaint|reason|presenting|histor|\bhx\b|previous|prior\b"
    r"|cause|mechanism|diagnos|problem|admi(t|ssion)|risk|indication|triage|concern",
    re.IGNORECASE,
)

# NDNQI's levels, with the words that FHIR and incident systems use for them.
HARM_LEVELS: dict[str, Harm] = {
    "none": "none",
    "no harm": "none",
    "no injury": "none",
    "minor": "minor",
    "mild": "minor",
    "low": "minor",
    "moderate": "moderate",
    "major": "major",
    "severe": "major",
    "death": "death",
    "fatal": "death",
}


# A whole cell or label, in lower case. "Assisted back to bed" and "fell while assisted to the toilet" say neither.
_A_FALL = (
    r"(?:(?:patient )?falls?\W+)?(?:(?:un)?witnessed\W+)?{}(?: (?:fall|to (?:the )?floor))?(?:\W+(?:un)?witnessed)?\W*"
)
ASSISTED = re.compile(_A_FALL.format(r"(?:(?:staff|employee)[ -])?assisted(?: by (?:staff|an? employee|employee))?"))
UNASSISTED = re.compile(_A_FALL.format(r"(?:un-?|non[ -]?|not )assisted"))


def was_assisted(answers: Sequence[str], kinds: Iterable[str] = ()) -> bool | None:
    """Return whether staff eased the fall, by the answer to that question or else by the kind of fall."""
    if (said := yes_or_no(answers)) is not None:
        return said
    for texts in (answers, kinds):
        words = [text.strip().lower() for text in texts]
        found = {is_so for is_so, form in ((True, ASSISTED), (False, UNASSISTED)) if any(map(form.fullmatch, words))}
        if found:
            return found.pop() if len(found) == 1 else None
    return None


def asks_why_they_came(question: Concept) -> bool:
    return any(code in REASON_CODES or REASON_ROW.search(label or code) for code, label, _ in question)
