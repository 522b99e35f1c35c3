"""What the engine stores for a patient, and the entries of the log that it reads. Both are stored formats."""

from datetime import datetime, timedelta
from enum import IntEnum, auto
from functools import cached_property

from msgspec import Struct, field

from models.patient.record import Record, new_record
from models.patient.spells import LatestSpells
from models.patient.stays import Stay
from schemas.records.events import BY_STAFF, END_OF_TIME, UNDATED, AnyFact, Resource
from schemas.records.outputs import Alert, Fall, Risk
from schemas.records.outputs.falls import InDoubt

LATE = timedelta(minutes=15)
NOT_FROM_FEED = frozenset({*BY_STAFF, Resource})

Position = tuple[int, int]
"""An entry's place in its partition: the record's offset, and the entry's index in the record."""


class OpenAlert(Struct, omit_defaults=True):
    raised: Alert
    rests_on: list[str] = []
    calm_since: datetime | None = None


class Published(Struct, omit_defaults=True):
    """What has been published about a patient."""

    stays: dict[str, tuple[str, str]] = {}
    """Each stay has the identifier that its last risk record went under, and a digest of that record's inputs."""
    no_score: list[str] = []
    """The last risk record of each of these stays was in the mode with no score."""
    falls: dict[str, Fall] = {}
    alerts: dict[str, OpenAlert] = {}
    retired_stays: list[tuple[str, str]] = []
    """Each is a patient and a stay whose last record is no longer true, and is to be followed by one that says so."""
    retired_alerts: list[Alert] = []
    """These are to be cleared, since a merge has left another alert of the same name."""
    notified: dict[str, datetime] = {}
    """When someone was last interrupted about each subject."""
    held_back: list[str] = []
    """The subjects whose page waits for the end of the quiet period."""
    away_since: dict[str, datetime] = {}
    """When each subject that has paged stopped holding."""
    cutoff: float = 0.0
    """The risk at which a model made the band high when the patient was last scored. Each bundle has its own."""
    named_in: str = ""
    """The ward board has been told who the patient is since this stay began."""


class Basis(Struct, omit_defaults=True, dict=True):
    """The facts from before a fall, which are kept here because later ones push them out of the chart."""

    earliest: datetime
    latest: datetime
    facts: list[AnyFact]
    lost: tuple[InDoubt, ...] = ()
    """These rest on facts that may have gone before the fall became known."""
    setting: str = ""
    """A digest of the rest of what was used: the person, the stay and the earlier falls."""
    is_outdated: bool = False

    @cached_property
    def by_id(self) -> dict[str, AnyFact]:
        return {fact.id: fact for fact in self.facts}


class Standing(IntEnum):
    """What a tick has to do with a patient, apart from their own due time."""

    CATCHING_UP = auto()
    """Old messages are arriving, so no tick decides their alerts until those stop."""
    CURRENT = auto()
    """They are in a bed, and a tick that finds the feed silent marks their score as stale."""
    STALE = auto()
    """They are in a bed, and a tick that finds the feed alive again removes that mark."""
    AWAY = auto()


class PatientState(Struct, omit_defaults=True, dict=True):
    key: str
    record: Record
    published: Published = field(name="told")
    position: Position = (-1, 0)
    clock: datetime = UNDATED
    heard_at: datetime = UNDATED
    scored_at: datetime = UNDATED
    due: datetime | None = None
    behind: bool = False
    """The last message was old when it arrived, and no tick has followed it."""
    in_bed: bool = False
    stale: bool = False
    stopped: tuple[str, ...] = ()
    """These inputs of the model had stopped arriving when the patient was last scored."""
    awaits_reports_until: datetime | None = None
    """A fall is overdue, and will be called undocumented once the incident export is complete to this time."""
    absorbed: set[str] = set()
    """The other keys whose charts are in this one."""
    home: str = ""
    """Where this key's chart went, if it was absorbed."""
    mapping: str = ""
    """The version of the tables that gave the chart's facts their meaning."""
    asked: dict[str, bool] = {}
    """The shared resources that the chart refers to and lacks, and whether the answer has come that each is absent."""
    askers: list[str] = []
    """These keys are sent each new version of this shared resource."""
    unpublished: set[str] = set()
    """The sections that have changed since the patient was last scored."""
    birth_dates: dict[str, list[str]] = {}
    """The different ones that have come under each identifier, with the latest last."""
    born_by_stay: dict[str, str] = {}
    """The last date of birth that came with each stay. It is kept only once a date has differed or been left out."""
    shared_until: datetime | None = None
    """The record number is plainly several people's, so it has no band at least until then."""
    shared_reported_at: datetime | None = None
    """When a dead letter last said so."""
    link_refused_at: datetime | None = None
    """When a dead letter last said that one of this chart's numbers was not linked with a second person's."""
    waiting: list[AnyFact] = []
    """These facts came under such a number, and are folded at the next tick."""
    unread: tuple[str, ...] = ()
    """The kinds of thing that the last risk record listed as unread."""
    sequence: int = 0
    """The last record that a score worker published from this chart had this number."""
    former_falls: set[str] = set()
    """These falls were published as dismissed."""
    bases: dict[str, Basis] = {}
    """What the records of the latest falls say of the time before them rests on these."""

    @cached_property
    def described(self) -> dict[str, Stay]:
        """The ended stays whose last record is known to be true, which spares working each out again."""
        return {}

    @cached_property
    def latest(self) -> LatestSpells:
        return LatestSpells()

    @property
    def standing(self) -> Standing:
        if self.behind:
            return Standing.CATCHING_UP
        return Standing.AWAY if not self.in_bed else Standing.STALE if self.stale else Standing.CURRENT

    @property
    def rests_until(self) -> datetime | None:
        """No tick concerns this patient before then. None if any tick may."""
        return None if self.standing is not Standing.AWAY or self.awaits_reports_until else self.due or END_OF_TIME


def is_late(entry: "Facts") -> bool:
    first = entry.facts[0]
    return entry.received_at - first.known_at > LATE and type(first) is not Resource


def is_from_feed(entry: "Addressed") -> bool:
    if type(entry) is Facts:
        return type(entry.facts[0]) not in NOT_FROM_FEED
    return not isinstance(entry, Refresh | Ask)


def new_state(key: str) -> PatientState:
    return PatientState(key, new_record(key), Published())


class Facts(Struct, tag=0, array_like=True):
    """What one message says about one patient."""

    key: str
    received_at: datetime
    facts: list[AnyFact]
    mapping: str = ""
    """The version of the tables that the facts were read with."""


class Join(Struct, tag=1, array_like=True):
    """Asks that the chart of `key` and that of `other` become one."""

    key: str
    received_at: datetime
    other: str


class Handover(Struct, tag=2, array_like=True):
    key: str
    received_at: datetime
    state: PatientState


class Refresh(Struct, tag=3, array_like=True):
    """Asks that a patient's current records go out again, because older ones may have been written after them."""

    key: str
    received_at: datetime
    older: list[Risk | Fall | Alert] = []


class Tick(Struct, tag=4, array_like=True):
    """It is now `at`, and everything received before then is in the log ahead of this."""

    at: datetime
    stale: bool = False
    reports_until: datetime | None = None
    catching_up: bool = False
    """Old messages are still arriving, so the patients that they are about must wait."""
    stopped: tuple[str, ...] = ()
    """These inputs of the model that sets the band have stopped arriving for every patient."""


class ReportsUntil(Struct, tag=5, array_like=True):
    """Tells a partition's owner how far the incident export is complete, for its later ticks."""

    until: datetime


class Ask(Struct, tag=6, array_like=True):
    """Asks the key of a shared resource to send it to `asker`, now and whenever it changes."""

    key: str
    received_at: datetime
    asker: str


Addressed = Facts | Join | Handover | Refresh | Ask
Entry = Addressed | Tick
