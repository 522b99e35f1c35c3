"""A stay's care plan, as it is on a risk record and on a fall's."""

from msgspec import Struct

from schemas.records.events import CareState, Time


class Written(Struct, frozen=True, gc=False):
    """Text that a member of staff has typed. `id` is that of its entry."""

    id: str
    text: str
    by: str
    at: Time


class Ticked(Struct, frozen=True, omit_defaults=True, gc=False):
    """Where a nurse has said that an intervention stands. `id` is that of the entry."""

    id: str
    item: str
    state: CareState
    by: str
    at: Time
    reopened_by: tuple[str, ...] = ()
    """These reasons have come since, so the intervention is to do again."""
    differs: tuple["Ticked", ...] = ()
    """These earlier ticks say otherwise, and this one's author had not seen them."""


class Plan(Struct, frozen=True, omit_defaults=True, gc=False):
    """Interventions go by their names in the table, and in its order."""

    reasons: tuple[str, ...] = ()
    """The factors and scored items that call for them. A drug or a fall is given after its factor and a slash."""
    to_do: tuple[str, ...] = ()
    ticks: tuple[Ticked, ...] = ()
    notes: tuple[Written, ...] = ()
    """There is more than one only if their authors had not seen each other's."""

    def with_state(self, state: CareState) -> tuple[str, ...]:
        """Return the interventions in one state. One that has been reopened is only ever to do."""
        if state == "to_do":
            return self.to_do
        return tuple(tick.item for tick in self.ticks if tick.state == state and not tick.reopened_by)
