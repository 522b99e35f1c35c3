"""Lays whole notes out afresh in each epoch, in ways that leave the label alone, and composes forms by a grammar."""

import random
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from models.notes.forms.cues import CUE, unsettled
from models.notes.places import ARRIVAL, ELSEWHERE
from models.notes.training import variations
from models.notes.training.passages import CORPUS, Passage, parse

_COMPOSED = 1_100
_PROSE_SHARE = 0.45
_SHORT_CHARS = 250
_OF_AN_EVENT = re.compile(
    r"f[ae]ll(?!s? (?:risk|precaution))|floor|injur|harm|event|incident|found|near|head|goal|outcome|person|mechanism"
    r"|neuro|time|wrong|blank",
    re.IGNORECASE,
)
_NAME = re.compile(r"\$([a-z_]+)")
_WORDED_ANSWER = re.compile(r"(?<=[:?]) (?=[A-Za-z]{4})")

Grammar = Mapping[str, Sequence[str]]


def vary(notes: Sequence[Passage], prose: Sequence[Passage], chance: random.Random) -> list[Passage]:
    """Some of the prose is mixed in, so that it is not forgotten."""
    ordinary = _ordinary_fields(notes)
    grammar = tomllib.loads((CORPUS / "parts" / "forms.toml").read_text(encoding="utf-8"))
    grammar |= {"field": ordinary, "fields": ["", "", "$field\n", "$field\n$field\n"]}
    composed = [parse(_expanded("$form", grammar, chance), "composed", whole=True) for _ in range(_COMPOSED)]
    forms = [_pad(note, ordinary, chance) for note in notes] + [form for form in composed if form.is_readable]
    placed = [_among_sections(form, grammar, chance) for form in forms]
    retold = variations.vary(prose, chance)
    return [_break_lines(note, chance) for note in placed] + chance.sample(retold, round(_PROSE_SHARE * len(retold)))


def _ordinary_fields(notes: Sequence[Passage]) -> list[str]:
    """Return fields that could be in any form: they say nothing of a fall, or of where the form was written."""
    fields = (field for note in notes if note.kind in ("denial", "risk") for field in note.sentences[1:])
    return [
        field
        for field in dict.fromkeys(fields)
        if ": " in field
        and len(field) < 50
        and not {"$", "["} & set(field)
        and not CUE.search(unsettled(field))
        and not any(words.search(field) for words in (_OF_AN_EVENT, ELSEWHERE, ARRIVAL))
    ]


def _pad(note: Passage, ordinary: Sequence[str], chance: random.Random) -> Passage:
    """A ward's forms are longer than the corpus's, and most of their fields are about something else."""
    if len(note.text) > _SHORT_CHARS or chance.random() > 0.3:
        return note
    labelled = list(zip(note.sentences, note.shows_fall, strict=True))
    for at in sorted(chance.sample(range(len(labelled) + 1), 2), reverse=True):
        labelled[at:at] = [(field, False) for field in chance.sample(ordinary, chance.randint(1, 4))]
    return _with(note, labelled)


def _expanded(words: str, grammar: Grammar, chance: random.Random) -> str:
    return _NAME.sub(lambda name: _expanded(chance.choice(grammar[name[1]]), grammar, chance), words)


def _among_sections(form: Passage, grammar: Grammar, chance: random.Random) -> Passage:
    """The rest of a note may speak of home or an ambulance, which does not move the form's fall there."""
    if len(form.text) > _SHORT_CHARS or chance.random() > (0.25 if form.author == "composed" else 0.05):
        return form
    above, below = (
        [(words, False) for words in parse(f"none|{chance.choice(grammar[side])}", "composed", whole=True).sentences]
        for side in ("above", "below")
    )
    labelled = list(zip(form.sentences, form.shows_fall, strict=True))
    return _with(form, chance.choice((above + labelled, labelled + below, above + labelled + below)))


def _break_lines(note: Passage, chance: random.Random) -> Passage:
    """A sending system may lose the line breaks or the colons, or put each answer on a line of its own."""
    labelled, draw = list(zip(note.sentences, note.shows_fall, strict=True)), chance.random()
    if draw < 0.06:
        runs = [list(run) for _, run in groupby(enumerate(labelled), lambda pair: pair[0] // 8)]
        labelled = [(" ".join(words for _, (words, _) in run), any(mark for _, (_, mark) in run)) for run in runs]
    elif draw < 0.10:
        labelled = [(words.replace(": ", " "), mark) for words, mark in labelled]
    elif draw < 0.14:
        labelled = [(half, mark) for words, mark in labelled for half in _WORDED_ANSWER.split(words, maxsplit=1)]
    return _with(note, labelled)


def _with(note: Passage, labelled: Sequence[tuple[str, bool]]) -> Passage:
    sentences, shows_fall = zip(*labelled, strict=True)
    return replace(note, sentences=sentences, shows_fall=shows_fall)
