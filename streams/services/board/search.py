"""Finds patients by name, record number or bed."""

import re
from enum import IntEnum
from functools import lru_cache
from heapq import nlargest
from typing import NamedTuple

from schemas.records.outputs import Risk
from schemas.records.outputs.anonymous import ERASED
from streams.services.board.database import ON_THE_BOARD
from streams.services.board.history import History
from streams.services.board.names import plain_number, words_of
from streams.services.board.rights import Wards

MOST_SHOWN = 30
SHORTEST_PART = 3
"""Fewer characters than this would be found in the middle of most names and numbers."""
LABELS = frozenset({"bed", "room", "ward", "mrn", "record"})
CANDIDATES = f"""
SELECT stay, patient, ward, coalesce(json_extract(CAST(stays.record AS TEXT), '$.bed'), ''), as_of, words, numbers
FROM stays LEFT JOIN names USING (patient) WHERE {ON_THE_BOARD}
UNION ALL SELECT stay, patient, ward, NULL, as_of, words, numbers
FROM stays INDEXED BY stays_by_end LEFT JOIN names USING (patient)
WHERE status = 'discharged' AND as_of >= :since AND patient != '{ERASED}'
AND (words ISNULL OR instr(words, :word) OR instr(numbers, :digits) OR instr(numbers, :number))"""
"""These are the open stays, and those that ended lately and may fit one of the terms. Only an open stay has a bed."""


class Fit(IntEnum):
    NONE = 0
    INSIDE = 1
    START = 2
    WHOLE = 3


class Found(NamedTuple):
    token: str
    risk: Risk
    other_number: str
    """The patient was found by this number, which is not the one that they now go by."""


def find(history: History, typed: str, wards: Wards, since: float) -> tuple[list[Found], int]:
    """Return the best matches and how many there are. Each patient comes once, by their open or latest stay."""
    words = words_of(typed)
    if not (terms := [(word, plain_number(word)) for word in words if word not in LABELS or len(words) == 1]):
        return [], 0
    whole = "".join(word for word, _ in terms)
    number = plain_number(typed if "|" in typed else whole)
    best: dict[str, tuple[Fit, bool, float, str]] = {}
    word, digits = max(terms, key=lambda term: len(term[0]))
    sought = {"since": since, "word": word, "digits": digits, "number": number}
    for token, patient, ward, bed, as_of, name, numbers in history.db.execute(CANDIDATES, sought):
        place = "" if bed is None else _place_words(ward, bed)
        if ward in wards and (fit := _fit(name or "", numbers or f" {plain_number(patient)} ", place, terms, number)):
            rank = fit, bed is not None, as_of, token
            best[patient] = max(rank, best.get(patient, rank))
    stays = ((token, history.stay(token)) for *_, token in nlargest(MOST_SHOWN, best.values()))
    return [Found(token, risk, _other_number(history, risk, number)) for token, risk in stays if risk], len(best)


def _fit(name: str, numbers: str, place: str, terms: list[tuple[str, str]], number: str) -> Fit:
    """Every term must fit, or all of them together must, as in 700-101 or 12 A."""
    together = max(
        _fit_in(numbers, number, SHORTEST_PART), Fit.WHOLE if number and f" {number} " in place else Fit.NONE
    )
    worst = Fit.WHOLE
    for word, digits in terms:
        if not digits or f" {digits} " not in place:
            worst = min(worst, max(_fit_in(name, word, 1), _fit_in(numbers, digits, SHORTEST_PART)))
        if not worst:
            break
    return max(worst, together)


def _fit_in(words: str, term: str, shortest: int) -> Fit:
    if not term or term not in words:
        return Fit.NONE
    if f" {term} " in words:
        return Fit.WHOLE
    if len(term) >= shortest and f" {term}" in words:
        return Fit.START
    return Fit.INSIDE if len(term) >= SHORTEST_PART or not term.isascii() else Fit.NONE


@lru_cache(2**14)
def _place_words(ward: str, bed: str) -> str:
    """Bed 12-A of 4W is found as 12, 12A, 4W and 4W12A."""
    parts = [plain_number(part) for part in re.findall(r"\d+|[^\W\d_]+", bed)]
    wards = [plain_number(word) for word in words_of(ward)]
    joined = "".join(parts), "".join(wards), "".join((*wards, *parts))
    return f" {' '.join((*parts, *map(plain_number, words_of(bed)), *wards, *joined))} "


def _other_number(history: History, risk: Risk, number: str) -> str:
    if len(number) < SHORTEST_PART or number in plain_number(risk.patient):
        return ""
    return next((other for other in history.names(risk.patient).other_numbers if number in plain_number(other)), "")
