"""What a heading, however far above, says of the prose under it. The encoder sees only a sentence's neighbours."""

import re
from bisect import bisect_right
from enum import Enum, auto

from models.notes.places import ELSEWHERE, IN_HOSPITAL, THIS_STAY, is_put_before_the_stay
from models.notes.timing import is_repeat, names_a_clock_time


class Under(Enum):
    EARLIER = auto()
    """The section is about another place or time, or another person."""
    BACKGROUND = auto()
    """The section is mostly about the time before admission, but a consultation's may tell of the stay."""
    ORDERS = auto()
    """The section says what to do, or what may happen."""


_KINDS = {
    Under.ORDERS: r"^(?:if|when|should|after (?:a|any)|following (?:a|any)|for any)\b|\bin (?:the )?(?:event|case)\b"
    r"|\b(?:standing orders?|order set|orders|protocol|policy|procedure for|guidelines?|instructions?|definitions?|"
    r"examples?|criteria|parameters|what to do|reportable|"
    r"(?:notify|call|contact|report|escalate|seek|return|watch|monitor)\b.*\b(?:if|for|when|following))\b",
    Under.EARLIER: r"\b(?:(?:prior to|before|leading (?:up )?to|pre)[ -]?(?:this |the )?(?:admi\w+|arrival"
    r"|hospital\w*|presentation)"
    r"|(?:previous|prior|past|last|earlier) (?:\w+ )?(?:admissions?|stays?|hospitali[sz]ations?|falls|encounters?"
    r"|episodes)"
    r"|(?:family|social|past|medical|surgical|falls?|collateral) (?:history|hx)|history of fall\w*|pmhx?|at home|"
    r"home (?:situation|environment|events|setup)|in the community|(?:ems|ambulance|paramedic)\b|prior level|plof|"
    r"(?:outside|referring|sending|transferring) (?:hospital|facility|records?)|osh|(?:nursing|care) home|"
    r"(?:last|past|previous) (?:\w+ )?(?:months|year)|premorbid|"
    r"(?:prior|previous|usual) (?:function\w*|mobility|living)|mechanism of injury)",
    Under.BACKGROUND: r"\b(?:history|hpi|hpc|background|presenting|presentation|chief complaint|baseline|risk factors|"
    r"(?:reason for|circumstances of) (?:admission|referral|attendance)|admi\w+ (?:diagnosis|screen\w*|summary)|"
    r"risk (?:assessment|screen\w*)|morse|triage)\b",
}
_PATTERNS = {kind: re.compile(words, re.IGNORECASE) for kind, words in _KINDS.items()}
_PRESENT = re.compile(
    r"\b(?:interval|events?|shift|nursing|progress|course|update|addendum|narrative|assessment|plan|subjective"
    r"|objective|"
    r"situation|impression|exam\w*|incident|notes?|comments?|today|overnight|current|now|safety|mobility|neuro\w*)\b"
    r"|^[soap]$",
    re.IGNORECASE,
)
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|$)")
_LISTED = re.compile(r"\s*(?:[-*•·\u2013>]\s|\(?\w{1,2}[.)]\s|[\[(☐☑☒□■])|\s{2,}|\t")
_STAMPED = re.compile(r"\W{0,2}(?:\d{1,2}/\d{1,2}\S* )?(?:[0-2]\d:?[0-5]\d)\b(?<!19\d\d)(?<!20[0-3]\d)")
_LABEL = re.compile(r"([A-Za-z][\w /&-]{0,40}):\s*\S")
_ANOTHER_STAY = re.compile(r"\W*(?:prior|previous|last) (?:stay|admission|hospitali[sz]ation):[^.]*\.?$", re.I)
_ACRONYM = re.compile(r"[A-Z]{2,4}")
_TOLD = re.compile(r"\b(?:was|were|had|stated|states|denie[sd]|c/o|notified|informed|noted)\b", re.IGNORECASE)
_SOME_DAY = re.compile(r"\b(?:today|tonight|overnight)\b", re.IGNORECASE)
_LONGEST_HEADING = 110
_HEADING_WORDS = 7
_IN_SIGHT_CHARS = 200
"""The encoder has read a heading that is this near."""


class Headings:
    def __init__(self, text: str) -> None:
        self._text = text
        self._starts: list[int] = []
        self._sections: list[tuple[Under | None, int]] = []
        """For each line, these are its section's kind and where its heading starts."""
        kind: Under | None = None
        first, after_gap, top = "", True, 0
        for match in _LINE.finditer(text):
            line = match[1]
            if not any(map(str.isalnum, line)):
                after_gap = True
                continue
            if _is_heading(line, after_gap):
                named = _kind_of(line)
                # A dated or numbered line inside a section is not the start of another.
                is_item = _LISTED.match(line) or (kind is Under.ORDERS and not after_gap and _ACRONYM.fullmatch(line))
                if named or not (is_item and first) or _PRESENT.search(line):
                    kind, first, top = named, "", match.start()
                self._sections.append((kind if kind is Under.ORDERS else None, top))
            else:
                if kind and _ends_section(line):
                    kind = None
                elif kind and first and not _LISTED.match(line):
                    kind = _carried_on(kind, line, after_gap=after_gap, after_list=bool(_LISTED.match(first)))
                first = first or line
                self._sections.append((kind, top))
            self._starts.append(match.start())
            after_gap = False

    def over(self, start: int, end: int) -> Under | None:
        """Return the kind of section that takes a passage out of this stay, unless its own words put it back."""
        words = self._text[start:end]
        if not self._starts:
            return None
        if _ANOTHER_STAY.match(words.partition("\n")[0]) or (is_put_before_the_stay(words) and not is_repeat(words)):
            return Under.EARLIER
        kind, top = self._sections[bisect_right(self._starts, end - 1) - 1]
        if kind is Under.ORDERS:
            line = words + self._text[end : end + 100].partition("\n")[0]
            is_back = names_a_clock_time(line) or _TOLD.search(line) or _SOME_DAY.search(line)
        elif kind is Under.EARLIER:
            is_back = THIS_STAY.search(_SOME_DAY.sub("", words))
        else:
            around = self._text[max(start - _IN_SIGHT_CHARS, 0) : end + 100]
            is_near = start - top < _IN_SIGHT_CHARS
            is_back = is_near or IN_HOSPITAL.search(words if ELSEWHERE.search(around) else around)
        return None if is_back else kind


def _is_heading(line: str, after_gap: bool) -> bool:
    words = line.strip(" \t#*=_-[]")
    if len(words) > _LONGEST_HEADING or not words:
        return False
    if words.endswith(":") or words.lower().startswith("what to do"):
        return True
    name = re.sub(r"\(.*\)", "", words)
    if (
        len(name.split()) > _HEADING_WORDS
        or re.search(r"[.,;?|]|: ", name)
        or re.search(r"\b(?:fell|found)\b", name, re.I)
    ):
        return False
    is_decorated = line.lstrip().startswith(("#", "**", "==", "--"))
    return is_decorated or (not _LISTED.match(line) and (after_gap or name.isupper() or _is_title(name)))


def _is_title(name: str) -> bool:
    if name.istitle():
        return " " in name.strip() or bool(_PRESENT.search(name) or _kind_of(name))
    return _kind_of(name) is Under.EARLIER and name.endswith(("admission", "history", "arrival", "hospital"))


def _kind_of(heading: str) -> Under | None:
    words = heading.strip(" \t#*=_-[]:")
    if words.lower().startswith("what to do"):
        return Under.ORDERS
    if THIS_STAY.search(words) or re.search(
        r"\b(?:interval|initiated|followed|completed|hospital course)\b", words, re.I
    ):
        return None
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.search(words)), None)


def _ends_section(line: str) -> bool:
    label = _LABEL.match(line)
    return bool(_STAMPED.match(line) or (label and _PRESENT.search(label[1]) and not _kind_of(label[1])))


def _carried_on(kind: Under, line: str, *, after_gap: bool, after_list: bool) -> Under | None:
    """A section has no mark at its end. A new paragraph weakens its heading, and prose after its list is outside it."""
    is_field = re.search(r"[:?](?!\d)", line[:60]) is not None
    if not after_gap:
        return kind if not after_list or (is_field and kind is not Under.ORDERS) else None
    return None if kind is Under.ORDERS or after_list or is_field else Under.BACKGROUND
