"""Reads how an order says that its drug is to be taken, and how a dose was."""

from collections.abc import Mapping
from itertools import dropwhile
from typing import Any

from schemas.codes.dosing import Route, amount_of, is_as_needed, is_from_home, is_once, route_of, times_a_day
from schemas.read.hl7.er7 import Segment
from schemas.records.sent import Sent

WORDS_READ = 500
TIMING = {"TQ1": (3,), "RXE": (1,), "ORC": (7,)}
INSTRUCTIONS = {"TQ1": (9, 10, 11), "RXE": (2, 7, 21), "RXO": (1, 6, 7)}
REMARKS = {"NTE": (3,), "ORC": (16, 29)}
FORMS = {"RXA": (8,), "RXE": (6,), "RXO": (5,)}
ROUTES = {"RXR": (1,)}
AMOUNTS = (("RXE", 3, 5), ("RXO", 2, 4))
"""These are the fields of the amount and of its unit."""


def _words(segments: list[Segment], fields: Mapping[str, tuple[int, ...]]) -> str:
    found = []
    for one in segments[:50]:
        for n in fields.get(one.name, ()):
            if raw := one.raw(n):
                found.append(raw[:WORDS_READ].replace(one.delimiters.component, " | "))
    return " | ".join(found)


def _route(segments: list[Segment]) -> Route:
    """An order that may be given by several routes has one only if they are alike."""
    form = _words(segments, FORMS)
    routes = {route_of(_words([one], ROUTES), form) for one in segments if one.name == "RXR"}
    return route_of("", form) if not routes else routes.pop() if len(routes) == 1 else ""


def _amount(segment: Segment, value: int, unit: int, sent: Sent) -> dict[str, Any]:
    labels, units = [coding.label for coding in sent.codes if coding.label], segment.concept(unit)
    named = (units[0].code or units[0].label) if units else ""
    amount, measured_in = amount_of(segment.parts(value)[0], named, labels[0] if labels else "")
    return {"amount": amount, "unit": measured_in}


def of_order(segments: list[Segment], sent: Sent) -> dict[str, Any]:
    """An order with several steps is as needed only if each is, and otherwise its first step stands for it."""
    timing = _words(sorted(segments, key=lambda one: one.name != "TQ1"), TIMING)
    words = f"{timing} | {_words(segments, INSTRUCTIONS)}"
    steps = [_words([one], {"TQ1": (3, 9, 10, 11)}) for one in segments if one.name == "TQ1"]
    as_needed = all(map(is_as_needed, steps)) if len(steps) > 1 else is_as_needed(words)
    amounts = (_amount(one, n, unit, sent) for name, n, unit in AMOUNTS for one in segments if one.name == name)
    return next(amounts, {}) | {
        "as_needed": as_needed,
        "from_home": is_from_home(f"{words} | {_words(segments, REMARKS)}"),
        "per_day": times_a_day(steps[0] if steps else "") or times_a_day(timing) or times_a_day(words),
        "route": _route(segments),
        "once": not as_needed and len(steps) < 2 and _is_once(segments, words),
    }


def _is_once(segments: list[Segment], words: str) -> bool:
    """TQ1-14 counts the doses. The older timing fields have the pattern in their second component."""
    patterns = []
    for one in segments[:50]:
        if one.name == "TQ1":
            if one.get(14) == "1":
                return True
            patterns += one.raw(3).split(one.delimiters.component)
        elif one.name in TIMING:
            patterns += one.raw(*TIMING[one.name]).split(one.delimiters.component)[1:2]
    return is_once(patterns, words)


def of_dose(rxa: Segment, segments: list[Segment], sent: Sent) -> dict[str, Any]:
    """A dose's own RXR follows it. Failing that, the one of its order is taken."""
    routes = [one for one in segments if one.name == "RXR"]
    if len(routes) > 1:
        following = dropwhile(lambda one: one is not rxa, segments)
        routes = next(([one] for one in following if one.name == "RXR"), routes)
    return _amount(rxa, 6, 7, sent) | {"route": _route([rxa, *routes])}
