"""Reads the corpus: one `kind|text` passage a line, with `[[ ]]` around what shows a fall."""

import re
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

from models.notes import sentences
from models.notes.forms import Part, parts_of, words_of

CORPUS = Path(__file__).parents[1] / "corpus"
KINDS = ("fall", "before", "denial", "risk", "near", "other", "sense", "none")

_MARKED = re.compile(r"\[\[(.*?)\]\]", re.DOTALL)
_KEYWORD = re.compile(r"\bf[ae]ll", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Passage:
    kind: str
    author: str
    text: str
    sentences: tuple[str, ...]
    shows_fall: tuple[bool, ...]
    """This says for each sentence whether it is marked."""

    @property
    def fall(self) -> bool:
        return self.kind == "fall"

    @property
    def is_readable(self) -> bool:
        """Say whether the rules for forms left something to read, and what is marked as the fall."""
        return bool(self.sentences) and self.fall == any(self.shows_fall)

    @property
    def marked(self) -> list[str]:
        return list(compress(self.sentences, self.shows_fall))

    @property
    def keyword_free_fall(self) -> bool:
        """Say whether this is a fall that is not called one: the marked sentences have no form of "fall" or "fell"."""
        return self.fall and not any(map(_KEYWORD.search, self.marked))


def load(split: str, *, whole: bool = False) -> list[Passage]:
    """Return the passages of `train`, `dev` or `test`. A file's name, less its number, is its author."""
    return [
        parse(line, path.stem.rstrip("-0123456789"), whole=whole)
        for path in sorted((CORPUS / split).glob("*.txt"))
        for line in path.read_text(encoding="utf-8").splitlines()
        if line.strip()
    ]


def load_notes(folder: str = "notes") -> list[Passage]:
    """Return the whole notes of a folder in `train`, with their forms as the encoder reads them."""
    return [note for note in load(f"train/{folder}", whole=True) if note.is_readable]


def parts(name: str) -> list[str]:
    """Return the lines of a file in `parts`: falls that name no place, and the openings that give them one."""
    return (CORPUS / "parts" / f"{name}.txt").read_text(encoding="utf-8").splitlines()


def parse(line: str, author: str, *, whole: bool = False) -> Passage:
    kind, _, marked = line.removeprefix("=").partition("|")
    text = ""
    fall_spans: list[sentences.Span] = []
    for index, part in enumerate(_MARKED.split(marked.replace("\\n", "\n"))):
        if index % 2:
            fall_spans.append((len(text), len(text) + len(part)))
        text += part
    if kind not in KINDS or bool(fall_spans) != (kind == "fall"):
        raise ValueError(f"A passage by {author} needs a kind from {KINDS}, and [[ ]] if and only if it is a fall")
    cut = parts_of(text) if whole else [Part(*span, None) for span in sentences.split(text)]
    return Passage(
        kind,
        author,
        text,
        tuple(words_of(text, part) for part in cut),
        tuple(any(_mostly_overlap(part[:2], fall) for fall in fall_spans) for part in cut),
    )


def _mostly_overlap(one: sentences.Span, other: sentences.Span) -> bool:
    shared = min(one[1], other[1]) - max(one[0], other[0])
    return 2 * shared >= min(one[1] - one[0], other[1] - other[0])
