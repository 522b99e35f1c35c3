"""Keeps patients' names in the board's file, with the words that a search looks in."""

import re
import sqlite3
import unicodedata

import msgspec

from schemas.records.outputs import to_json
from schemas.records.outputs.names import Names

PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\N{LATIN SMALL LETTER DOTLESS I}": "i"}
    | {"æ": "ae", "œ": "oe", "þ": "th"}
    | dict.fromkeys("'`\N{RIGHT SINGLE QUOTATION MARK}\u02bb\u02bc", "")
)
SPELT_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})

decode_names = msgspec.json.Decoder(Names).decode


def words_of(text: str) -> list[str]:
    """Return the words with no case, accents or apostrophes."""
    letters = unicodedata.normalize("NFKD", text).casefold().translate(PLAIN_LETTERS)
    if not letters.isascii():
        letters = "".join(letter for letter in letters if not unicodedata.category(letter).startswith("M"))
    return re.findall(r"[^\W_]+", letters)


def plain_number(number: str) -> str:
    """Return a record number with no authority, punctuation or leading zeros."""
    number = number.rpartition("|")[2]
    return number.lstrip("0") if number.isdigit() else re.sub(r"(?<!\d)0+(?=\d)", "", "".join(words_of(number)))


def keep_names(db: sqlite3.Connection, names: Names, written_at: float) -> None:
    """Müller is also kept as Mueller, and van der Berg as vanderberg. Each word has a space on both sides."""
    spellings = names.name, unicodedata.normalize("NFC", names.name).lower().translate(SPELT_OUT)
    parts = [words_of(part) for spelling in spellings for part in spelling.split(",")]
    parts.append(words_of(names.name))
    words = dict.fromkeys(word for part in parts for word in (*part, "".join(part)))
    numbers = map(plain_number, (names.patient, *names.other_numbers))
    row = names.patient, f" {' '.join(words)} ", f" {' '.join(numbers)} ", written_at, to_json(names)
    db.execute("REPLACE INTO names VALUES (?, ?, ?, ?, ?)", row)
