"""Signals: the vital signs, results and flowsheet rows that a model reads under the hospital's own codes."""

from urllib.parse import unquote

from msgspec import Struct

_ESCAPES = str.maketrans({"%": "%25", "|": "%7C", "=": "%3D"})


class Signal(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A signal is a number in one unit, or one answer to a question. Its label is no part of what it is."""

    code: str
    system: str
    unit: str = ""
    answer: str | None = None
    """A number has none. The empty answer stands for the question, and for each answer that is not listed."""
    label: str = ""

    @property
    def name(self) -> str:
        """Return the name that facts and features know it by, such as `8867-4|loinc|/min` or `31|local|=restless`."""
        name = "|".join([part.translate(_ESCAPES) for part in (self.code, self.system, self.unit)])
        return name if self.answer is None else f"{name}={self.answer.translate(_ESCAPES)}"

    @property
    def title(self) -> str:
        """Return it as a person would look it up: `Heart rate (8867-4, loinc, /min)`."""
        return f"{self.label} ({', '.join(filter(None, (self.code, self.system, self.unit)))})".lstrip()


def signal_named(name: str, label: str = "") -> Signal:
    row, is_worded, answer = name.partition("=")
    code, system, unit = map(unquote, row.split("|"))
    return Signal(code, system, unit, unquote(answer) if is_worded else None, label)


def question_of(name: str) -> str:
    """Return the name that all the answers to one question share. A number's is its own."""
    row, is_worded, _ = name.partition("=")
    return row + is_worded
