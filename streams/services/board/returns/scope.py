"""Which wards and months a return covers, and the type of each ward."""

from typing import NamedTuple

from schemas.errors import UserError
from schemas.settings.site import Site
from streams.services.board.bed_days import MONTH
from streams.services.board.database import NO_WARD
from streams.services.board.history import History
from streams.services.board.rights import ALL_WARDS, Wards

NO_TYPE = "no type set"
UNKNOWN = "unknown"


class Scope(NamedTuple):
    wards: Wards = ALL_WARDS
    first: str = ""
    """This is the first month, like 2026-03, or "" for all that are held."""
    last: str = ""

    def has(self, ward: str, month: str) -> bool:
        return ward in self.wards and self.first <= month <= (self.last or month)


def scope_of(wards: Wards, first: str, last: str) -> Scope:
    if not all(MONTH.fullmatch(month) for month in (first, last) if month):
        raise UserError("Write each month like 2026-03.")
    if last and last < first:
        raise UserError("The last month is before the first.")
    return Scope(wards, first, last)


class UnitTypes:
    """The site file's `[unit_types]`, by the names that the board shows. A facility's own table comes first."""

    def __init__(self, site: Site, history: History) -> None:
        self._types = {ward.lower(): kind for ward, kind in site.unit_types.items()}
        for name, facility in site.facilities.items():
            own = {ward.lower(): kind for ward, kind in facility.unit_types.items()}
            for ward, shown in history.wards_at(name).items():
                if ward.lower() in own:
                    self._types[shown.lower()] = own[ward.lower()]

    def of(self, ward: str) -> str:
        return UNKNOWN if ward == NO_WARD else self._types.get(ward.lower(), NO_TYPE)
