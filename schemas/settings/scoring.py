"""The settings of the alerts and the models."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field

from schemas.records.signals import Signal
from schemas.settings.section import Hours, Section


class AlertRules(Section):
    grace_hours: Hours = 12
    clear_after_hours: Hours = 24
    quiet_hours: Hours = 12
    recent_hours: Hours = 12


class Models(Section):
    bundle: Path | None = None
    allow_simulated: bool = False
    sets_band: bool = False
    severity_uses_race: bool = False
    alerts_per_100_beds: Annotated[float, Field(gt=0, le=100)] = 4
    falls_per_1000_days: Annotated[float, Field(gt=0, lt=1000)] = 3.56
    _signals: dict[str, Signal] = {}
    _reads_every_signal: bool = False

    @property
    def signals(self) -> dict[str, Signal]:
        """Return the signals that the readers keep, by name. They come from a bundle, and not from the site file."""
        return self._signals

    @property
    def reads_every_signal(self) -> bool:
        return self._reads_every_signal

    def with_signals(self, signals: Iterable[Signal], every: bool) -> Self:
        copy = self.model_copy()
        copy._signals, copy._reads_every_signal = {signal.name: signal for signal in signals}, every
        return copy


class Notes(Section):
    encoder: str | None = None
    operating_point: Literal["best_f1", "high_ppv", "high_sensitivity"] = "best_f1"
    device: str | None = None
    threads: Annotated[int, Field(ge=1)] | None = None
