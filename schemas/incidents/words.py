"""What the words in a row mean: by the site's tables, and then by the usual English ones."""

import re
from collections.abc import Mapping

from schemas.codes.falls import HARM_LEVELS
from schemas.codes.measures import yes_or_no
from schemas.identity import PLACEHOLDERS
from schemas.incidents.faults import UnusableRow
from schemas.incidents.settings import Incidents
from schemas.tables import folded

_OTHERS = r"(staff|employee|worker|visitor|relative|family|public|contractor|volunteer|student|non ?patient)s?"
NEAR_MISS = re.compile(r"\b(near ?(miss|fall)|close call|(did )?not reach(ed)?|unsafe condition)")
FALL = re.compile(r"\b(falls?|fell|found on (the )?floor|lowered to (the )?floor)\b")
MAYBE_FALL = re.compile(
    r"\b(slip|slid|trip|collapse|faint|floor|(un)?witnessed|(un)?assisted|(from|out of) (bed|chair))"
)
NO_FALL = re.compile(r"\b(not( a)?|no|non|without( a)?) falls?\b")
OTHERS_FALL = re.compile(rf"^{_OTHERS}\b(?! (assisted|witnessed))|\bfalls? {_OTHERS}$")
OTHER_PERSON = re.compile(rf"\b{_OTHERS}\b")
PATIENT = re.compile(r"\b((in|out)?patient|pt|resident|client|consumer)\b")
DELETED = re.compile(r"\b(deleted|rejected|void(ed)?|cancell?ed|withdrawn|duplicate|in error)\b")
HARM = re.compile(rf"\b({'|'.join(HARM_LEVELS)})\b")


def is_blank(text: str) -> bool:
    return text.upper() in PLACEHOLDERS


class Words:
    def __init__(self, settings: Incidents) -> None:
        self._types = _by_word(settings.types)
        self._persons = _by_word(settings.persons)
        self._statuses = _by_word(settings.statuses)
        self._harm = _by_word(settings.harm)

    def exclusion(self, cells: Mapping[str, str]) -> str:
        """Why the row is not a patient's fall, or "" if it is one."""
        status, kind = cells.get("status", ""), self._type(cells["type"]) if "type" in cells else "fall"
        stated = self._statuses.get(folded(status))
        if (stated == "deleted" if stated else DELETED.search(_spaced(status))) or _flag(cells.get("deleted", "")):
            return "deleted"
        if kind == "other":
            return "not a fall"
        if kind == "others_fall" or not self._is_patient(cells.get("person", "")):
            return "not a patient"
        if "near_miss" in (kind, self.harm(cells.get("harm", ""))) or _flag(cells.get("near_miss", "")):
            return "near miss"
        if not kind:
            raise UnusableRow("unknown_type")
        return ""

    def harm(self, text: str) -> str | None:
        """A level, "near_miss" or "unknown". None for words that mean nothing here."""
        if stated := self._harm.get(folded(text)):
            return stated
        words = _spaced(text)
        if is_blank(text) and words not in HARM_LEVELS:
            return "unknown"
        levels = {HARM_LEVELS[word] for word in HARM.findall(words)}
        if NEAR_MISS.search(words):
            # "No harm or near miss" is one level on some scales, and most of its rows are falls.
            return "none" if levels == {"none"} and re.search(r"\bor\b|/", text.lower()) else "near_miss"
        return levels.pop() if len(levels) == 1 else None

    def _type(self, text: str) -> str:
        words = _spaced(text)
        if not words or folded(text) in self._types:
            return self._types.get(folded(text), "")
        if NEAR_MISS.search(words):
            return "near_miss"
        if NO_FALL.search(words):
            return "other"
        if not FALL.search(words):
            return "" if MAYBE_FALL.search(words) else "other"
        return "others_fall" if OTHERS_FALL.search(words) else "fall"

    def _is_patient(self, text: str) -> bool:
        if stated := self._persons.get(folded(text)):
            return stated == "patient"
        if OTHER_PERSON.search(_spaced(text)):
            return False
        if text and not PATIENT.search(_spaced(text)):
            raise UnusableRow("unknown_person")
        return True


def _by_word(table: Mapping[str, str]) -> dict[str, str]:
    return {folded(word): meaning for word, meaning in table.items()}


def _spaced(text: str) -> str:
    return re.sub(r"[\W_]+", " ", text[:300].lower()).strip()


def _flag(text: str) -> bool:
    answer = False if is_blank(text) else yes_or_no([text.removesuffix(".0")])
    if answer is None:
        raise UnusableRow("not_yes_or_no")
    return answer
