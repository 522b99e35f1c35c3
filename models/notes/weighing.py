"""Weighs what the encoder found in a note against the rest of it: headings, signs, dates and retractions."""

import re
from collections.abc import Sequence

from models.notes.aftermath import borne_out, is_a_response
from models.notes.forms.boxes import BOX
from models.notes.forms.cues import is_a_plain_yes, is_left_open
from models.notes.forms.dated import turns_on_its_date, with_its_date
from models.notes.headings import Headings, Under
from models.notes.mentions import Scored
from models.notes.places import ARRIVAL, ELSEWHERE, THIS_STAY, is_told_in_a_history
from models.notes.retractions import retracted
from models.notes.sentences import Span
from models.notes.skimming import Skim
from models.notes.steps import Steps, each

BY_RULE = 0.99
"""This is the score of a fall that a rule is sure of. It is the highest label that the encoder is trained towards."""

_IMPLIED = 0.8
"""This is the score of a fall that is only implied. The signs of a fall raise no score above it."""
_SLIGHT = 0.05
_ODDS_OF_A_YES = 5
_NOT_OURS = re.compile(
    rf"{ELSEWHERE.pattern}|{ARRIVAL.pattern}|\b(?:prior|previous|leading|reason|example|sample|visitor|staff)\b", re.I
)
_A_VERB = re.compile(r"\b(?:fell|fallen|found|lowered)\b", re.IGNORECASE)
"""Under "Precautions this shift", a ticked "Fall" is no event."""
_A_CHARTED_NO = re.compile(r"\d\d:?\d\d:? no\W+\d\d:?\d\d:? yes", re.IGNORECASE)
"""An answer that changes from No to Yes between two checks is about the time between them."""
_EVENT_OR_RISK = re.compile(r"(?:patient )?safety: falls?", re.IGNORECASE)
_A_SPOUSE_FELL = re.compile(
    r"(?<!that )(?<!said )(?<!says )(?<!states )(?<!reports )\b(?:his wife|her husband) fell[\w/ ]{0,20}\.?$", re.I
)


def with_a_yes(score: float, window: Sequence[str], at: int) -> float:
    """Raise the odds of a plain Yes. If it or its heading names this stay, and nothing says otherwise, it is a fall."""
    if not is_a_plain_yes(window[at]):
        return score
    heading = next((line for line in reversed(window[:at]) if ": " not in line and "? " not in line), "")
    is_now = THIS_STAY.search(window[at]) or (THIS_STAY.search(heading) and _A_VERB.search(window[at]))
    is_now = is_now or _A_CHARTED_NO.search(window[at])
    if is_now and not any(map(_NOT_OURS.search, window)):
        return max(score, BY_RULE)
    odds = 1 if _NOT_OURS.search(heading) else _ODDS_OF_A_YES
    return score * odds / (score * odds + 1 - score)


def weighed(text: str, skim: Skim, scores: dict[Span, float], if_dated: dict[Span, float]) -> Steps[list[Scored]]:
    """`scores` and `if_dated` are the encoder's. It has read each field with its headings already."""
    prose = (skim.span(at) for at in skim.passed if at not in skim.fields)
    responses = {span for span in prose if is_a_response(text, *span)}
    spans = sorted({*scores, *if_dated, *responses})
    if not spans:
        return []
    fields, cued = set(map(skim.span, skim.fields)), {skim.span(at): skim.fields[at] for at in skim.cued}
    headings, taken_back = Headings(text), retracted(text)

    def weigh(span: Span) -> Scored:
        score, in_doubt = scores.get(span, 0.0), False
        if span not in fields:
            score, in_doubt = _in_prose(max(score, _IMPLIED) if span in responses else score, text, span, headings)
        start, end = with_its_date(text, span) if fields else span
        if _A_SPOUSE_FELL.search(text, *span) or any(first <= span[0] < last for first, last in taken_back):
            return Scored(start, end, score, in_doubt=True, left_open=span in cued)
        field = cued.get(span, "")
        dated = BY_RULE if turns_on_its_date(field, text[start:end]) else if_dated.get(span, 0.0)
        return Scored(start, end, score, dated, in_doubt, is_left_open(field) or _is_ticked(field, text, span))

    return sorted((yield from each(weigh, spans)), key=lambda one: (one.start, one.end))


def _is_ticked(field: str, text: str, span: Span) -> bool:
    """Say whether a fall is ticked under a label that may mean an event as well as a risk."""
    return bool(_EVENT_OR_RISK.fullmatch(field) and BOX.search(text, *span))


def _in_prose(score: float, text: str, span: Span, headings: Headings) -> tuple[float, bool]:
    """Return a sentence's score, and whether what is around it suggests an earlier fall."""
    under = headings.over(*span)
    if under in (Under.EARLIER, Under.ORDERS):
        return 0.0, False
    if _SLIGHT <= score < _IMPLIED:
        score = min(borne_out(score, text, *span), _IMPLIED)
    return score, under is Under.BACKGROUND or is_told_in_a_history(text, *span)
