"""Reads which drug an order or a dose is of, and how it is taken. Only the fields that say so are looked at."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from schemas.codes import dosing
from schemas.codes.remembering import remembered
from schemas.meaning.drugs import identified
from schemas.read.hl7.context import Sender
from schemas.read.hl7.dosing import of_dose, of_order
from schemas.read.hl7.er7 import Excerpt, Segment, Texts
from schemas.records.sent import Sent

GIVEN, NOT_GIVEN = frozenset({"CP", "PA"}), frozenset({"RE", "NA"})  # table 0322
DRUG_FIELDS = {"RXE": 2, "RXO": 1}
# This file and `dosing` see no other fields, so that a reading holds for every message that has the same in these.
OF_AN_ORDER = {
    "ORC": Excerpt(7, 16, 29),
    "RXE": Excerpt(1, 2, 3, 5, 6, 7, 21),
    "RXO": Excerpt(1, 2, 4, 5, 6, 7),
    "TQ1": Excerpt(3, 9, 10, 11, 14),
    "RXC": Excerpt(2),
    "RXR": Excerpt(1),
    "NTE": Excerpt(3),
}
OF_A_DOSE = {
    "RXA": Excerpt(5, 6, 7, 8, 12, 18, 20, 21),
    "RXE": Excerpt(2),
    "RXO": Excerpt(1),
    "RXC": Excerpt(2),
    "RXR": Excerpt(1),
}


class Described(NamedTuple):
    name: str
    """What tells one drug from another in an id. It does not depend on the site file."""
    fields: Mapping[str, Any]
    """The fields of the fact that follow from the description."""


def order_in(segments: list[Segment], sender: Sender) -> Described | None:
    """Return nothing if the order names no drug."""
    return _order(_excerpts(segments, OF_AN_ORDER), sender)


def doses_in(segments: list[Segment], sender: Sender) -> list[Described]:
    """Return a dose for each RXA."""
    return _doses(_excerpts(segments, OF_A_DOSE), sender)


def _excerpts(segments: list[Segment], wanted: dict[str, Excerpt]) -> tuple[Texts, ...]:
    return tuple([wanted[segment.name].of(segment) for segment in segments if segment.name in wanted])


@remembered
def _order(excerpts: tuple[Texts, ...], sender: Sender) -> Described | None:
    segments = [OF_AN_ORDER[texts[0]].segment(texts, sender.marks) for texts in excerpts]
    sent = _ordered(segments, sender)
    return Described(_name(sent), of_order(segments, sent) | {"sent": sent}) if sent else None


@remembered
def _doses(excerpts: tuple[Texts, ...], sender: Sender) -> list[Described]:
    segments = [OF_A_DOSE[texts[0]].segment(texts, sender.marks) for texts in excerpts]
    return [_dose(rxa, segments, sender) for rxa in segments if rxa.name == "RXA"]


def _ordered(segments: list[Segment], sender: Sender) -> Sent | None:
    """The drug as the pharmacy encoded it, or failing that as it was requested, with a mixture's components."""
    named = [one for name in DRUG_FIELDS for one in segments if one.name == name]
    codes = tuple([coding for segment in named[:2] for coding in segment.concept(DRUG_FIELDS[segment.name])])
    parts = [concept for segment in segments if segment.name == "RXC" and (concept := segment.concept(2))]
    return sender.sent(codes, *sender.codes.kept_ingredients(parts)) if named or parts else None


def _name(sent: Sent) -> str:
    codings = sum(sent.parts, sent.codes)
    for coding in codings:
        if known := identified(*coding)[0]:
            return known
    return f"{codings[0].code}/{codings[0].label[:40].lower()}" if codings else ""


def _dose(rxa: Segment, segments: list[Segment], sender: Sender) -> Described:
    own, ordered = rxa.concept(5), _ordered(segments, sender)
    sent = sender.sent(own, *(ordered.parts if ordered else ()))
    if ordered and sender.codes.drug(own).unread:
        sent = sender.sent((*own, *ordered.codes), *ordered.parts)
    completion = rxa.get(20).upper()
    in_words = completion not in GIVEN and any(dosing.NOT_GIVEN.match(w) for c in rxa.concept(20) for w in c[:2])
    has_rate = bool(rxa.get(12)) and completion in GIVEN  # an infusion may be charted with no amount yet
    refused = (completion not in GIVEN and bool(rxa.concept(18))) or (_is_zero(rxa.get(6)) and not has_rate)
    withdrawn = completion in NOT_GIVEN or in_words or refused or rxa.get(21) == "D"
    return Described(_name(sent), of_dose(rxa, segments, sent) | {"withdrawn": withdrawn, "sent": sent})


def _is_zero(amount: str) -> bool:
    return "0" in amount and not amount.strip("0.")
