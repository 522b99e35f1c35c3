"""Decides what one item of a form records, from what its question asks and what its answer says."""

import re

from models.notes.forms.blanks import BLANK
from models.notes.forms.items import Item
from models.notes.forms.wording import FALL, NO, YES, Asks, Says, Verdict, asks, is_plain, names_a_thing, says
from models.notes.places import ELSEWHERE, IN_HOSPITAL, THIS_STAY
from models.notes.timing import names_a_clock_time

_ANOTHER_QUESTION = re.compile(
    r"\b(?:injur\w+|harm|strike|head|loc|pain|witness\w*|bleeding|complaints?|notified|informed|aware)\W*$",
    re.IGNORECASE,
)
_ACCOUNT = re.compile(r"\b(?:fell|found|slid|slipped|lowered)\b", re.IGNORECASE)
_BARE = re.compile(r"\W*falls?\W*", re.IGNORECASE)
_REASON = re.compile(r"\W*(?:reason(?: for call)?)?\W*", re.IGNORECASE)
_OCCASION = re.compile(r"\b(?:reason|trigger|indication)\b", re.IGNORECASE)
_STARTS_YES = re.compile(
    rf"(?:{YES})(?:\s*[-,;(@]|\s+(?:at|x ?\d|see|\d{{4}})\b)|(?:un)?(?:witnessed|assisted)\b", re.I
)
_STARTS_NO = re.compile(rf"\W*(?:{NO}|not|did not)(?!\w)", re.IGNORECASE)
_NEAR_MISS = re.compile(r"(?:^|: *)near[ -](?:miss|fall)(?: only)?\W*$", re.IGNORECASE | re.MULTILINE)
_FOR_AN_EVENT = re.compile(
    r"type|(?:called|paged) for|reason for (?:call|pag|obs|comm|notif|contact|escal|review|reassess)\w*"
    r"|(?:mon|tue|wed|thu|fri|sat|sun)(?:s|rs?|\w*day)?|day \d+",
    re.IGNORECASE,
)
_CODED = re.compile(r"(\w{1,3}) *\((?:.*\W)?\1\W+([a-z][a-z /]+).*", re.IGNORECASE)
_AMONG_EVENTS = re.compile(
    r"(?:^|[;,/] ?)(?:[1-9] ?x |(?!no\b|nil\b|0)\w+ )?f[ae]ll\b(?! asleep| in (?-i:[A-Z]))", re.IGNORECASE
)
_MARKED = re.compile(r"[(\[*>]+ ?((?:patient |pt )?f[ae]ll) ?[)\]*<]", re.IGNORECASE)
_A_WARDS_TALLY = re.compile(r"(?=.*\b(?:unit|ward)\b).*\b(?:month|quarter|year|ytd|total|rate)\b", re.IGNORECASE)
_HAS_AN_ANSWER = re.compile(r"[:?]\s*\S|\b(?:yes|no|y|n)\W*$", re.IGNORECASE)
_TOPICS = re.compile(
    r"\b(?:risks|alerts|precautions|plans|assessments|referrals|screens|education|bundles|at risk|taught|teaching)\b",
    re.I,
)
_AT_RISK = re.compile(r"\by(?:es)?\W+(?:high|medium|moderate|low|at) risk", re.IGNORECASE)
_ASKS_OF_HISTORY = re.compile(r"\n[^\n:?]*\b(?:hx|history|previous|lives|discharge)\b", re.IGNORECASE)
_REST_OF_LINE = re.compile(r"[^\w\n]*(.*)")
_A_READING = re.compile(r"\d[\d:./]*(?![\d:./]| ?(?:x|min|hourly|h\b))")
_KIND_OF_FALL = re.compile(r"fall (?:type|category)|(?:type|category) of fall", re.IGNORECASE)
_THEN_ADMITTED = re.compile(r"\n\W*\d[^a-z\n]*admitted\b", re.IGNORECASE)
_DETAILS_CHARS = 140


def verdict_on(item: Item, text: str) -> Verdict:
    verdict = _as_answered(item, text)
    if verdict not in (Verdict.FALL, Verdict.UNREAD):
        return verdict
    if _A_WARDS_TALLY.match(item.question):
        return Verdict.NO_FALL
    if _BARE.fullmatch(item.question) and item.answer.isalpha() and _is_a_topic(item, text):
        return Verdict.NO_FALL
    if THIS_STAY.search(item.question):
        return verdict
    own, details = text[slice(*item.quote)], text[item.quote[0] : item.quote[1] + _DETAILS_CHARS]
    details = _ASKS_OF_HISTORY.split(details)[0]
    if ELSEWHERE.search(own) and not (IN_HOSPITAL.search(own) or THIS_STAY.search(own) or names_a_clock_time(own)):
        return Verdict.NO_FALL if verdict is Verdict.FALL else Verdict.PROSE
    if asks(item.question) is Asks.WHICH and _NEAR_MISS.search(details):
        return Verdict.NO_FALL
    return Verdict.PROSE if ELSEWHERE.search(details) or _THEN_ADMITTED.search(details) else verdict


def _is_a_topic(item: Item, text: str) -> bool:
    """Under "Care plans", or before "high risk", "Falls: Yes" is not an event."""
    start, end = item.quote
    above = reversed(text[max(start - _DETAILS_CHARS * 2, 0) : start].splitlines())
    heading = next((line for line in above if line.strip() and not _HAS_AN_ANSWER.search(line)), "")
    return bool(_TOPICS.search(heading) or _AT_RISK.search(text, start, end))


def _as_answered(item: Item, text: str) -> Verdict:
    question, answer = asks(item.question), says(item.answer)
    if answer is Says.TEXT:
        return _ticked(question, item) if item.is_choice else _written(question, item)
    if question is Asks.FREE:
        fell = answer is Says.NO and not re.search(r"\bno\b|\bgoal\b.*\bset\b", item.question, re.IGNORECASE)
        return Verdict.FALL if fell else Verdict.NO_FALL
    if answer is not Says.YES:
        return Verdict.PROSE if _runs_on_from_an_account(item) else Verdict.NO_FALL
    if not (FALL.search(item.question) or (question is Asks.ASIDE and _ACCOUNT.search(item.question))):
        return Verdict.PROSE
    if question is Asks.ASIDE or (question is Asks.OTHER and names_a_thing(item.question)):
        return Verdict.NO_FALL
    if question is Asks.WHICH:  # The question gives a fall only as an example, so what follows the Yes decides.
        which = _REST_OF_LINE.findall(text, item.spans[-1][1], item.spans[-1][1] + _DETAILS_CHARS)[0]
        return Verdict.UNREAD if not which else Verdict.FALL if FALL.search(which) else Verdict.NO_FALL
    return Verdict.FALL if question in (Asks.WHETHER, Asks.DETAIL) else Verdict.UNREAD


def _ticked(question: Asks, item: Item) -> Verdict:
    """The answer is the wording of a ticked box."""
    choice = asks(item.answer)
    if choice is Asks.WHETHER and question is not Asks.ASIDE:
        is_vague = _BARE.fullmatch(item.answer) and question is Asks.OTHER and not _REASON.fullmatch(item.question)
        return Verdict.UNREAD if is_vague else Verdict.FALL
    if choice is Asks.WHETHER and THIS_STAY.search(item.answer):
        return Verdict.FALL
    if choice is Asks.DETAIL and question is Asks.OTHER and _OCCASION.search(item.question):
        return Verdict.FALL
    if _ACCOUNT.search(item.answer) and names_a_clock_time(item.answer):
        return Verdict.PROSE
    if question is Asks.ASIDE:
        return Verdict.NO_FALL
    if question is Asks.DETAIL and choice is Asks.OTHER and not _STARTS_NO.match(item.answer):
        return Verdict.FALL
    return Verdict.PROSE


def _written(question: Asks, item: Item) -> Verdict:
    """The answer is in the writer's own words."""
    if question is Asks.WHICH or _FOR_AN_EVENT.fullmatch(item.question):
        chosen = _CODED.fullmatch(item.answer) or _MARKED.search(item.answer)
        return _named(chosen.groups()[-1] if chosen else item.answer)
    if question is Asks.OTHER and _OCCASION.search(item.question) and _named(item.answer) is Verdict.FALL:
        return Verdict.UNREAD
    if question not in (Asks.WHETHER, Asks.DETAIL) or names_a_clock_time(item.question):
        return Verdict.PROSE
    if _NEAR_MISS.match(item.answer):
        return Verdict.NO_FALL
    if _STARTS_NO.match(item.answer) or BLANK.search(item.answer) or asks(item.answer) in (Asks.ASIDE, Asks.FREE):
        return Verdict.PROSE
    if question is Asks.DETAIL:
        is_a_reading = item.question.lower().startswith("post") and _A_READING.match(item.answer)
        is_a_kind = _KIND_OF_FALL.fullmatch(item.question) and "/" not in item.answer
        return Verdict.FALL if is_a_reading or is_a_kind else Verdict.UNREAD
    if _STARTS_YES.match(item.answer) and not FALL.search(item.answer):
        return Verdict.FALL
    return Verdict.UNREAD


def _named(events: str) -> Verdict:
    """A field for what happened may name a fall and nothing else, or have one among other words."""
    if _STARTS_NO.match(events) or not FALL.search(events) or asks(events) in (Asks.ASIDE, Asks.FREE):
        return Verdict.PROSE
    return Verdict.FALL if is_plain(events) or _AMONG_EVENTS.search(events) else Verdict.PROSE


def _runs_on_from_an_account(item: Item) -> bool:
    """In "Found on floor at 0300, injury: none", the answer is not to whether the patient fell."""
    question = item.question
    if not item.answer or (is_plain(question) and not re.search(r"[,\d]|(?<!with )(?<!without )injury", question)):
        return False
    is_told = _ACCOUNT.search(question) or ("," in question and FALL.search(question))
    return bool(is_told and (_ANOTHER_QUESTION.search(question) or names_a_clock_time(question)))
