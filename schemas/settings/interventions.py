"""The table of interventions: those in schemas/codes/interventions.toml, and the site file's `[interventions]`."""

import tomllib
from collections.abc import Container
from importlib.resources import files
from typing import Annotated, Literal

from pydantic import Field

from schemas.settings.factors import FACTORS, FactorRow
from schemas.settings.section import Section

Picture = Literal[
    "bell", "helper", "frame", "transfer", "toilet", "bed", "sit", "shoe", "glasses", "lamp", "drip", "pills", "clock",
    "eye", "family", "wheelchair", "drink", "plaster", "shower", "talk",
]  # fmt: skip
POSTER_CHARACTERS = 70
"""The poster has room for this much beside each picture, however many pictures it has."""


class InterventionRow(Section):
    """It is in a patient's plan when any of its factors applies, or any of its items has scored above zero."""

    label: str = ""
    action: str = ""
    factors: list[str] = []
    items: list[str] = []
    poster: Annotated[str, Field(max_length=POSTER_CHARACTERS)] = ""
    """These are the words for the patient. With none, it is not on the poster."""
    picture: Picture = "talk"


_ROWS = tomllib.loads(files("schemas.codes").joinpath("interventions.toml").read_text(encoding="utf-8"))
INTERVENTIONS = {name: InterventionRow(**row) for name, row in _ROWS.items()}


def intervention_table(
    own: dict[str, InterventionRow], factors: dict[str, FactorRow], measures: Container[str]
) -> dict[str, InterventionRow]:
    """A site's table for a built-in row changes only the keys that it gives.

    An action that the site has written for a factor becomes a row too, unless one of its own rows names that factor.
    """
    table = dict(INTERVENTIONS)
    for name, row in own.items():
        base = _ROWS.get(name, {"label": name.replace("_", " ").capitalize()})
        table[name] = row = InterventionRow(**base | row.model_dump(exclude_unset=True))
        if not row.action:
            raise ValueError(f"interventions.{name}: give the action that staff should take")
        if unknown := [factor for factor in row.factors if factor not in factors]:
            raise ValueError(
                f"interventions.{name}.factors: use one of {', '.join(factors)}, or declare [factors.{unknown[0]}]"
            )
        if unknown := [item for item in row.items if item not in measures]:
            raise ValueError(f"interventions.{name}.items: use a measure's name, or declare [measures.{unknown[0]}]")
    named = {factor for row in own.values() for factor in row.factors}
    for name, factor in factors.items():
        if name not in named and (name not in FACTORS or factor.action != FACTORS[name].action):
            label = factor.label[:1].upper() + factor.label[1:]
            table.setdefault(f"for_{name}", InterventionRow(label=label, action=factor.action, factors=[name]))
    return table
