"""Decides which alert records a receiver is sent, each of them once."""

from collections.abc import Callable, Iterator
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from schemas.records.outputs import Alert, Priority
from streams.engine.state import LATE
from streams.services.deliver.ledger import REMEMBER, Ledger, is_asked_for


class SentAlert(Struct, frozen=True, omit_defaults=True):
    """This records what a receiver has been sent about one alert."""

    ids: tuple[str, ...]
    cleared_at: datetime | None
    sequence: int = 0
    set_aside: Alert | None = None
    """This is the alert's last record, if the receiver did not take it."""
    set_aside_at: datetime | None = None


class Alerts:
    def __init__(self, priority: Priority, ledger: Ledger[SentAlert], deliver: Callable[[Alert], bool]) -> None:
        """`deliver` returns False if the record is set aside. If it raises, the same call may be made again."""
        self._priority = priority
        self._ledger = ledger
        self._deliver = deliver

    def take(self, alert: Alert, written: datetime, now: datetime) -> None:
        sent = self._ledger.entries.get(alert.alert)
        if sent and (alert.id in sent.ids or alert.order < sent.sequence):
            return
        if alert.state == "cleared":
            wanted = bool(sent and sent.ids)
        else:
            wanted = self._priority in ("board", alert.priority) and alert.as_of >= self._ledger.since(now) - LATE
        if wanted:
            ids = (*sent.ids, alert.id) if sent else (alert.id,)
            self._send(alert, SentAlert(ids, alert.as_of if alert.state == "cleared" else None, alert.order), now)
        elif alert.state == "cleared" and alert.order:  # an older record of this alert may yet come
            self._ledger.put(alert.alert, SentAlert((), alert.as_of, alert.order))

    def due(self, now: datetime, redeliver_at: datetime) -> Iterator[tuple[str, str]]:
        """Yield the patient and the name of each alert that needs `follow_up`."""
        for name, sent in self._ledger.snapshot():
            if sent.set_aside and is_asked_for(sent.set_aside_at, redeliver_at):
                yield sent.set_aside.patient, name
            elif _is_forgotten(sent, now):
                yield name, name

    def follow_up(self, name: str, now: datetime, redeliver_at: datetime) -> None:
        """Send again a record that was set aside, or forget an alert that was cleared long ago."""
        sent = self._ledger.entries.get(name)
        if sent and sent.set_aside and is_asked_for(sent.set_aside_at, redeliver_at):
            self._send(sent.set_aside, replace(sent, set_aside=None, set_aside_at=None), max(now, redeliver_at))
        elif sent and _is_forgotten(sent, now):
            self._ledger.put(name, None)

    def set_aside(self) -> list[Alert]:
        return [sent.set_aside for _, sent in self._ledger.snapshot() if sent.set_aside]

    def _send(self, alert: Alert, sent: SentAlert, now: datetime) -> None:
        is_taken = self._deliver(alert)
        self._ledger.put(alert.alert, sent if is_taken else replace(sent, set_aside=alert, set_aside_at=now))


def _is_forgotten(sent: SentAlert, now: datetime) -> bool:
    return sent.cleared_at is not None and sent.cleared_at < now - REMEMBER
