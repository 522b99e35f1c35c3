"""Who a patient is, for the ward board. It has a topic of its own, so that no other record holds a name."""

from msgspec import Struct


class Names(Struct, frozen=True, omit_defaults=True, gc=False):
    patient: str
    name: str = ""
    """The family name, a comma and the given names, or else the name as it was sent."""
    birth_date: str = ""
    other_numbers: tuple[str, ...] = ()
    """The identifiers that were merged into `patient`, or are linked to it."""
