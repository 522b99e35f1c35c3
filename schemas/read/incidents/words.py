"""What the words in a row mean: by the site's tables, and then by the usual English ones."""

import re
from collections.abc import Mapping

from schemas.codes.answers import yes_or_no
from schemas.codes.falls import HARM_LEVELS
from schemas.read.identity import PLACEHOLDERS
from schemas.read.incidents.faults import UnusableRow
from schemas.read.tables import ERROR_VALUE, folded, unnumbered
from schemas.settings.incidents import Incidents

_OTHERS = r"(staff|employee|worker|visitor|relative|family|public|contractor|volunteer|student|non ?patient)s?"
NEAR_MISS = re.compile(r"\b(near ?(miss|fall)|close call|(did )?not reach(ed)?|unsafe condition|impact prevented)")
# "Falls and near misses" is a heading for both, and says nothing of which this row is.
NO_NEAR_MISS = re.compile(r"\b(not( an?)?|no|and|or|incl(uding)?) near ?miss(es)?\b")
FALL = re.compile(r"\b(falls?|fell|found on (the )?floor|lowered to (the )?floor)\b")
ABOUT_FALLS = re.compile(
    r"\bfalls? (risk|prevention|assessment|screen|alarm|sensor|mat|care plan|bundle|clinic)s?\b"
    r"|\b(risk|history|fear) of falls?\b"
)
MAYBE_FALL = re.compile(
    r"\b(slip|slid|trip|collapse|faint|floor|(un)?witnessed|(un)?assisted|(from|out of) (bed|chair))"
)
MENTION = re.compile(r"\b(falls?|fell|fallen|slipped|tripped|(on|onto|to) (the )?(floor|ground))\b")
NO_FALL = re.compile(r"\b(not( a)?|no|non|without( a)?) fall(s|ing)?\b")
TOO_GENERAL = re.compile(r"((in)?patient |clinical |personal |safety )*(accident|incident|event)?s?")
OTHER_KINDS = re.compile(
    r"\b(medic|drug|pharmac|pressure|skin|wound|infect|equipment|device|blood|transfus|surg|an(a)?esth|specimen|lab\b"
    r"|laborator|diagnos|treatment|procedure|documentation|communication|consent|identif|security|violen|aggress|abuse"
    r"|behavio|self harm|abscon|elope|restraint|needle|sharps|fire|property|privacy|nutrition|staffing|safeguard|delay)"
)
"""These kinds of incident are plainly not falls."""
OTHERS_FALL = re.compile(rf"^{_OTHERS}\b(?! (assisted|witnessed))|\bfalls? {_OTHERS}$")
OTHERS_EVENT = re.compile(
    rf"({_OTHERS} (or |and )?)*{_OTHERS}( (accident|incident|injury|event|safety)s?)*"
    rf"|(accident|incident|injury|event)s? ((affecting|to) )?{_OTHERS}( .*)?"
)
OTHER_PERSON = re.compile(rf"\b{_OTHERS}\b")
PATIENT = re.compile(r"\b((in|out)?patient|pt|resident|client|consumer)\b")
_DELETED = r"(deleted|rejected|void(ed)?|cancell?ed|withdrawn|duplicate|in error)"
DELETED = re.compile(rf"(?<!\bnot )(?<!\bnot a )\b{_DELETED}\b")
ONLY_DELETED = re.compile(r"(deleted|rejected|void(ed)?|duplicate|(entered )?in error)( (record|report|incident))?")
LABEL_WORDS = 8
"""A longer cell is a narrative, in which "near miss" may be about anything."""
# What a row is when its columns differ: the first of these that any of them says.
PRECEDENCE = ("others_fall", "near_miss", "site_fall", "site_other", "denied", "fall", "unsure", "other")
HARM = re.compile(rf"\b({'|'.join(HARM_LEVELS)})\b")


def is_blank(text: str) -> bool:
    return text.upper() in PLACEHOLDERS


def kinds_of_fall(cells: Mapping[str, str]) -> list[str]:
    return _all(cells, "type", "fall_type")


def noticed_in(text: str) -> str:
    """Return what a cell of any column seems to say, in words that hold nothing of the cell."""
    words = re.sub(r"[\W_]+", " ", text.lower()).strip()
    if ONLY_DELETED.fullmatch(words):
        return "rejected"
    if _is_label(words) and _says_near_miss(words):
        return "near miss"
    return "fall" if MENTION.search(words) else ""


class Words:
    def __init__(self, settings: Incidents) -> None:
        self._types = _by_word(settings.types)
        self._persons = _by_word(settings.persons)
        self._statuses = _by_word(settings.statuses)
        self._harm = _by_word(settings.harm)

    def exclusion(self, cells: Mapping[str, str]) -> str:
        """Say why the row is not a patient's fall, or "" if it is one."""
        if self._is_deleted(cells):
            return "deleted"
        kind = self._kind(cells)
        if kind in ("other", "site_other", "denied"):
            return "not a fall"
        if kind == "others_fall" or not self._is_patient(cells.get("person", "")):
            return "not a patient"
        if kind == "near_miss" or self._is_near_miss(cells):
            return "near miss"
        if kind == "unsure":
            raise UnusableRow("unknown_type")
        return ""

    def is_unknown_type(self, cells: Mapping[str, str]) -> bool:
        """Say whether nothing shows what kind of incident it is, as when the export is in another language."""
        is_known = any(OTHER_KINDS.search(_spaced(text)) for text in _all(cells, "type"))
        return self._kind(cells) == "other" and not is_known

    def _is_deleted(self, cells: Mapping[str, str]) -> bool:
        for status in _all(cells, "status"):
            stated = self._statuses.get(folded(status))
            if stated == "deleted" if stated else DELETED.search(_spaced(status)):
                return True
        for result in _all(cells, "result"):
            stated = self._statuses.get(folded(result))
            if stated == "deleted" if stated else ONLY_DELETED.fullmatch(_spaced(result)):
                return True
        return any(map(_flag, _all(cells, "deleted")))

    def _kind(self, cells: Mapping[str, str]) -> str:
        """Return one of PRECEDENCE. With no column for the kind of incident, the export is one of falls."""
        types, answers = _all(cells, "type"), _all(cells, "fall")
        said = {self._type(text) for text in types}
        said |= {{True: "fall", False: "denied", None: ""}[yes_or_no([text.removesuffix(".0")])] for text in answers}
        for text in _all(cells, "fall_type"):  # any kind of fall, such as "Accidental", is a fall
            if not is_blank(text) and not ERROR_VALUE.fullmatch(text):
                said.add("fall" if (kind := self._type(text)) in ("", "unsure", "other") else kind)
        if any(NO_FALL.search(_without_about(text)) for text in _labels(cells, "status", "result")):
            said.add("denied")
        unsaid = "unsure" if types or answers else "fall"
        return next((kind for kind in PRECEDENCE if kind in said), unsaid)

    def _is_near_miss(self, cells: Mapping[str, str]) -> bool:
        if "near_miss" in map(self.harm, [cells.get("harm", ""), *_labels(cells, "result", "status")]):
            return True
        return any(_says_near_miss(_spaced(text)) or _flag(text) for text in _all(cells, "near_miss"))

    def harm(self, text: str) -> str | None:
        """Return a level, "near_miss" or "unknown", or None for words that mean nothing here."""
        if stated := self._harm.get(folded(text)):
            return stated
        words = _spaced(text)
        if is_blank(text) and words not in HARM_LEVELS:
            return "unknown"
        levels = {HARM_LEVELS[word] for word in HARM.findall(words)}
        # "No harm or near miss" is one level on some scales, and most of its rows are falls.
        if _says_near_miss(words) and not (levels == {"none"} and re.search(r"\bor\b|/", text.lower())):
            return "near_miss"
        return levels.pop() if len(levels) == 1 else None

    def _type(self, text: str) -> str:
        """Return one of PRECEDENCE, or "" for a cell that says nothing."""
        if stated := self._types.get(folded(text)):
            return stated if stated == "near_miss" else f"site_{stated}"
        words = _without_about(text)
        if _says_near_miss(words):
            return "near_miss"
        if NO_FALL.search(words):
            return "denied"
        if FALL.search(words):
            return "others_fall" if OTHERS_FALL.search(words) else "fall"
        if OTHERS_EVENT.fullmatch(words):
            return "others_fall"
        if MAYBE_FALL.search(words) or words != _spaced(text) or ERROR_VALUE.fullmatch(text):
            return "unsure"
        return "" if is_blank(text) or TOO_GENERAL.fullmatch(words) else "other"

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


def _without_about(text: str) -> str:
    """Return the words, less any such as "falls risk" that are about falls and are not one."""
    return ABOUT_FALLS.sub("_", _spaced(text))


def _says_near_miss(words: str) -> bool:
    return bool(NEAR_MISS.search(NO_NEAR_MISS.sub("", words)))


def _is_label(text: str) -> bool:
    return text.count(" ") < LABEL_WORDS


def _all(cells: Mapping[str, str], *fields: str) -> list[str]:
    return [text for field, text in cells.items() if unnumbered(field) in fields]


def _labels(cells: Mapping[str, str], *fields: str) -> list[str]:
    return [text for text in _all(cells, *fields) if _is_label(text)]


def _flag(text: str) -> bool:
    answer = False if is_blank(text) else yes_or_no([text.removesuffix(".0")])
    if answer is None:
        raise UnusableRow("not_yes_or_no")
    return answer
