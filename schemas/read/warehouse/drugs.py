"""A row of `orders` or `doses` in, its fact out."""

from functools import lru_cache
from typing import Any

from schemas.codes import dosing
from schemas.meaning.codebook import Codebook
from schemas.read.parsed import Parsed, changed
from schemas.read.warehouse.results import Shared, id_of
from schemas.read.warehouse.row import Row
from schemas.records.events import Medication
from schemas.records.sent import Coding, Sent


def sent_of(row: Row) -> Sent:
    return Sent((Coding(row.code, row.label, row.system),) if row.code or row.label else (), sender=row.facility)


@lru_cache(4096)
def _dosing(amount: float | None, unit: str, label: str, route: str) -> dict[str, Any]:
    each, measured_in = dosing.amount_of(str(amount), unit, label)
    return {"amount": each, "unit": measured_in, "route": dosing.route_of(route)}


def read_order(row: Row, shared: Shared, codes: Codebook, parsed: Parsed) -> None:
    name, words = id_of(row, f"{row.stay}/{row.code or row.label}", shared), f"{row.frequency} | {row.label}"
    as_needed = dosing.is_as_needed(words) if row.as_needed is None else row.as_needed
    once = row.ends_at == row.happened_at if row.ends_at else not as_needed and dosing.is_once([row.frequency], words)
    parsed.facts.append(
        Medication(
            **shared,
            **_dosing(row.amount, row.unit, row.label, row.route),
            id=name,
            order=name,
            ends_at=row.ends_at,
            once=once if row.once is None else row.once,
            as_needed=as_needed,
            from_home=dosing.is_from_home(words) if row.from_home is None else row.from_home,
            per_day=dosing.number(row.per_day) or dosing.times_a_day(row.frequency),
            sent=sent_of(row),
        )
    )


def read_stop(row: Row, shared: Shared, codes: Codebook, parsed: Parsed) -> None:
    """Its `day` is the start of its order, which names an order that has no id."""
    order = id_of(row, f"{row.stay}/{row.code or row.label}", shared)
    parsed.facts.append(Medication(**shared, id=f"{order}/stop", status="stopped", order=order))


def read_dose(row: Row, shared: Shared, codes: Codebook, parsed: Parsed) -> None:
    not_given = row.amount == 0 or row.status.upper() in ("RE", "NA") or bool(dosing.NOT_GIVEN.match(row.status))
    if row.status.isdecimal():
        parsed.warnings.append("a dose's `status` is a number, so it counts as given: give the status by its name")
    parsed.facts.append(
        Medication(
            **changed(shared, withdrawn=row.withdrawn or not_given),
            **_dosing(row.amount, row.unit, row.label, row.route),
            id=f"dose/{id_of(row, row.code or row.label or row.order_id, shared)}",
            status="given",
            order=row.order_id,
            sent=sent_of(row),
        )
    )
