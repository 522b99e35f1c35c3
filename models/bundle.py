"""The models that a site has trained."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from models.patient.inputs import Inputs
from schemas.errors import UserError
from schemas.outputs import BoostedScore, SeverityScore


class BundleError(UserError):
    pass


class Boosted(Protocol):
    def row(self, inputs: Inputs) -> Any: ...
    def score(self, rows: Sequence[Any]) -> list[BoostedScore]: ...


class Severity(Protocol):
    def score(self, inputs: Inputs) -> SeverityScore | None: ...


@dataclass(frozen=True)
class Bundle:
    boosted: Boosted | None = None
    severity: Severity | None = None
    simulated: bool = False


def load_bundle(folder: Path | None) -> Bundle:
    if folder is not None:
        raise BundleError("This release cannot read bundles.")
    return Bundle()
