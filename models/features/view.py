"""One patient's inputs, factors and features, kept so that only the parts that have changed are worked out again."""

from datetime import datetime, time, timedelta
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
    until: datetime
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
        for name, part in PARTS.items():
            held = self._held.get(name)
            if is_new_scope or not held or now >= held.until or not part.sections.isdisjoint(sections):
                fields, until = part.read(record, stay, self._scope, now, self.site)
                different = _different(fields, held.fields) if held else fields
                differing |= different
                if held and TIMERS.issuperset(different):
                    held.fields, held.until = fields, until
                else:
                    changed[name] = self._held[name] = _Held(fields, until)
        self._until = min([self._birthday_check, *[held.until for held in self._held.values()]])
        self.inputs = replace(self.inputs, now=now, **differing)
        if changed:
            self._conclude(changed)
        return bool(changed)

    def _rescope(self, record: Record, stay: Stay, now: datetime, sections: set[str]) -> bool:
        if self._scope and now < self._birthday_check and sections.isdisjoint(OF_STAYS):
            return False
        if (site := self._whole_site.at(stay.facility)) is not self.site:
            self.site, self._held = site, {}
        today = now.astimezone(self.site.zone).date()
        self._birthday_check = datetime.combine(today + timedelta(days=1), time(), self.site.zone)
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
        self.factors = {}
        features: Features = {}
        for held in self._held.values():
            self.factors |= held.factors
            features |= held.features
        self.inputs.features = features


def _different(fields: dict[str, Any], held: dict[str, Any]) -> dict[str, Any]:
    """The order of a dict's keys counts too, since a record lists things in that order."""
    return {
        name: new
        for name, new in fields.items()
        if new != held[name] or (type(new) is dict and [*new] != [*held[name]])
    }


def view_at(record: Record, stay: Stay, now: datetime, site: Site) -> View:
    view = View(site)
    view.update(record, stay, now, set())
    return view
