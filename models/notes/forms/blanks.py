"""Finds the sentences of a template that nobody filled in, its examples, a chart's key, and definitions."""

import re
from collections.abc import Iterator

from models.notes import sentences
from models.notes.timing import names_a_clock_time

_FIELD = (
    r"time|location|place|activity|position|describe|description|details?|insert|enter|select|choose|specify|"
    r"free text|hh:?mm|dd/mm|mm/dd|where|who|site|reason"
)
BLANK = re.compile(
    r"\*{3}(?!\*)|_{3,}|__[:/]__|@[A-Z]{2,20}@|\bXX:?XX\b|\{[^{}\n]{2,120}\}|(?: / [a-z ]{2,30}){1,8} / other\b"
    r"|\((?:please )?circle[\w ]{0,16}\)(?![^\n]*[(\[*])"
    rf"|[\[<](?:[^\[\]<>*\n\d]{{0,30}}\b(?:{_FIELD})\b[^\[\]<>*\n]{{0,60}}|[a-z ]{{2,30}}(?:[/|][a-z ]{{2,30}})+)[\]>]",
    re.IGNORECASE,
)
# A record whose names were taken out has blanks too.
_NAME = re.compile(
    r"(?:^|\b(?:mr|mrs|ms|miss|dr|rn|cna|nurse|patient|pt|by|signed|signature)\W{0,2})\s*$", re.IGNORECASE
)
_KEY = re.compile(r"^[^\n:]{0,30}\b(?:[Kk]ey|[Cc]odes|[Ll]egend):(?:[^\n=]{1,40}=){2}[^\n.]*", re.MULTILINE)
_DEFINITION = re.compile(
    r"^[^\w\n]{0,8}(?:definition\W+)?(?:an? )?(?:\w+ )?falls?\W{0,2}"
    r"(?:(?:is|are) defined as|means|includes?"
    r"|(?:[:=-]|is) *(?:an? |any )?(?:sudden,? )?"
    r"(?:unplanned|unintentional|unintended|event (?:which|that|in which))\b)"
    r"[^\n.]*\.?(?:\n[^\w\n]{0,8}(?:\w+ ){1,2}fall *[:=-][^\n.\d]*\.?$){0,6}",
    re.IGNORECASE | re.MULTILINE,
)
_EXAMPLE = re.compile(
    r"^[^\w\n]{0,8}(?:(?:(?:\w+ )?example(?: \w+){0,3}|sample(?: (?:entry|row|text|wording|note))?) *[:|)\]\t-]"
    r"|e\.?g\b|ex:)[^\w\n]*(?!only\b)\w.*|^.{0,200}[(\[|] ?(?:example|sample)(?: \w+)? ?(?:[)\]|].*)?$",
    re.IGNORECASE | re.MULTILINE,
)
_WORDS_A_BLANK = 12
"""A long sentence with one blank was written by someone, and a date or a name taken out later."""


def examples(text: str) -> list[sentences.Span]:
    """Return the lines that show how to fill a form in."""
    return [example.span() for example in _EXAMPLE.finditer(text)]


def unfilled(text: str) -> Iterator[sentences.Span]:
    yield from (key.span() for key in _KEY.finditer(text))
    if "fall" in text.lower():
        yield from (meaning.span() for meaning in _DEFINITION.finditer(text) if not names_a_clock_time(meaning[0]))
    if not any(mark in text for mark in ("***", "__", "XX", "@", "{", "[", "<", " / ", "ircle")) or not BLANK.search(
        text
    ):
        return
    for start, end in sentences.split(text):
        sentence = text[start:end]
        blanks = [blank for blank in BLANK.finditer(sentence) if not _NAME.search(sentence[: blank.start()])]
        is_banner = sentence.startswith("***") and sentence.rstrip(".").endswith("***")
        if len(sentence.split()) <= _WORDS_A_BLANK * len(blanks) and not is_banner and not names_a_clock_time(sentence):
            yield start, end
