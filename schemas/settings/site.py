"""The site file: one TOML file, with FALLWATCH_ variables over it. docs/reference/site-file.md describes each key."""

import codecs
import difflib
import tomllib
from collections.abc import Iterable
from datetime import timedelta
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from schemas.codes import TABLES_EDITION
from schemas.errors import UserError
from schemas.records.outputs import digest
from schemas.records.signals import Signal
from schemas.settings.board import Board
from schemas.settings.cds import Cds
from schemas.settings.deliver import Deliver
from schemas.settings.factors import BandRules, FactorRow, factor_table
from schemas.settings.gateway import Gateway
from schemas.settings.hospitals import Codes, Facility, Identity, Mode, UnitTypes, ZoneName
from schemas.settings.incidents import Incidents
from schemas.settings.interventions import InterventionRow, intervention_table
from schemas.settings.kafka import Kafka, Monitoring
from schemas.settings.measure_kinds import MeasureKinds, kinds_of
from schemas.settings.measures import MEASURES, OWN_KEYS, Measure, Scale, measure_table, refuse_screen
from schemas.settings.points import BUILT_IN, PointsTable, Steps, check_tables
from schemas.settings.scoring import AlertRules, Models, Notes
from schemas.settings.section import Hours, Section
from schemas.settings.tables import Tables
from schemas.settings.triggers import Triggers, triggers_of


@cache
def hours(setting: float) -> timedelta:
    """Building a timedelta is slower than finding it here, and scoring needs several for each message."""
    return timedelta(hours=setting)


class SiteError(UserError):
    pass


class Site(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FALLWATCH_", env_nested_delimiter="__", extra="forbid")

    mode: Mode = "score"
    timezone: ZoneName = "UTC"
    encoding: str = "utf-8"
    processing_ids: list[str] = []
    diagnosis_lists: Literal["add", "replace"] = "add"
    rescore_hours: Hours = 12
    stale_hours: Hours = 2
    keep_days: Annotated[float, Field(ge=1, le=3660)] = 30
    forget_days: Annotated[float, Field(ge=1)] | None = None
    identity: Identity = Identity()
    codes: Codes = Codes()
    facilities: dict[str, Facility] = {}
    unit_types: UnitTypes = {}
    scales: dict[str, Scale] = {}
    measures: dict[str, Measure] = {}
    factors: dict[str, FactorRow] = {}
    interventions: dict[str, InterventionRow] = {}
    points: dict[str, PointsTable] = {}
    band: BandRules = BandRules()
    actions: dict[str, str] = {}
    alerts: AlertRules = AlertRules()
    models: Models = Models()
    notes: Notes = Notes()
    kafka: Kafka = Kafka()
    monitoring: Monitoring = Monitoring()
    gateway: Gateway = Gateway()
    board: Board = Board()
    deliver: Deliver = Deliver()
    cds: Cds | None = None
    incidents: Incidents | None = None
    tables: Tables | None = None
    _declared: set[str] = set()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            fits = codecs.decode(b"MSH|", name) == "MSH|"
        except (LookupError, ValueError):
            fits = False
        if not fits:
            raise ValueError("not an encoding that HL7 can be read in: use a name such as utf-8, cp1252 or latin-1")
        return name

    @model_validator(mode="after")
    def _known_names(self) -> Self:
        check_tables(self.points, self.measures, list(self.scales))
        elsewhere = [name for facility in self.facilities.values() for name in facility.scales]
        for name in elsewhere:
            refuse_screen(name)
        self._declared = {*self.scales, *self.measures, *elsewhere}
        scales = {name: row for name, row in self.measure_table.items() if row.high is not None}
        self.scales = {name: Scale(high=row.high or 0, moderate=row.moderate) for name, row in scales.items()}
        tables = {"codes": self.codes} | {f"facilities.{name}": codes for name, codes in self.facilities.items()}
        for table, codes in tables.items():
            for code, measure in codes.observations.items():
                if code.lower() in self.deliver.codes.own and measure != "ignore":
                    raise ValueError(f"{table}.observations.{code}: deliver.codes writes Fallwatch's own result there")
                _check(f"{table}.observations.{code}", measure, [*self.measure_table, "ignore"], "scales", "measures")
            for code, groups in codes.diagnoses.items():
                for group in groups:
                    _check(f"{table}.diagnoses.{code}", group, list(self.triggers.by_group), "factors")
        for name, row in self.factors.items():
            for measure in row.results:
                _check(f"factors.{name}.results", measure, list(self.measure_table), "measures")
        for band, rules in (("high", self.band.high), ("moderate", self.band.moderate)):
            for factor in (factor for rule in rules for factor in rule):
                _check(f"band.{band}", factor, list(self.factor_table), "factors")
        _ = self.intervention_table  # its mistakes are found as it is built
        return self

    @cached_property
    def measure_table(self) -> dict[str, Measure]:
        elsewhere = [name for facility in self.facilities.values() for name in facility.scales if name not in MEASURES]
        return measure_table(self.measures, self.scales, [*self.points, *elsewhere])

    @cached_property
    def measure_kinds(self) -> MeasureKinds:
        return kinds_of(self.measure_table, list(self.scales))

    def at(self, facility: str | None) -> "Site":
        """The settings as they apply at one facility, with its own mode, time zone and scales. Ask the whole site."""
        return self._by_facility.get(facility or "", self)

    def with_signals(self, signals: Iterable[Signal] = (), *, every: bool = False) -> "Site":
        """Return these settings for readers that are to keep some signals, or every one."""
        copy = self.model_copy(update={"models": self.models.with_signals(signals, every)})
        vars(copy).pop("_by_facility", None)
        return copy

    @cached_property
    def _by_facility(self) -> dict[str, "Site"]:
        shared, found = {key: getattr(self, key) for key in Site.model_fields}, {}
        for name, own in self.facilities.items():
            if own.mode or own.timezone or own.scales:
                changed = {"mode": own.mode or self.mode, "timezone": own.timezone or self.timezone}
                found[name] = Site.model_construct(None, **shared | changed | {"scales": self.scales | own.scales})
                vars(found[name])["mapping_version"] = self.mapping_version
        return found

    @cached_property
    def unused_presets(self) -> frozenset[str]:
        """The presets that the site file does not name. They are read, and forms and reports leave them out."""
        mapped = {name for codes in (self.codes, *self.facilities.values()) for name in codes.observations.values()}
        named = self._declared | mapped | {name for row in self.factors.values() for name in row.results}
        return frozenset(name for name, row in self.measure_table.items() if row.preset and name not in named)

    @cached_property
    def lasting_measures(self) -> frozenset[str]:
        """The measures that may still count once a chart has shrunk."""
        return frozenset(
            name for name, row in self.measure_table.items() if (row.lasts_hours or 0) > 24 * self.keep_days
        )

    @cached_property
    def factor_table(self) -> dict[str, FactorRow]:
        return factor_table(self.factors, self.actions)

    @cached_property
    def factor_places(self) -> dict[str, int]:
        return {name: n for n, name in enumerate(self.factor_table)}

    def factor_label(self, name: str) -> str:
        """A stored record may name a factor that the site file no longer has."""
        return row.label if (row := self.factor_table.get(name)) else name.replace("_", " ")

    @cached_property
    def intervention_table(self) -> dict[str, InterventionRow]:
        return intervention_table(self.interventions, self.factor_table, self.measure_table)

    @cached_property
    def intervention_places(self) -> dict[str, int]:
        return {name: n for n, name in enumerate(self.intervention_table)}

    @cached_property
    def interventions_by_reason(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name, row in self.intervention_table.items():
            for reason in (*row.factors, *row.items):
                found.setdefault(reason, []).append(name)
        return found

    @cached_property
    def scored_items(self) -> frozenset[str]:
        return frozenset(item for row in self.intervention_table.values() for item in row.items)

    def intervention(self, name: str) -> InterventionRow:
        """A stored record may name an intervention that the site file no longer has."""
        label = name.replace("_", " ").capitalize()
        return self.intervention_table.get(name) or InterventionRow(label=label, action=f"{label}.")

    @cached_property
    def triggers(self) -> Triggers:
        replaced = {name for name, row in self.measures.items() if OWN_KEYS.issuperset(row.model_fields_set)}
        return triggers_of(self.factor_table, self.band, replaced, self.factors)

    @cached_property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @cached_property
    def points_tables(self) -> dict[str, Steps]:
        return {name: table.steps() for name, table in (BUILT_IN | self.points).items()}

    @cached_property
    def mapping_version(self) -> str:
        """Changes with any setting that decides what a message means or which band a patient gets."""
        keys = {"mode", "timezone", "diagnosis_lists", "identity", "codes", "facilities", "scales", "band"}
        keys |= {"measures", "factors", "points"}
        return digest([TABLES_EDITION, self.model_dump(mode="json", include=keys)])[:8]


def _check(place: str, name: str, known: list[str], *tables: str) -> None:
    if name not in known:
        declare = " or ".join(f"[{table}.{name}]" for table in tables)
        raise ValueError(f"{place}: use one of {', '.join(known)}, or declare {declare}")


def load_site(path: Path | None = None) -> Site:
    try:
        return Site(**(tomllib.loads(path.read_text(encoding="utf-8-sig")) if path else {}))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise SiteError(f"The site file {path} cannot be read as TOML in UTF-8: {error}") from None
    except SettingsError as error:
        raise SiteError(
            f'A FALLWATCH_ variable cannot be read: {error}. Write a list or a table as JSON, such as ["P"].'
        ) from None
    except ValidationError as error:
        mistakes = "".join(f"\n  {_explain(dict(mistake))}" for mistake in error.errors())
        raise SiteError(f"Mistakes in {path or 'the FALLWATCH_ variables'}:{mistakes}") from None


def _keys_under(section: type[Section]) -> list[str]:
    return [*section.model_fields, *(key for kind in section.__subclasses__() for key in _keys_under(kind))]


def _explain(mistake: dict[str, Any]) -> str:
    key = ".".join(str(part) for part in mistake["loc"] if part != "[key]")
    if mistake["type"] != "extra_forbidden":
        return f"{key}: {mistake['msg'].removeprefix('Value error, ')}".removeprefix(": ")
    known = [*Site.model_fields, *_keys_under(Section)]
    name = str(mistake["loc"][-1])
    if name in known:
        return f"{key}: this key belongs in another table; see docs/reference/site-file.md"
    close = difflib.get_close_matches(name, known, n=1)
    return f"{key}: no such key; " + (f"did you mean {close[0]}?" if close else "see docs/reference/site-file.md")
