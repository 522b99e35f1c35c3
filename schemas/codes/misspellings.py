"""Finds the words of a label that could be a drug in a class, misspelt. They are reported, and never taken for it."""

import re
from functools import cache

from schemas.codes.drug_labels import NEXT_STEP, is_local, plain_text, vocabulary, words_of

SHORTEST = 5
"""A shorter word is one slip from too many others."""
SHORTEST_BY_SOUND = 7
SOUNDS_ALIKE = str.maketrans("eiouyzk", "aaaaasc")
DOUBLED = re.compile(r"([^a])\1+")
MEANT = frozenset({"admin", "angio", "bipap", "dorsal", "heparins", "lumen", "systolic", "trans", "ultra"})
"""These words of the ward are one slip from a drug's name, and are not among the ordinary words."""

Suspects = tuple[frozenset[str], ...]
"""Each holds a strange word and the ingredients that it could be."""


def suspects_in(label: str) -> Suspects:
    """Return the strange words that are one slip from a drug's name, or that sound like one."""
    known, found = vocabulary(), []
    familiar = (known.ingredients, known.ordinary, known.neutral, known.diluents, known.doubtful, known.leading)
    for step in NEXT_STEP.split(plain_text(label)):
        strange = [word for word in words_of(step, known) if not any(word in table for table in familiar)]
        for word in strange if strange and not is_local(step) else ():
            if names := _names_like(word):
                found.append(frozenset([word]).union(*(known.ingredients[name] for name in names)))
    return tuple(found)


def _names_like(word: str) -> list[str]:
    if len(word) < SHORTEST or word in MEANT:
        return []
    start, end, sound = (_names_by_key().get(key, []) for key in _keys(word))
    return [*sound, *(name for name in start + end if _is_one_slip(word, name))]


def _keys(word: str) -> tuple[str, str, str]:
    """One slip leaves either the start or the end of a word as it was. The last key is how a long word sounds."""
    sound = DOUBLED.sub(r"\1", word.replace("ph", "f").translate(SOUNDS_ALIKE))
    return f"{word[:2]}-", f"-{word[-2:]}", sound if len(word) >= SHORTEST_BY_SOUND else word


@cache
def _names_by_key() -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name, ingredients in vocabulary().ingredients.items():
        for key in _keys(name) if ingredients and len(name) >= SHORTEST else ():
            names.setdefault(key, []).append(name)
    return names


def _is_one_slip(word: str, name: str) -> bool:
    """Return whether one letter is wrong, added, missing, or swapped with the next."""
    if abs(len(word) - len(name)) > 1:
        return False
    while word and word[0] == name[:1]:
        word, name = word[1:], name[1:]
    return name in (name[:1] + word[1:], word[1:], name[:1] + word, word[1::-1] + word[2:])
