"""What a form's question asks, and what its answer says."""

import re
from enum import Enum, auto

from models.notes.places import ELSEWHERE, THIS_STAY

YES = (
    r"yes|yep|y|true|positive|pos|present|occurred|checked|\+ve|\(\+\)|[x✓✔☑☒√✅+]|x ?[1-9]|[1-9](?: ?x|\+| or more)?"
    r"|[>≥][1-9]|one|two|three|once|twice"
)
NO = (
    r"(?:no|none|nil|nill|zero|0|(?:pt |patient )?denie[sd]|negative|neg|-ve|\(-\))"
    r"(?: (?:new |known )?(?:falls?|events?|incidents?))?"
    r"(?: (?:reported|noted|observed|documented|recorded|known|occurred|to date|so far|today|overnight|this \w+))*"
    r"|n|false|absent|never|unchecked|not met|unmet|did not occur|not (?:this \w+|observed|reported|present)|[✗✘❌Ø∅]"
)
NOT_GIVEN = (
    r"n/a|na|wdl|wnl|not (?:applicable|assessed|required|indicated|documented|recorded|answered)|unknown|unsure|null"
    r"|y(?:es)?(?: ?/ ?| or | )no?(?: ?/ ?(?:n/?a|unknown))?|no? ?/ ?y(?:es)?|_(?:[_/: ]{0,80}_)?|\*{3}|\.{3,80}(?!\."
    r"| ?\w)"
    r"|[-\u2013\u2014]{1,3}(?![-\u2013\u2014]| ?\w)|\?{1,3}"
    r"|(?:please )?(?:select|choose)(?: one| an item)?|\(blank\)|[\[{<][a-z /|:,\d]{3,40}[\]}>]"
)
_YES, _NO, _NOT_GIVEN = (re.compile(words, re.IGNORECASE) for words in (f"{YES}|met|achieved", NO, NOT_GIVEN))

_GROUND = r"(?:on|onto|to) (?:the )?(?:floor|ground)"
FALL = re.compile(rf"(?<![^\W_])(?:falls?|fell|fallen|falling)(?![^\W_]| asleep)|\b{_GROUND}\b", re.IGNORECASE)
_NEVER_AN_EVENT = re.compile(
    r"\b(?:risks?|precautions?|prevent\w*|educat\w*|teach\w*|score|scale|morse|stratify|hendrich|screen\w*|bundle|"
    r"alarms?|(?:arm|wrist|)bands?|sign(?:age)?|mats?|socks|alerts?|care ?plan|interventions?|polic\w+|leaflet|"
    r"fear\w*|afraid|worr\w+|concerns?|near(?!-?by)|(?:caused?|led|contribut\w+|result\w+"
    r"|reason) (?:\w+ ){0,2}admission|days since|fall in (?:[sd]?bp|hb|blood|sats?|gcs|temp\w*|weight)|audit"
    r"|available|train(?:ed|ing)|possible|potential|likely|almost|nearly|if|notify|call (?:md|the|provider|doctor|for"
    r"|light"
    r"|bell)|orders?|goals?|topics?|discussed|"
    r"visitors?|relatives?|roommate|staff (?:member|falls?)|employee|bab(?:y|ies)|infant|newborn|hazards?|clutter|"
    r"present(?:ed|ing)?(?= with| to| complaint)|reason for (?:admission|referral|visit)|diagnos[ie]s)\b"
)
_A_THING_ON_THE_FLOOR = re.compile(
    r"^\W*(?:[\w-]+ )?(?:(?:bed|cot|mattress|feet|foot|bag|tubing|cords?|water|spills?|urine|items?|objects?|equipment)"
    r"(?: (?:is|are|was|kept|left|placed|not|lowered|low|down|flat|close))+ (?:on|to)"
    r"|(?:mattress|feet|bag|tubing|cords?|water|spills?|urine|items?|objects?|equipment|play\w*) on) (?:the )?floor"
    r"|\bfloor level\W*$"
)
_HISTORY = re.compile(
    r"\b(?:history|hx|h/o|pmh|previous(?! shift| \d+ ?h)|prior(?! shift)|recent(?:ly)?|ever|recurrent|frequent|"
    r"last fall|months?|mos?|years?|yrs?|(?<!this )weeks?|\d\d+ days|\d+/(?:12|52)|\d+ ?m(?:th)?s?|admitted"
    r"|leading to|on admission)\b"
)
_FREE = re.compile(r"\b(?:free (?:of|from)|no|without|absence of|zero)\b[\w ]{0,20}\bfalls?\b|\bfalls?[ -]free\b")
_DETAIL = re.compile(
    r"\b(?:date|time|type|location|place|site|cause|mechanism|activity|circumstances|description|details|injur\w+|harm|"
    r"notified|informed)\b[\w/& ]{0,22}\b(?:of|from|before|after|to) (?:the )?fall\b"
    r"|\bfall (?:date|time|type|location|details|description|category)\b|\bpost[ -]?fall\b|\bfall (?:huddle|debrief)"
    r"|\b(?:where|when|how|why) did (?:\w+ ){1,2}fall\b"
    r"|^(?:following|after|s/p) (?:an? )?(?:inpatient )?fall$"
)
_BEGUN = re.compile(r"^\W*post[ -]?fall [\w ]{0,20}(?:commenced|initiated|started|implemented)\W*$")
_NOUN_AFTER = re.compile(
    r"\bfalls? (?!(?:whil|whe|that|after|before|over|into|off|as|for|tonight|yesterday|report|form|here|among)"
    r"|\w+(?:ing|ed)\b)([a-z]+)"
)
_LIST = re.compile(
    r"\b(?:events?|incidents?|occurrences?|complications?|variances?|apply|happened|occurred|outcomes?|classification"
    r"|category)\b"
)
_EVENT_WORDS = frozenset(
    """a accidental actual an and any anticipated assisted at been bed by chair count current day days did do documented
    down during eased episode episodes evening event events experience experienced fall fallen falling falls fell floor
    found from ground h had has have hospital hour hours hr hrs in incident incidents injury inpatient is last lowered
    lying new night no number occur occurred occurrence occurrences of on onto or out past patient period pt q reported
    resident client s safety shift since sitting slid slip slipped slips staff suffered sustain sustained the there this
    to today total trip tripped trips unassisted unit unobserved unplanned unwitnessed ward was were with within without
    witnessed descent ip week adm harm minor major num flag ind indicator yn apparent actually w o visit""".split()  # noqa: SIM905
)
_ASIDE = re.compile(
    r"\((?:y(?:es)? ?/ ?no?|\d ?=[^)]*|(?:tick|check|circle|select|complete|if |incl|e\.?g)[^)]*)\)|\bno\. of\b|\by/n\b"
    r"|\b(?:tick|check|mark) if\b"
)


class Asks(Enum):
    WHETHER = auto()
    """It asks whether the patient fell, and not about an earlier time."""
    DETAIL = auto()
    """It asks what only a fall can have: its time, its type, a huddle after it."""
    FREE = auto()
    """It asks whether the patient stayed free of falls."""
    WHICH = auto()
    """It asks which events happened."""
    ASIDE = auto()
    """It asks about risk, history, precautions or someone else."""
    OTHER = auto()


class Says(Enum):
    YES = auto()
    NO = auto()
    NOTHING = auto()
    TEXT = auto()


class Verdict(Enum):
    FALL = auto()
    NO_FALL = auto()
    """It records none, and is taken out of the text that the encoder reads."""
    UNREAD = auto()
    """It may record one. The encoder reads it, and whatever that finds, it at least waits for review."""
    PROSE = auto()
    """The encoder decides."""


def asks(question: str) -> Asks:
    words = _ASIDE.sub(" ", " ".join(question.lower().replace("_", " ").split()))
    if _FREE.search(words):
        return Asks.FREE
    if words.startswith(("if yes", "if so")) and not FALL.search(words):
        return Asks.WHICH
    if _BEGUN.search(words):
        return Asks.DETAIL
    now = THIS_STAY.search(words)
    if _NEVER_AN_EVENT.search(words) or _A_THING_ON_THE_FLOOR.search(words) or is_history(words):
        return Asks.ASIDE
    if _DETAIL.search(words):
        return Asks.DETAIL
    if FALL.search(words):
        return Asks.WHETHER if is_plain(words) or (now and not names_a_thing(words)) else Asks.OTHER
    return Asks.WHICH if _LIST.search(words) else Asks.OTHER


def is_history(question: str) -> bool:
    return bool(ELSEWHERE.search(question) or (_HISTORY.search(question.lower()) and not THIS_STAY.search(question)))


def names_a_thing(question: str) -> bool:
    """In "Falls sensor" or "Fall assessment", the word only says what kind of thing is meant."""
    noun = _NOUN_AFTER.search(question.lower().replace("_", " "))
    return noun is not None and noun[1] not in _EVENT_WORDS


def is_plain(question: str) -> bool:
    """Say whether the question has only words that ask if a fall happened."""
    return _EVENT_WORDS.issuperset(re.findall(r"[a-z]+", _ASIDE.sub(" ", question.lower())))


def says(answer: str) -> Says:
    word = answer.strip()
    if not word or _NOT_GIVEN.fullmatch(word):
        return Says.NOTHING
    word = word.strip(" .,;*|\t")
    return Says.NO if _NO.fullmatch(word) else Says.YES if _YES.fullmatch(word) else Says.TEXT
