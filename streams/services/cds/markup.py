"""Keeps text from a chart or an order as text, in a card's Markdown and in its one-line fields."""

import re
import unicodedata
from collections.abc import Iterable

SUMMARY_CHARACTERS = 139
ITEM_CHARACTERS = 400
ITEMS = 20
MARKUP = re.compile(r"[\\`*_\[\]<>&~|#!$]|^[-+=]")
NUMBERED = re.compile(r"^\d+(?=[.)])")
AUTOLINK = re.compile(r"(?<=www)(?=\.)|(?<=:)(?=//)|(?=@)", re.IGNORECASE)
WORD_JOINER = "\u2060"
"""It cannot be seen, and keeps GitHub Flavored Markdown from making a link of a bare address."""
NOT_IN_A_LINE = re.compile(r"[\\`*\[\]<>]")


def _shortened(text: str, limit: int) -> str:
    """Line breaks, and the controls that reorder or hide text, become spaces."""
    shown = (" " if unicodedata.category(character).startswith("C") else character for character in text[: 4 * limit])
    line = " ".join("".join(shown).split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def one_line(text: str) -> str:
    """A summary or a label is not Markdown and has no escapes, so what a careless client would render is dropped."""
    return _shortened(NOT_IN_A_LINE.sub(" ", text), SUMMARY_CHARACTERS)


def paragraph(text: str) -> str:
    escaped = MARKUP.sub(r"\\\g<0>", _shortened(text, ITEM_CHARACTERS))
    return AUTOLINK.sub(WORD_JOINER, NUMBERED.sub(r"\g<0>\\", escaped))


def section(heading: str, items: Iterable[str]) -> str:
    """Return a list under its heading, or "" if it has no items."""
    lines = list(dict.fromkeys(items))
    if len(lines) > ITEMS:
        lines[ITEMS - 1 :] = [f"And {len(lines) - ITEMS + 1} more, on the patient's page."]
    return "\n".join([f"**{heading}**\n", *(f"- {paragraph(line)}" for line in lines)]) if lines else ""
