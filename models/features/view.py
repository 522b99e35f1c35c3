"""One patient's inputs, factors and features, kept so that only the parts that have changed are worked out again."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from models.band.factors import FACTORS_OF, Factors
from models.features.schema import FEATURES_OF, Features
from models.patient.inputs import Inputs, Scope, scope_of
from models.patient.parts import PARTS, TIMERS
from models.patient.record import OF_STAYS, Record
from models.patient.stays import Stay
from schemas.records.events import UNDATED
from schemas.settings.site import Site


class _Held(Struct, gc=False):
    fields: dict[str, Any]
    factors: Factors = {}
    features: Features = {}


class View:
    """A new view works out everything, so there is one way to a patient's inputs however they are reached."""

    def __init__(self, site: Site) -> None:
        self._whole_site = self.site = site
        """The settings are those of the facility that the patient is in."""
        self.inputs = Inputs(UNDATED, Stay("", UNDATED))
        self.factors: Factors = {}
        self._held: dict[str, _Held] = {}
        self._expiries: dict[str, datetime] = {}
        self._scope: Scope | None = None
        self._birthday_check = self._until = UNDATED

    def update(self, record: Record, stay: Stay, now: datetime, sections: set[str]) -> bool:
        """Bring it up to a time no earlier than the last, after those sections changed. Return whether it differs."""
        if not sections and now < self._until:
            self.inputs = replace(self.inputs, now=now)
            return False
        is_new_scope = self._rescope(record, stay, now, sections)
        assert self._scope
        changed, differing = {}, dict[str, Any]()
        for name in PARTS if is_new_scope else self._dirty(sections, now):
            fields, self._expiries[name] = PARTS[name].read(record, stay, self._scope, now, self.site)
            held = self._held.get(name)
            different = _different(fields, held.fields) if held else fields
            differing |= different
            if held and TIMERS.issuperset(different):
                held.fields = fields
            else:
                changed[name] = self._held[name] = _Held(fields)
        self._until = min(self._birthday_check, *self._expiries.values())
        self.inputs = replace(self.inputs, now=now, **differing)
        if changed:
            self._conclude(changed)
        return bool(changed)

    def _dirty(self, sections: set[str], now: datetime) -> Sequence[str]:
        reading = _parts_reading(frozenset(sections))
        if now < self._until:
            return reading
        return [name for name, until in self._expiries.items() if now >= until or name in reading]

    def _rescope(self, record: Record, stay: Stay, now: datetime, sections: set[str]) -> bool:
        if self._scope and now < self._birthday_check and sections.isdisjoint(OF_STAYS):
            return False
        if (site := self._whole_site.at(stay.facility)) is not self.site:
            self.site, self._held, self._scope = site, {}, None
        today = now.astimezone(self.site.zone).date()
        self._birthday_check = _end_of(today, self.site.zone)
        before, self._scope = self._scope, scope_of(record, stay, record.person.age(today))
        return before != self._scope

    def _conclude(self, changed: dict[str, _Held]) -> None:
        table = self.site.factor_table
        for name, held in changed.items():
            held.factors = FACTORS_OF[name](self.inputs, self.site) if name in FACTORS_OF else {}
            held.features = FEATURES_OF[name](self.inputs) if name in FEATURES_OF else {}
            for factor in held.factors:
                if table[factor].feature:
                    held.features[f"has:{factor}"] = 1
        factors: Factors = {}
        features: Features = {}
        for held in self._held.values():
            factors |= held.factors
            features |= held.features
        self.factors, self.inputs.features = factors, features


@lru_cache(1024)
def _parts_reading(sections: frozenset[str]) -> tuple[str, ...]:
    return tuple(name for name, part in PARTS.items() if not part.sections.isdisjoint(sections))


@lru_cache(64)
def _end_of(day: date, zone: tzinfo) -> datetime:
    """It is given in UTC, since times in different zones are slow to compare."""
    return datetime.combine(day + timedelta(days=1), time(), zone).astimezone(UTC)


def _different(fields: dict[str, Any], held: dict[str, Any]) -> dict[str, Any]:
    """The order of a dict's keys counts too, since a record lists things in that order."""
    different = {}
    for name, new in fields.items():
        old = held[name]
        if new != old or (type(new) is dict and len(new) > 1 and [*new] != [*old]):
            different[name] = new
    return different


def view_at(record: Record, stay: Stay, now: datetime, site: Site) -> View:
    view = View(site)
    view.update(record, stay, now, set())
    return view
