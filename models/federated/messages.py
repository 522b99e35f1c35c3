"""All that passes between a hospital and the coordinator. No message has room for a patient's row."""

from typing import Annotated

from msgspec import Meta, Struct

from schemas.errors import UserError

FOLDS = 5
"""Each fold is a federation of its own, without that fold's patients. One more, the last, has everyone."""
NAME = r"^[A-Za-z0-9][\w .-]{0,39}\Z"


class FederationError(UserError):
    pass


class Trees(Struct, frozen=True):
    features: tuple[str, ...]
    """The columns, in order. At a hospital that lacks one, it is missing for everyone."""
    model: bytes = b""
    """XGBoost's UBJSON, or nothing before the first tree."""
    simulated: bool = False
    learnt_from: frozenset[str] = frozenset()
    """The marks of the histories that they were grown on."""


class Hello(Struct, frozen=True):
    name: Annotated[str, Meta(pattern=NAME)]
    token: str
    features_version: int
    falls: Annotated[int, Meta(gt=0)]
    separate: Trees
    """Its own model, whose features are its part of the schema, for another hospital to retrain."""


class Introduce(Struct, frozen=True, tag=True):
    """Answered with `Hello`."""


class Grow(Struct, frozen=True, tag=True):
    """Answered with the same `Trees`, and a few more."""

    fold: Annotated[int, Meta(ge=0, le=FOLDS)]
    trees: Trees
    share: Annotated[float, Meta(ge=0, le=1)]
    """The hospital's falls, over those of the hospital with the most."""


class Finish(Struct, frozen=True, tag=True):
    federated: Annotated[list[Trees], Meta(min_length=FOLDS + 1, max_length=FOLDS + 1)]
    neighbours: Trees
    """Another hospital's separate model."""


class Stop(Struct, frozen=True, tag=True):
    reason: str


Request = Introduce | Grow | Finish | Stop
