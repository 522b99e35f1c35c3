"""Turns the scores of a note's sentences into a reading."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from models.notes.babies import is_a_babys_fall, is_a_babys_note
from models.notes.forms import parts_of, words_of
from models.notes.harm import mentions_head_strike, mentions_injury
from models.notes.places import ARRIVAL, ELSEWHERE, IN_HOSPITAL
from models.notes.reading import MAX_EVIDENCE_CHARS, Mention, Reading
from models.notes.sentences import split
from models.notes.timing import is_repeat, names_a_clock_time

_CHARS_BEFORE = 160
_ACCOUNT_CHARS = 1_500
_PASSAGES_AHEAD = 12
_MOST_MENTIONS = 100


@dataclass(frozen=True, slots=True)
class Scored:
    """A stretch of a note, and the chance that it shows a fall in this stay."""

    start: int
    end: int
    probability: float
    if_dated: float = 0.0
    """This is that chance, should the day that it gives prove to be in this stay."""
    in_doubt: bool = False
    """It was retracted, or the text around it suggests an earlier fall, so at most it waits for review."""
    left_open: bool = False
    """A form asks about a fall here and has no plain No, so at least it waits for review."""


def reading(text: str, scored: Sequence[Scored], *, doubtful: float, sure: float) -> Reading:
    scored = [replace(one, probability=max(one.probability, doubtful)) if one.left_open else one for one in scored]
    scored = [replace(one, probability=min(one.probability, doubtful)) if one.in_doubt else one for one in scored]
    passages: list[Scored] = []
    for sentence in scored:
        if sentence.probability < doubtful:
            continue
        if passages and _continues(text, passages[-1], sentence):
            last = passages.pop()
            sentence = Scored(last.start, max(last.end, sentence.end), max(last.probability, sentence.probability))
        passages.append(sentence)
    found = [(passage, False) for passage in passages]
    found += [
        (Scored(one.start, one.end, one.if_dated), True) for one in scored if one.if_dated >= sure > one.probability
    ]
    found = sorted(found, key=lambda pair: (pair[1], -pair[0].probability))[:_MOST_MENTIONS]
    found.sort(key=lambda pair: pair[0].start)
    babys_note = bool(found) and is_a_babys_note(text)
    distinct: dict[tuple[str, bool], Mention] = {}
    for at, (passage, needs_date) in enumerate(found):
        evidence = text[passage.start : passage.end]
        if (known := distinct.get((evidence, needs_date))) and known.probability >= passage.probability:
            continue
        of_baby = is_a_babys_fall(evidence, text[max(passage.start - _CHARS_BEFORE, 0) : passage.start])
        account = _account(text, passage, [other for other, _ in found[at + 1 : at + _PASSAGES_AHEAD]], at == 0)
        distinct[evidence, needs_date] = Mention(
            passage.probability,
            passage.probability >= sure,
            evidence,
            needs_date=needs_date,
            in_hospital=IN_HOSPITAL.search(evidence) is not None and not ELSEWHERE.search(evidence),
            of_baby=of_baby,
            in_babys_note=of_baby and babys_note,
            head_strike=mentions_head_strike(account),
            injury=mentions_injury(account),
        )
    mentions = tuple(distinct.values())
    weak = [sentence.probability for sentence in scored if sentence.probability < doubtful]
    strongest = max([*weak, *(mention.probability for mention in mentions if mention.stands_alone)], default=0.0)
    return Reading(strongest, strongest >= sure, mentions)


def _account(text: str, passage: Scored, later: Sequence[Scored], is_first: bool) -> str:
    """Return the prose about one fall: from the sentence before it, until the note turns to another fall."""
    own = text[passage.start : passage.end]
    others = (other.start for other in later if _is_another_fall(own, text[other.start : other.end]))
    end = max(passage.end, min(next(others, len(text)), passage.end + _ACCOUNT_CHARS))
    before = text[max(passage.start - _CHARS_BEFORE, 0) : passage.start] if is_first else ""
    lead = before[split(before)[-1][0] :] if before.strip() else ""
    if ARRIVAL.search(lead) or ELSEWHERE.search(lead):
        lead = ""
    account = lead + text[passage.start : end]
    return "\n".join(" ".join(words_of(account, part).split()) for part in parts_of(account))


def _continues(text: str, passage: Scored, sentence: Scored) -> bool:
    """Say whether the sentence goes on with the passage's account, and is not about another fall."""
    if sentence.end - passage.start > MAX_EVIDENCE_CHARS or text[passage.end : sentence.start].strip():
        return False
    before, after = text[passage.start : passage.end], text[sentence.start : sentence.end]
    overlaps = sentence.start < passage.end
    return overlaps or (after not in before and not _is_another_fall(before, after))


def _is_another_fall(before: str, after: str) -> bool:
    return is_repeat(after) or (names_a_clock_time(before) and names_a_clock_time(after))
