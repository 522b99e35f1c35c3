"""Which versions of an order to keep, where it is updated in place for any reason, as a MedicationRequest is."""

from itertools import groupby

from schemas.records.events import AnyFact, Medication


def dosage_of(order: Medication) -> tuple[object, ...]:
    return order.amount, order.unit, order.per_day, order.as_needed


def earlier_dosages(versions: list[AnyFact]) -> list[AnyFact]:
    """Return the version that began each dosage, but for the newest version. An order that never changed has none."""
    orders = [one for one in versions if type(one) is Medication and not one.withdrawn]
    firsts = [next(run) for _, run in groupby(orders, dosage_of)]
    if len(firsts) < 2:
        return []
    return [*firsts[:-1]] if firsts[-1].known_at >= versions[-1].known_at else [*firsts]
