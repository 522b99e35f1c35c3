"""Finds the parts of a note that its writer took back, or never meant as real. A fall there only waits for review."""

import re
from collections.abc import Iterator

from models.notes.sentences import Span

WRONG_PATIENT = r"(?:wrong|incorrect) (?:patient|pt|resident|chart|record)\b(?!['\u2019]s (?!chart|record|note))"
_TAKEN_BACK = re.compile(
    r"\b(?:(?:entered|charted|documented|filed|recorded|ticked|checked|selected|clicked|marked|written|opened|made"
    r"|completed|submitted|raised|created) (?:\w+ ){0,2}(?:in error|by (?:mistake|accident)|incorrectly)"
    rf"|(?<!\w )in error|{WRONG_PATIENT}"
    r"|(?:charting|documentation|data entry) error|mis-?click\w*|please disregard|retracted(?=\W*$|:| by)"
    r"|disregard (?:the )?(?:above|entry|this|previous)|(?:entry|note|status)\W+(?:voided|retracted)"
    r"|struck (?:out|through)|(?:corrected|changed|amended) to\W{1,3}(?:no|n|0)(?=\W*$|\W\W)"
    r"|should (?:read|be|have been)\W{1,3}(?:no|n|0)(?=\W*$|\W\W))\b"
    r"|[\[(*](?:void|error|deleted|uncharted|cancell?ed)(?: \d{4})?[\])*]",
    re.IGNORECASE | re.MULTILINE,
)
_OF_SOMETHING_ELSE = re.compile(
    r"\b(?:weight|wt|height|bp|vitals?|obs|temp\w*|pulse|glucose|pain|doses?|medications?|meds?|insulin|labs?|bloods?"
    r"|specimen|intake|output|urine|diet|allerg\w+|score|morse|time|date|side|left|right|location|room|injury|harm"
    r"|witness\w*|name|head|duplicate|given|gave|instructions?|advice|alarm|continues? to|tends? to)\b"
    r"|\bno falls?\W+(?:\w+ ){0,3}(?:entered|charted|documented|ticked|selected)|\bfree (?:of|from) fall"
    r"|(?:to|read|be)\W{1,3}yes\b|\bnot (?:\w+ )?(?:in error|retracted)",
    re.IGNORECASE,
)
_UNANSWERED = re.compile(r"\[ ?\]|☐|\( \)|\bif\b|[:?]\s*(?:no|n)\s*$", re.IGNORECASE)
_OF_A_NO = re.compile(r"[:?] *(?:no|n|0|none|nil)(?: *[\[(*-]\W*| *)$", re.IGNORECASE)
_DENIAL = re.compile(
    r"\b(?:(?:did|has) not|didn't|hasn't|never) (?:\w+ ){0,2}f[ae]ll|\bno fall (?:occurred|took)", re.I
)
_CLAUSE_END = re.compile(r"[.;\n]")
_OF_WHAT_FOLLOWS = re.compile(r"\b(?:below|following|status)\b", re.IGNORECASE)
_STARTS_AGAIN = re.compile(r"\b(?:correct(?:ed|ion)?|addendum|actual|replace\w+|re-?entered)\b|\n\s*\n", re.IGNORECASE)
_STRUCK = re.compile(r"~~[^~]{1,600}~~")
_PRETENCE = re.compile(
    r"\b(?:(?:mock|falls?|training|emergency|safety) (?:\w+ )?(?:drill|simulation|scenario)|mock (?:fall|code)"
    r"|simulated (?:fall|patient)|(?<!ct )simulation|man+[ie](?:k|qu)in|(?:(?-i:TEST)|a test|dummy"
    r"|fictitious) patient\b(?!')"
    r"|table[ -]?top exercise|quiz|study day|not a real|training purposes|(?:example|sample) only\b)"
    r"|^[^\w\n]*(?:worked )?(?:example|sample(?= ))(?:[\w ]{0,20} (?:entry|note|form|chart|documentation))?"
    r"(?: \(.*\))?[^\w\n]*$",
    re.IGNORECASE | re.MULTILINE,
)
_FOR_REAL = re.compile(
    r"\bnot a drill|(?<!no )(?<!not a )(?<!not an )\b(?:real|actual) (?:fall|entry|event)|\byour entry|\b(?:during"
    r"|after) (?:the|a) ",
    re.I,
)
_CLAUSE_CHARS = 120
_ENTRY_CHARS = 1_000
_BANNER_CHARS = 80


def retracted(text: str) -> list[Span]:
    """A retraction takes back the entry before it. One at the top of a note takes back what follows."""
    spans = [struck.span() for struck in _STRUCK.finditer(text)]
    spans += _exercises(text)
    for words in _TAKEN_BACK.finditer(text):
        lead = _CLAUSE_END.split(text[max(words.start() - _CLAUSE_CHARS, 0) : words.start()])[-1]
        rest = _CLAUSE_END.split(text[words.end() : words.end() + _CLAUSE_CHARS])[0]
        clause, end = lead + words[0] + rest, words.end() + len(rest)
        is_denied = _DENIAL.search(text, words.start() - len(lead), end + _CLAUSE_CHARS)
        if _UNANSWERED.search(clause) or (_OF_SOMETHING_ELSE.search(clause) and not is_denied):
            continue
        if _OF_A_NO.search(lead):
            continue
        if lead.strip() and not words[0][0].isalpha():  # A tag takes back only the line that bears it.
            spans.append((text.rfind("\n", 0, words.start()) + 1, words.end()))
            continue
        is_banner = words.start() - len(lead) < _BANNER_CHARS and not re.search(r"(?i)f[ae]ll|above", text[:end])
        if is_banner or _OF_WHAT_FOLLOWS.search(clause):
            again = _STARTS_AGAIN.search(text, end + 2, end + _ENTRY_CHARS)
            end = again.start() if again else end + _ENTRY_CHARS
        elif not is_denied:
            end = words.end()
        spans.append((max(words.start() - _ENTRY_CHARS, 0), end))
    return spans


def _exercises(text: str) -> Iterator[Span]:
    """A drill or an example that a title names fills what follows. Otherwise it fills only its sentence."""
    for words in _PRETENCE.finditer(text):
        lead = _CLAUSE_END.split(text[max(words.start() - _CLAUSE_CHARS, 0) : words.start()])[-1]
        rest = _CLAUSE_END.split(text[words.end() : words.end() + _CLAUSE_CHARS])[0]
        start, end = words.start() - len(lead), words.end() + len(rest)
        if not _FOR_REAL.search(text, start, end):
            is_title = (start == 0 or not any(map(str.isalnum, lead + rest))) and not text.startswith(".", end)
            real = _FOR_REAL.search(text, end, end + _ENTRY_CHARS)
            yield start, end if not is_title else text.rfind("\n", 0, real.start()) if real else end + _ENTRY_CHARS
