"""Decides which risk records a chart is sent: each change of band, and of a back-fill only where it ends."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from schemas.records.events import UNDATED
from schemas.records.outputs import OPEN, Band, Risk, digest
from schemas.settings.site import Site
from schemas.write.charted import Charted, charted
from streams.engine.state import LATE
from streams.services.deliver.ledger import REMEMBER, Ledger, is_asked_for

OFFER_AGAIN = timedelta(hours=1)


class Change(NamedTuple):
    result: Charted
    high_since: datetime | None
    """This is set if the band is high, or was until this change."""
    ended: datetime | None = None

    @property
    def id(self) -> str:
        return self.result.id


class SentBand(Struct, frozen=True, omit_defaults=True):
    """This records what a receiver has been sent about one patient, who is scored in one stay at a time."""

    stay: str = ""
    band: Band | None = None
    """The band is None once the stay has ended."""
    as_of: datetime = UNDATED
    id: str = ""
    sequence: int = 0
    """This is the number of the last record that changed this entry."""
    simulated: bool = False
    high_since: datetime | None = None
    refused: Band | None = None
    set_aside: Risk | None = None
    """This is the record whose band the receiver did not take, for as long as that is the patient's band."""
    set_aside_at: datetime | None = None
    held: Risk | None = None
    """This is a late record. It is sent at `release_at` if none has followed it."""
    release_at: datetime | None = None


class Bands:
    def __init__(self, site: Site, ledger: Ledger[SentBand], deliver: Callable[[Change], bool]) -> None:
        """`deliver` returns False if the change is set aside. If it raises, the same call may be made again."""
        self._site = site
        self._ledger = ledger
        self._deliver = deliver
        self._rescore_after = timedelta(hours=site.rescore_hours)
        self._settle = timedelta(seconds=site.deliver.settle_seconds)

    def take(self, risk: Risk, written: datetime, now: datetime) -> None:
        sent = before = self._ledger.entries.get(risk.patient, SentBand())
        if risk.order < sent.sequence if sent.sequence else risk.as_of < sent.as_of:
            return  # a scorer that crashed repeats its last records, and one that was cut off may write them late
        is_open = risk.status in OPEN
        if sent.held and (is_open or sent.held.stay == risk.stay):
            sent = replace(sent, held=None, release_at=None)
        if sent.set_aside and is_open and risk.band != sent.refused:
            sent = replace(sent, refused=None, set_aside=None, set_aside_at=None)
        age = max(written, self._ledger.since(now)) - risk.as_of
        if not is_open:
            sent = self._end(sent, risk) if sent.stay == risk.stay else sent
        elif risk.band == "none":  # nothing is charted, and a flag from when the patient was scored is ended
            sent = self._end(sent, risk)
        elif age <= LATE:
            sent = self._send(sent, risk, now)
        elif age <= self._rescore_after + LATE:  # the engine follows an older one with a new score
            sent = replace(sent, held=risk, release_at=written + self._settle)
        if risk.order and (sent != before or not is_open):
            sent = replace(sent, sequence=risk.order, as_of=max(risk.as_of, sent.as_of))
        self._save(risk.patient, sent)

    def erase(self, patient: str) -> None:
        self._ledger.put(patient, None)

    def due(self, now: datetime, redeliver_at: datetime) -> Iterator[tuple[str, str]]:
        """Yield each patient who needs `follow_up`, with their key in the ledger."""
        for patient, sent in self._ledger.snapshot():
            if _is_released(sent, now) or is_asked_for(sent.set_aside_at, redeliver_at) or _is_forgotten(sent, now):
                yield patient, patient

    def follow_up(self, patient: str, now: datetime, redeliver_at: datetime) -> None:
        """Send a record that was held or set aside, or forget a patient who left long ago."""
        sent = self._ledger.entries.get(patient, SentBand())
        if sent.held and _is_released(sent, now):
            self._save(patient, replace(self._send(sent, sent.held, now), held=None, release_at=None))
        elif sent.set_aside and is_asked_for(sent.set_aside_at, redeliver_at):
            afresh = replace(sent, refused=None, set_aside=None, set_aside_at=None)
            again = self._send(afresh, sent.set_aside, max(now, redeliver_at))
            self._save(patient, replace(again, held=sent.held, release_at=sent.release_at))
        elif _is_forgotten(sent, now):
            self._save(patient, SentBand())

    def set_aside(self) -> list[Risk]:
        return [sent.set_aside for _, sent in self._ledger.snapshot() if sent.set_aside]

    def _save(self, patient: str, sent: SentBand) -> None:
        self._ledger.put(patient, None if sent == SentBand() else sent)

    def _send(self, sent: SentBand, risk: Risk, now: datetime) -> SentBand:
        if sent.stay != risk.stay:  # the last stay missed its discharge
            sent = self._end(sent, risk)
            self._save(risk.patient, sent)
        if not _is_news(sent, risk):
            return sent
        # The last result's id is mixed in because a band can return within a second, with a record just like the first.
        result = charted(risk, digest([sent.id, risk.id]), self._site)
        high_since = sent.high_since or (risk.as_of if risk.band == "high" else None)
        if not self._deliver(Change(result, high_since)):
            sent = replace(sent, stay=risk.stay, as_of=risk.as_of, id=result.id, refused=risk.band)
            return replace(sent, set_aside=risk, set_aside_at=now)
        high_since = high_since if risk.band == "high" else None
        return SentBand(risk.stay, risk.band, risk.as_of, result.id, sent.sequence, risk.simulated, high_since)

    def _end(self, sent: SentBand, risk: Risk) -> SentBand:
        if sent.high_since:
            last = replace(risk, stay=sent.stay, simulated=sent.simulated)
            ended = risk.discharged_at or risk.as_of
            self._deliver(Change(charted(last, sent.id, self._site), sent.high_since, ended=ended))
        return SentBand(as_of=risk.as_of, id=sent.id, held=sent.held, release_at=sent.release_at) if sent.id else sent


def _is_news(sent: SentBand, risk: Risk) -> bool:
    """A silent feed can only take away a low band: what else lapses meanwhile may well still hold."""
    if risk.stale and (sent.band, risk.band) != ("low", "unknown"):
        return False
    if risk.band == sent.refused and risk.as_of < sent.as_of + OFFER_AGAIN:
        return False
    return (risk.band, risk.simulated) != (sent.band, sent.simulated)


def _is_released(sent: SentBand, now: datetime) -> bool:
    return sent.release_at is not None and sent.release_at <= now


def _is_forgotten(sent: SentBand, now: datetime) -> bool:
    return not (sent.band or sent.held) and sent.as_of < now - REMEMBER
