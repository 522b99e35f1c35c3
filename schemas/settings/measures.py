"""The table of measures: those in schemas/codes/measures.toml, and the site file's `[measures]` and `[scales]`."""

import re
import tomllib
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from importlib.resources import files
from typing import Annotated, Any, Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from schemas.codes.answers import in_words, is_no_answer, numbers_in, plain
from schemas.codes.checks import is_done
from schemas.codes.levels import RISK_LEVELS, VERDICTS, risk_level, verdict
from schemas.codes.row_names import is_named, words_in
from schemas.settings.section import Section

Kind = Literal[
    "",
    "scale",
    "level",
    "scale_item",
    "delirium_screen",
    "mobility_test",
    "bone_density",
    "pressure",
    "laboratory",
    "question",
    "fall_detail",
    "check",
]
THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
JUST = 1e-9
"""A result of "<50" is taken to be this share below 50, so that it is on the right side of a threshold."""
OWN_KEYS = frozenset({"lowest", "highest", "answers"})
"""A site's table with none but these describes a measure of its own, whatever Fallwatch knows by that name."""


class Scale(Section):
    high: float
    moderate: float | None = None


class Measure(Section):
    """A number, a yes or no, or with `answers` one of those words, whose value is its place in the list."""

    label: str = ""
    kind: Kind = ""
    preset: bool = False
    """Forms ask for it only where the site file names it, and a value that cannot be read is only a doubt."""
    codes: list[str] = []
    code_units: dict[str, str] = {}
    """Further codes, each with the unit that it implies."""
    names: list[str] = []
    """What flowsheets call it."""
    level_of: str = ""
    """The tool whose result this gives in words."""
    lowest: float = -1e9
    highest: float = 1e9
    units: dict[str, Annotated[FiniteFloat, Field(gt=0)]] = {}
    """What a value in each unit is multiplied by. The first is the measure's own."""
    answers: list[str] = []
    words: dict[str, FiniteFloat] = {}
    yes: FiniteFloat | None = None
    lasts_hours: Annotated[float, Field(gt=0, le=24 * 3660)] | None = None
    """With none, a value counts for the stay that it was measured in."""
    high: float | None = None
    moderate: float | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.lowest > self.highest:
            raise ValueError("lowest is above highest")
        if self.moderate is not None and (self.high is None or self.moderate > self.high):
            raise ValueError("moderate needs a high that is no lower than it")
        return self

    @cached_property
    def _words(self) -> list[tuple[re.Pattern[str], float]]:
        return [(re.compile(rf"\b{re.escape(plain(word))}"), value) for word, value in self.words.items()]

    @cached_property
    def _units(self) -> dict[str, float]:
        return {_plain_unit(unit): factor for unit, factor in self.units.items()}

    @cached_property
    def _names(self) -> list[frozenset[str]]:
        return [words_in(name) for name in self.names]

    def is_called(self, words: frozenset[str]) -> bool:
        return is_named(words, self._names)

    def level(self, given: Sequence[str]) -> str | None:
        """Return the word for a result of this scale or screen, if the answer is in words."""
        if is_no_answer(given):
            return None
        if self.kind == "delirium_screen":
            return verdict(given)
        return risk_level(given, takes_yes=self.kind == "scale" and self.moderate is None)

    def level_at(self, value: float) -> str:
        """Return the level of a falls scale's total, or the word of a result that was given as one."""
        if self.answers:
            return self.answers[int(value)]
        if self.high is not None and value >= self.high:
            return "high"
        return "moderate" if self.moderate is not None and value >= self.moderate else "low"

    def value(self, given: Sequence[str], unit: str = "", codes: Sequence[str] = ()) -> float | None:
        """The value of the first usable answer, which may be a number, a code or a label. None if there is none."""
        if self.answers:
            given = [self.level(given) or ""] if self.preset else given
            words = [plain(answer) for answer in self.answers]
            return next((float(words.index(word)) for word in map(plain, given) if word in words), None)
        is_own_word = self.words and any(plain(answer) in map(plain, self.words) for answer in given)
        if self.kind != "check" and not is_own_word and is_no_answer(given):
            return None
        if self.kind == "laboratory":
            return self._laboratory_value(given, unit, codes)
        if self.kind == "delirium_screen" and self.highest == 1 and (found := verdict(given)):
            return float(VERDICTS.index(found))
        if self.yes is not None and (said := in_words(given)) is not None:
            is_amount = said and self.yes == 1 and in_words(given[:1]) is None  # as in 3^Present
            amount = next(iter(numbers_in(given[:1])), 0.0) if is_amount else 0.0
            return amount if 1 < amount <= self.highest else self._possible(self.yes if said else 0.0)
        for word, value in self._words if self.words else ():
            if any(word.search(plain(answer)) for answer in given):
                return value
        if self.kind == "check":
            return None if (done := is_done(given)) is None else float(done)
        factor = self._units.get(_plain_unit(unit), 1.0) if self.units else 1.0
        for number in numbers_in(given):
            # The mobility presets count whole points, so a fraction is another score, such as AM-PAC's T-score.
            is_other = self.preset and self.kind == "mobility_test" and not number.is_integer()
            if self.lowest <= number * factor <= self.highest and not is_other:
                return number * factor
        return None

    def _laboratory_value(self, given: Sequence[str], unit: str, codes: Sequence[str]) -> float | None:
        """A value with no unit is read only if it is possible in just one, or if its code says which."""
        answer = THOUSANDS.sub("", plain(given[0])) if given else ""
        if answer in self.words:
            return self.words[answer]
        if (number := next(numbers_in([answer]), None)) is None:
            return None
        factors = set(self._units.values()) or {1.0}
        if unit and self.units:
            factors &= {self._units.get(_plain_unit(unit), 0.0)}
        factors = {factor for factor in factors if self._possible(number * factor) is not None}
        if len(factors) > 1:
            factors &= {self.units.get(self.code_units.get(code, ""), 0.0) for code in codes}
        if len(factors) != 1:
            return None
        beyond = 0 if "=" in answer else {"<": -JUST, ">": JUST}.get(answer[0], 0)
        return round(number * factors.pop(), 6) * (1 + beyond)

    def words_for(self, value: float) -> str:
        if self.kind == "delirium_screen" and self.highest == 1:
            return f"{self.label} {'positive' if value else 'negative'}"
        if self.answers and self.preset:
            return f"{self.label} {self.level_at(value)}"
        if self.kind == "laboratory":
            return f"{self.label} {round(value, 1):g} {next(iter(self.units), '')}".rstrip()
        return f"{self.label} {value:g}"

    def _possible(self, value: float) -> float | None:
        return value if self.lowest <= value <= self.highest else None


def _plain_unit(unit: str) -> str:
    """Return one spelling for 10*3/uL, x10^3/µL and 10E3/mcL."""
    text = re.sub(r"[\s*^()]|(?<=10)e|^[x\N{MULTIPLICATION SIGN}]", "", unicodedata.normalize("NFKC", unit).casefold())
    return re.sub(r"\N{GREEK SMALL LETTER MU}|mc", "u", text)


def _labelled(name: str, measure: Measure) -> Measure:
    return measure if measure.label else measure.model_copy(update={"label": name.replace("_", " ").capitalize()})


_ROWS = tomllib.loads(files("schemas.codes").joinpath("measures.toml").read_text(encoding="utf-8"))
MEASURES = {name: _labelled(name, Measure(**row)) for name, row in _ROWS.items()}
MORSE_ITEMS = tuple(name for name, measure in MEASURES.items() if measure.kind == "scale_item")
FALL_DETAILS = frozenset(name for name, measure in MEASURES.items() if measure.kind == "fall_detail")
CHECKS = frozenset(name for name, measure in MEASURES.items() if measure.kind == "check")
POST_FALL_MEASURES = frozenset(name for name in CHECKS if name.startswith("post_fall_"))
UNLISTED = Measure(lowest=-1000, highest=1000)
"""A scale or a points total that has no row."""


def measure_table(own: dict[str, Measure], scales: dict[str, Scale], totals: Sequence[str]) -> dict[str, Measure]:
    table = dict(MEASURES)
    for name, measure in own.items():
        given = measure.model_dump(exclude_unset=True)
        is_own = name not in MEASURES or OWN_KEYS.issuperset(given)
        table[name] = Measure(**({"yes": 1} if is_own else _ROWS[name]) | given)
    for name in totals:
        if name in MEASURES and MEASURES[name].preset:
            table[name] = UNLISTED
    for name in (*scales, *totals):
        table.setdefault(name, UNLISTED)
    for name, scale in scales.items():
        row, changes = table[name], scale.model_dump()
        # A hospital with its own cut-offs may use its own version of a preset, with another range.
        if row.preset and name not in own and (row.high, row.moderate) != (scale.high, scale.moderate):
            changes |= {"lowest": UNLISTED.lowest, "highest": UNLISTED.highest}
        table[name] = row.model_copy(update=changes)
    for name, measure in table.items():
        is_scale = measure.high is not None
        if is_scale:
            refuse_screen(name)
        table[name] = _labelled(name, measure.model_copy(update={"kind": "scale"}) if is_scale else measure)
    return table | {name: row for name, row in _levels(table).items() if name not in table}


def refuse_screen(scale: str) -> None:
    """Raise an error if a site has given cut-offs to a delirium screen, as if it were a falls scale."""
    for name, row in MEASURES.items():
        if row.kind == "delirium_screen" and (scale.lower() == name or row.is_called(words_in(scale))):
            raise ValueError(
                f"scales.{scale}: {row.label} screens for delirium and is no falls assessment; remove this table, "
                f'and map its codes to "{name}" in [codes.observations]'
            )


def _levels(table: dict[str, Measure]) -> dict[str, Measure]:
    """Return a row for each tool's result in words, which is kept apart so that no total is made up for it."""
    levels = {}
    for name, row in (MEASURES | table).items():
        shared: dict[str, Any] = {"label": row.label, "preset": True, "level_of": name, "lasts_hours": row.lasts_hours}
        if row.kind == "scale":
            levels[f"{name}_level"] = Measure(**shared, kind="level", answers=RISK_LEVELS)
        elif name in MEASURES and MEASURES[name].kind == "delirium_screen" and MEASURES[name].highest > 1:
            levels[f"{name}_level"] = Measure(**shared, kind="delirium_screen", answers=VERDICTS)
    return levels
