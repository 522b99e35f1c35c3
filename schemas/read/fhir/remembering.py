"""Remembers what was read from a part of a resource, since a feed repeats its codes and dosages without end."""

from functools import wraps
from typing import Any, cast

from msgspec import msgpack

from schemas.codes.remembering import F, remembered

_pack = msgpack.Encoder().encode


def remembered_by_json(read: F) -> F:
    """Keep the results of a pure function whose first argument is JSON, as `remembered` does for other arguments."""

    @remembered
    def recall(packed: bytes, *others: object) -> Any:
        return read(msgpack.decode(packed), *others)

    @wraps(read)
    def recall_by_json(element: object, *others: object) -> Any:
        return recall(_pack(element), *others)

    return cast(F, recall_by_json)
