"""Varies passages from one epoch to the next, in ways that leave the label alone, and composes some from parts."""

import calendar
import random
import re
from collections.abc import Sequence
from dataclasses import replace

from models.notes.training.passages import Passage, parse, parts

_COMPOSED = 250
_PATIENT = re.compile(r"\b(?:[Tt]he )?(?:[Pp]atient|Pt|[Rr]esident)\b(?! ?#| \d)")
_HAS_A_DAY = re.compile(r"\d/\d|\b(?:ago|last|this|today|tonight|yesterday|overnight|on \d|since)\b", re.IGNORECASE)
_SOURCES = ("The record showed that", "Review of the notes revealed", "It was documented that", "The report stated")


def vary(passages: Sequence[Passage], chance: random.Random) -> list[Passage]:
    ordinary = _ordinary(passages)
    excerpts = [_excerpt(passage, chance) for passage in passages if passage.fall and chance.random() < 0.4]
    whole = [_surround(_shorten(passage, chance), ordinary, chance) for passage in passages]
    return [_mistype(_retell(passage, chance), chance) for passage in excerpts + whole + _composed(chance)]


def among_others(passages: Sequence[Passage], prose: Sequence[Passage], chance: random.Random) -> list[Passage]:
    """Leave each passage's own words alone, since few of them may decide it, and give some neighbours from `prose`."""
    ordinary = _ordinary(prose)
    return [_surround(passage, ordinary, chance) for passage in passages]


def _ordinary(passages: Sequence[Passage]) -> list[str]:
    return [sentence for passage in passages if passage.kind == "none" for sentence in passage.sentences]


def _composed(chance: random.Random) -> list[Passage]:
    """Put the same fall after two openings, so that only the sentences before it can say where it was."""
    falls, elsewhere, here = map(parts, ("falls", "elsewhere", "here"))
    lines = []
    for fall in chance.choices(falls, k=_COMPOSED):
        first, stop, rest = fall.partition(". ")
        lines += [f"before|{chance.choice(elsewhere)} {fall}", f"fall|{chance.choice(here)} [[{first}]]{stop}{rest}"]
    return [parse(line, "composed") for line in lines]


def _shorten(passage: Passage, chance: random.Random) -> Passage:
    """Long ordinary passages are there for the screen. A few sentences of each are enough for the encoder."""
    if passage.kind != "none" or len(passage.sentences) <= 4:
        return passage
    start = chance.randrange(len(passage.sentences))
    kept = passage.sentences[start : start + chance.randint(1, 3)]
    return replace(passage, sentences=kept, shows_fall=(False,) * len(kept))


def _excerpt(passage: Passage, chance: random.Random) -> Passage:
    """Keep one marked sentence alone. Writers make falls longer than other passages, and length must not decide."""
    sentence = chance.choice(passage.marked)
    return replace(passage, text=sentence, sentences=(sentence,), shows_fall=(True,))


def _surround(passage: Passage, ordinary: Sequence[str], chance: random.Random) -> Passage:
    """In a whole note a passage has neighbours that have nothing to do with it."""
    before = chance.choices(ordinary, k=chance.choices((0, 1, 2), (80, 15, 5))[0])
    after = chance.choices(ordinary, k=chance.random() < 0.12)
    return replace(
        passage,
        sentences=(*before, *passage.sentences, *after),
        shows_fall=(False,) * len(before) + passage.shows_fall + (False,) * len(after),
    )


def _retell(passage: Passage, chance: random.Random) -> Passage:
    """Writers give dates mostly to earlier falls, but neither a date nor a reporter's voice says where a fall was."""
    if chance.random() > 0.14:
        return passage
    at = passage.shows_fall.index(True) if passage.fall else chance.randrange(len(passage.sentences))
    sentence = passage.sentences[at]
    if chance.random() < 0.4:
        sentence = _PATIENT.sub(f"{chance.choice(('Patient', 'Resident'))} #{chance.randint(1, 40)}", sentence)
    if not _HAS_A_DAY.search(sentence):
        day = _some_date(chance)
        sentence = chance.choice((f"On {day} {sentence}", f"On {day}, {sentence}", f"{sentence.rstrip('.')} on {day}."))
    if chance.random() < 0.3:
        sentence = f"{chance.choice(_SOURCES)} {sentence}"
    return replace(passage, sentences=(*passage.sentences[:at], sentence, *passage.sentences[at + 1 :]))


def _some_date(chance: random.Random) -> str:
    day, month, year = chance.randint(1, 28), chance.randint(1, 12), chance.randint(2005, 2030)
    name = calendar.month_name[month]
    return chance.choice(
        (
            f"{day} {name}",
            f"{name} {day}, {year}",
            f"{month}/{day}",
            f"{month}/{day}/{year % 100:02}",
            f"{day}/{month}/{year}",
        )
    )


def _mistype(passage: Passage, chance: random.Random) -> Passage:
    def slip(word: str) -> str:
        # A slip in a short word makes another word: "fell" becomes "fel", but "not" becomes "no".
        if len(word) < 5 or chance.random() > 0.15:
            return word
        at = chance.randrange(1, len(word) - 2)
        return word[:at] + word[at + 1] + chance.choice(("", word[at])) + word[at + 2 :]

    if chance.random() > 0.08:
        return passage
    return replace(passage, sentences=tuple(" ".join(map(slip, text.split())) for text in passage.sentences))
