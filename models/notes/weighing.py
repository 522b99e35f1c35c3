"""Weighs what the rules and the encoder found in a note against the rest of it: headings, signs and denials."""

from models.notes.aftermath import borne_out, is_a_response
from models.notes.denials import is_gainsaid
from models.notes.forms.dated import with_its_date
from models.notes.headings import Headings, Under
from models.notes.layout import is_part_of_a_form
from models.notes.mentions import Scored
from models.notes.places import is_told_in_a_history
from models.notes.retractions import retracted
from models.notes.sentences import Span
from models.notes.skimming import Skim

BY_RULE = 0.99
"""This is the score of a fall that a form records. It is the highest label that the encoder is trained towards."""

_IMPLIED = 0.8
"""This is the score of a fall that is only implied. The signs of a fall raise no score above it."""
_SLIGHT = 0.05


def weighed(text: str, skim: Skim, scores: dict[Span, float], if_dated: dict[Span, float]) -> list[Scored]:
    """`scores` and `if_dated` are the encoder's."""
    answers, unread = set(skim.answers), set(skim.unread)
    responses = {span for span in map(skim.span, skim.passed) if is_a_response(text, *span)}
    if_dated = if_dated | dict.fromkeys(skim.dated_answers, BY_RULE)
    spans = sorted({*scores, *if_dated, *answers, *unread, *responses})
    if not spans:
        return []
    headings, taken_back = Headings(text), retracted(text)
    scored = []
    for span in spans:
        is_answer = span in answers
        under = headings.over(*span, is_answer=is_answer)
        in_doubt = not is_answer and (under is Under.BACKGROUND or (not under and is_told_in_a_history(text, *span)))
        score = BY_RULE if is_answer else scores.get(span, 0.0)
        if under and not in_doubt:
            score = 0.0
        elif span in responses:
            score = max(score, _IMPLIED)
        elif _SLIGHT <= score < _IMPLIED:
            score = min(borne_out(score, text, *span), _IMPLIED)
        in_doubt = in_doubt or (score >= _SLIGHT and is_gainsaid(text, span, skim.answered_no, is_answer=is_answer))
        quote = with_its_date(text, span) if is_answer or is_part_of_a_form(text, *span) else span
        if any(start <= span[0] < end for start, end in taken_back):
            scored.append(Scored(*quote, score, in_doubt=True))
        else:
            scored.append(Scored(*quote, score, if_dated.get(span, 0.0), in_doubt, span in unread and not under))
    return sorted(scored, key=lambda one: (one.start, one.end))
