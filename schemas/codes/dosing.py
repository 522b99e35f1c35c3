"""Reads how a drug is to be taken: how much, how often, by which route, and whether only as needed."""

import math
import re
from typing import Literal

from schemas.codes.drug_labels import THROUGH_THE_SKIN, is_local
from schemas.codes.remembering import remembered

Route = Literal["", "oral", "injected", "local"]

AS_NEEDED = re.compile(
    r"(?<![a-z])(p\.?r\.?n(?![a-pr-z])|(as|when|if)[ _-](needed|required|necessary)|sos\b|bei bedarf|bedarfsmedikation)"
)
NOT_AS_NEEDED = re.compile(
    r"\b(not|non|no|never|instead of|rather than)[ -](a |an |to be given |given? )?(prn|as needed)"
    r"|\b(hold|withhold|omit|crush|repeat|split|dilute|flush|titrate|adjust)\w*\b[^.;|]{,30}"
    r"\b(prn|(as|when|if) (needed|required|necessary))"
)
FROM_HOME = re.compile(
    r"\b(home|pta|pre-?admission|prior[ -]to[ -]admission|historical)[ _-]?med|\b(from|takes at|taken at) home\b"
    r"|\bpatient[ -](reported|specified)\b|\bhausmedikation"
)
NOT_FROM_HOME = re.compile(r"\b(not|non|no|take|takes? to|to take|replaces?|instead of|for)[ -](a |any |from )?home")
MORE_THAN_AT_HOME = re.compile(
    r"(?<!not )(?<!not be )(?<!n't )\b(?:(?:increased?|raised|doubled|up-?titrated|titrated up|higher|up)"
    r" (?:dose|from|to|than|over|above)\b|(?:dose|meds?|medication)[ ,:-]+(?:was |now )?(?:increased|raised|doubled)"
    r"(?! [a-z]))"
)
NOT_GIVEN = re.compile(
    r"(dose |patient |pt )?(not[ _-]?(given|admin|applied|started|flushed|done|taken|available)|(mar |on |auto)?hold"
    r"|(mar )?unhold|(auto(matically)?[ -]?)?held|withheld|refus|declin|missed|omit|cancel|skipped|nicht gegeben"
    r"|(over)?due$|pending|(entered[ _-])?in[ _-]error|wasted)",
    re.IGNORECASE,
)
# HL7 table 0162, SNOMED CT, and the words that are sent instead. A patch is in none of these.
ROUTES: dict[Route, re.Pattern[str]] = {
    "local": re.compile(
        r"\b(top|tp|topical\w*|cutaneous|external|6064005|op|oph|ophth\w*|eyes?|54485002|ot|otic|ears?|10547007)\b"
    ),
    "injected": re.compile(r"\b(iv[a-z]{,2}|im|sc|sq|subcut\w*|intraven\w*|intramus\w*|47625008|78421000|34206005)\b"),
    "oral": re.compile(r"\b(po|oral\w*|mouth|ng|sl|sublingual|26643006)\b"),
}
# HL7 table 0335, FHIR's timing abbreviations, and the words that are sent instead.
EVERY = re.compile(r"\b(?:q|every) ?(\d{1,3}) ?(h|d|min)|\b(\d{1,2})[ -]?(h)ourly")
HOURS_IN = {"s": 1 / 3600, "min": 1 / 60, "h": 1, "d": 24, "wk": 168, "mo": 720}
TIMES_A_DAY = [
    (re.compile(rf"\b({words})\b"), times)
    for words, times in {
        "qid|qds|(four|4) times": 4,
        "tid|tds|(three|3) times": 3,
        "bid|bd|twice|(two|2) times": 2,
        "qod|every other day": 0.5,
        "qd|od|daily|q?hs|q?am|q?pm|nightly|nocte|mane|bed|bedtime|at night|(once a|every) (day|night|morning)": 1,
    }.items()
]
ONCE = re.compile(
    r"((once|stat|now|x ?1|1 ?x|(one|1)[ -]?time|one[ -]off|single|einmalig)( (dose|only|mr ?x?1))*[ ,.]*)+(&.*)?"
)
REPEATED = re.compile(r"week|month|täglich|continuous|infusion|\bthen\b|\bevery\b|\bmeals\b")
MILLIGRAMS = {"g": 1000, "gram": 1000, "mg": 1, "milligram": 1, "mcg": 0.001, "ug": 0.001, "microgram": 0.001}
PIECES = re.compile(r"ea|each|tab|tbl|cap|patch")
DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d\d?(?!\d))")
STRENGTH = re.compile(r"(\d*\.?\d+)(?:[-/][\d.]+)? ?(mg|mcg|g)\b(?: ?/ ?(\d*\.?\d*) ?(ml))?")


@remembered
def is_as_needed(words: str) -> bool:
    return bool(AS_NEEDED.search(NOT_AS_NEEDED.sub("", words.lower())))


@remembered
def is_from_home(words: str) -> bool:
    """An order that says it is more than was taken at home is the hospital's own."""
    words = words.lower()
    return bool(FROM_HOME.search(NOT_FROM_HOME.sub("", words))) and not MORE_THAN_AT_HOME.search(words)


@remembered
def route_of(route: str, form: str = "") -> Route:
    route, form = route.lower(), form.lower()
    if THROUGH_THE_SKIN.search(f"{route} {form}"):
        return ""
    named = next((name for name, words in ROUTES.items() if words.search(route)), None)
    return named or ("local" if form and is_local(f"{route} {form}") else "")


@remembered
def times_a_day(words: str) -> float:
    """Return zero where the words do not say."""
    words = words.lower()
    if every := EVERY.search(words):
        return times_in(1, int(every[1] or every[3]), every[2] or every[4])
    return (
        0.0 if "week" in words else float(next((times for pattern, times in TIMES_A_DAY if pattern.search(words)), 0))
    )


def is_once(patterns: list[str], words: str) -> bool:
    """Return whether a pattern asks for a single dose, and nothing in the order's words asks for more."""
    if not any(ONCE.fullmatch(pattern[:60].strip().lower()) for pattern in patterns):
        return False
    return not times_a_day(words) and not REPEATED.search(words.lower())


def times_in(times: object, period: object, unit: str) -> float:
    """Return how many times a day that is, or zero."""
    length = number(period) * HOURS_IN.get(unit, 0)
    return round(number(times) * 24 / length, 3) if length else 0.0


def number(value: object) -> float:
    """Return a plausible positive number, or zero."""
    try:
        read = float(str(value))
    except ValueError:
        return 0.0
    return read if math.isfinite(read) and 1e-6 < read < 1e6 else 0.0


@remembered
def amount_of(value: str, unit: str, label: str) -> tuple[float, Literal["", "mg", "label"]]:
    """Return one dose in milligrams. With no unit it is only the label's strength, and is marked as that."""
    count, unit = number(value), unit.lower().strip("{} ")
    if scale := MILLIGRAMS.get(unit.removesuffix("s")):
        return (round(count * scale, 6), "mg") if count else (0.0, "")
    if not (strength := STRENGTH.search(DECIMAL_COMMA.sub(".", label.lower()))):
        return 0.0, ""
    each = number(strength[1]) * MILLIGRAMS[strength[2]] / (number(strength[3]) or 1)
    if count and (unit == "ml" if strength[4] else PIECES.match(unit)):
        return round(count * each, 6), "mg"
    return (0.0, "") if strength[4] else (round(each, 6), "label")
