"""The columns that each of the site file's queries may give. docs/reference/tables.md says what each means."""

from typing import Literal, NamedTuple

from schemas.errors import UserError

Type = Literal["id", "text", "answer", "number", "flag", "time", "date"]
"""An id or a code keeps its leading zeros. An answer is text or a number, and a date is never shifted by a zone."""


class WarehouseError(UserError):
    pass


class Kind(NamedTuple):
    columns: dict[str, Type]
    required: tuple[str, ...]
    """Each is a column that the query must give, or several, joined by " or ", of which it must give one."""
    assumed: str
    """This says when a row with no `known_at` is taken to have become known."""


TYPES: dict[Type, str] = {
    "id": "patient authority facility stay id order_id code",
    "text": "name sex race class ward bed service source event label system value_label unit position frequency route "
    "status note_type text harm on_admission",
    "answer": "value",
    "number": "amount per_day harm_score",
    "flag": "withdrawn as_needed from_home once resolved assisted died",
    "time": "happened_at known_at admitted_at discharged_at discharge_known_at died_at ends_at "
    "stopped_at stop_known_at",
    "date": "birth_date",
}
TYPE_OF = {name: kind for kind, names in TYPES.items() for name in names.split()}
SHARED = "patient authority facility stay id happened_at known_at withdrawn"
WHEN_IT_HAPPENED = "known when they happened, or at the end of the day if they have only a date"
AT_DISCHARGE = "known only once their stay had ended, since they may have been coded afterwards"
CODED = "code or label"


def _kind(names: str, *required: str, assumed: str = WHEN_IT_HAPPENED) -> Kind:
    return Kind({name: TYPE_OF[name] for name in names.split()}, ("patient", *required), assumed)


KINDS = {
    "stays": _kind(
        "patient authority facility stay admitted_at discharged_at known_at discharge_known_at withdrawn "
        "class ward bed service source died",
        "stay",
        "admitted_at",
    ),
    "patients": _kind("patient authority name birth_date sex race died_at"),
    "moves": _kind(f"{SHARED} event class ward bed service", "stay", "happened_at"),
    "observations": _kind(f"{SHARED} code label system value value_label unit position", "happened_at", CODED, "value"),
    "orders": _kind(
        f"{SHARED} code label system amount unit route frequency per_day as_needed from_home once "
        "ends_at stopped_at stop_known_at",
        "happened_at",
        CODED,
    ),
    "doses": _kind(
        f"{SHARED} code label system amount unit route order_id status", "happened_at", f"{CODED} or order_id"
    ),
    "diagnoses": _kind(f"{SHARED} code label system resolved on_admission", CODED, assumed=AT_DISCHARGE),
    "procedures": _kind(f"{SHARED} code system", "code", assumed=AT_DISCHARGE),
    "notes": _kind(f"{SHARED} note_type text class ward", "happened_at", "text"),
    "falls": _kind(f"{SHARED} harm harm_score assisted ward", "happened_at"),
}
"""Stays come first, because other kinds are dated by them."""
ENTERED_LATER = ("observations", "doses", "falls")
"""A result comes after its sample, and the rest may be charted after a fall with an earlier time."""
