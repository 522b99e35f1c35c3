"""What a user may do, and on which wards."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from schemas.settings.board import EVERY_WARD, RIGHTS, Right, Role
from streams.services.board.database import NO_WARD

IMPLIED: dict[Right, tuple[Right, ...]] = {"see": ("wall",), "plan": ("see", "wall"), "review": ("see", "wall")}


@dataclass(frozen=True)
class Wards:
    """Test a record with `record.ward in wards`. No ward at all goes by the name "(no ward)"."""

    names: frozenset[str] = frozenset()
    is_all: bool = False

    def __contains__(self, ward: str | None) -> bool:
        return self.is_all or (ward or NO_WARD) in self.names

    def __bool__(self) -> bool:
        return self.is_all or bool(self.names)

    def has_any(self, wards: Iterable[str | None]) -> bool:
        return any(ward in self for ward in wards)

    def only(self, ward: str | None) -> "Wards":
        """Narrow these to the ward that a user chose, if they chose one."""
        return Wards(frozenset({ward} if ward in self else ())) if ward else self


ALL_WARDS = Wards(is_all=True)


@dataclass(frozen=True)
class Rights:
    """Each right has its own wards, so reviewing on one ward and nursing on another do not add up to more."""

    held: tuple[tuple[Right, Wards], ...]

    def wards(self, right: Right) -> Wards:
        return dict(self.held)[right]

    def may(self, right: Right, ward: str | None) -> bool:
        return ward in self.wards(right)


ALL_RIGHTS = Rights(tuple((right, ALL_WARDS) for right in RIGHTS))


def rights_of(groups: Collection[str], roles: list[Role], wards_at: Callable[[str], dict[str, str]]) -> Rights:
    """`wards_at` gives a facility's wards, each with the name that the board shows it by."""
    names: dict[Right, set[str]] = {right: set() for right in RIGHTS}
    everywhere: set[Right] = set()
    for role in (role for role in roles if any(group in groups for group in role.groups)):
        rights = {*role.may, *(implied for right in role.may for implied in IMPLIED.get(right, ()))}
        wards = set(role.wards)
        if role.facility:
            wards = {shown for own, shown in wards_at(role.facility).items() if wards & {own, EVERY_WARD}}
        elif EVERY_WARD in wards:
            everywhere |= rights
        for right in rights:
            names[right] |= wards
    return Rights(
        tuple((right, ALL_WARDS if right in everywhere else Wards(frozenset(names[right]))) for right in RIGHTS)
    )
