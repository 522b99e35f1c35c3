"""Tells whether an addendum takes back the fall in the note that it is added to."""

import re

from models.notes.retractions import WRONG_PATIENT

_NOTE = r"(?:note|entry|documentation|above|fall)"
_TAKES_BACK = re.compile(
    rf"\b{WRONG_PATIENT}"
    rf"|\b{_NOTE}\b[^,]*?\b(?:(?:meant|intended) for|belongs to) (?:another|a different) (?:patient|pt|resident)"
    rf"|(?:^\W*(?:addendum\W+)?|\b{_NOTE} (?:(?:was|is|has been|above|at \S+) )*)"
    r"(?:(?:entered|charted|documented|filed|recorded|written|made) (?:in error|by mistake)|retracted|voided)"
    rf"|\b(?:disregard|ignore) (?:the |my )?(?:previous |prior |last |earlier )?{_NOTE}\b"
    r"|\b(?:did not|didn['\u2019]t|never) (?:actually |in fact )?(?:fall|fell|have a fall)(?=\W*$|,| and\b| but\b)"
    r"|\bno fall (?:occurred|took place)\W*$|\bwas not a fall\W*(?:$|,)"
)
# The sentence corrects only a detail, is about something else, or is a form's unanswered question.
_OF_SOMETHING_ELSE = re.compile(
    r"\b(?:weight|bp|vitals?|obs|glucose|doses?|medications?|meds?|insulin|labs?|bloods?|specimen|score|morse|time"
    r"|date|side|location|injury|harm|risk|duplicate|given|room|bed|if|again|further|since|rest of|remainder)\b"
    r"|\bnot (?:\w+ ){0,2}(?:wrong|in error|retracted|disregard)|\[ ?\]|☐|[:?] ?no?\W*$"
)
_SAYS_IT_STANDS = re.compile(r"\b(?:did fall|fall (?:did (?:occur|happen)|stands))\b")
_SENTENCE = re.compile(r"[^.;\n]{1,400}")
_CHARS_READ = 2_000


def takes_back(text: str) -> bool:
    """Say whether the addendum disowns its note, or says that there was no fall. Only its two ends are read."""
    ends = (text if len(text) <= 2 * _CHARS_READ else f"{text[:_CHARS_READ]}\n{text[-_CHARS_READ:]}").lower()
    sentences = (sentence.strip() for sentence in _SENTENCE.findall(ends))
    is_retracted = any(_TAKES_BACK.search(one) and not _OF_SOMETHING_ELSE.search(one) for one in sentences)
    return is_retracted and not _SAYS_IT_STANDS.search(ends)
