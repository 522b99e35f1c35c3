"""All that training takes from a history."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from models.dataset.rows import Rows
from models.patient.inputs import Inputs
from schemas.records.events import Harm
from schemas.records.signals import Signal

HARMFUL_LEVELS = ("moderate", "major", "death")
HARMFUL_SCORE = 6


class FallExample(NamedTuple):
    """One reported fall, with what was known just before it."""

    inputs: Inputs
    harm: Harm | None
    harm_score: int | None
    patient: int
    """This is the same hash as in the column `patient` of `Rows`."""
    hospital: str
    true_probability: float | None = None
    """This is the true chance of harm, where the history is simulated and its truth file was read."""

    @property
    def harmful(self) -> bool | None:
        """Harm is an AHRQ score of 6 or more, or failing that an NDNQI level of moderate or worse. None is unknown."""
        if self.harm_score is not None:
            return self.harm_score >= HARMFUL_SCORE
        return None if self.harm is None else self.harm in HARMFUL_LEVELS


class Suspect(NamedTuple):
    """A feature or a signal that was left out of every model, or that was kept and looks too good."""

    feature: str
    title: str
    why: str
    left_out: bool
    by_name: bool = False
    """Its name ruled it out, before any fall was looked at."""


@dataclass
class Examples:
    rows: Rows
    falls: list[FallExample]
    counts: Counter[str]
    """These are the counts of messages, stays and falls, used and not, for the report on data quality."""
    simulated: bool
    ends_at: datetime
    notes: list[dict[str, Any]] = field(default_factory=list)
    """Notes are kept only where the note model is to be trained."""
    sample: dict[int, bytes] = field(default_factory=dict)
    """These are some patients' packed facts, by their hash in `Rows`, to be replayed through the alert rules."""
    signals: tuple[Signal, ...] = ()
    """The rows have features of these."""
    suspects: list[Suspect] = field(default_factory=list)
    unchosen: list[frozenset[str]] = field(default_factory=list)
    """For each fold, and last for the whole history, these features of signals were not chosen without it."""

    @property
    def leaks(self) -> frozenset[str]:
        """No model may use these features, since they record the fall or follow it."""
        return frozenset(suspect.feature for suspect in self.suspects if suspect.left_out)

    def barred(self, fold: int = -1) -> tuple[str, ...]:
        """Return the features that trees may not use if they are to be judged on a fold, or by default on none."""
        return (*self.leaks, *(self.unchosen[fold] if self.unchosen else ()))
