"""What a receiver is. A new one subclasses `BandReceiver` or `AlertReceiver`, and writes `send`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Generic, TypeVar

from schemas.records.outputs import Alert, Priority, Risk
from schemas.settings.site import Site
from streams.services.deliver.alerts import Alerts, SentAlert
from streams.services.deliver.bands import Bands, Change, SentBand
from streams.services.deliver.ledger import Ledger
from streams.services.deliver.plans import PlanChange, Plans, SentPlan

Item = TypeVar("Item")
Policy = Bands | Plans | Alerts
"""A policy decides which of a topic's records a receiver is sent."""


class Receiver(ABC, Generic[Item]):
    source: ClassVar[str]
    """This topic is read for this receiver."""
    record_type: ClassVar[type]
    ledger_type: ClassVar[type]

    def __init__(self, name: str, site: Site, connections: int = 1) -> None:
        """The name keeps the receiver's position. `send` is called by up to `connections` threads at once."""
        self.name = name
        self.group = f"deliver-{name}"
        self.site = site
        self.connections = connections

    def wants(self, item: Item) -> bool:
        """An item that is not wanted never reaches `send`, whose return is taken as proof that the receiver is up."""
        return True

    @abstractmethod
    def send(self, item: Item) -> None:
        """Return once the receiver has the item, or raise one of the errors in failures.py."""

    @abstractmethod
    def policy(self, ledger: Ledger[Any], deliver: Callable[[Item], bool]) -> Policy: ...


class BandReceiver(Receiver[Change]):
    """Such a receiver is sent each change of a patient's band."""

    source, record_type, ledger_type = "risk", Risk, SentBand

    def policy(self, ledger: Ledger[SentBand], deliver: Callable[[Change], bool]) -> Bands:
        return Bands(self.site, ledger, deliver)


class PlanReceiver(Receiver[PlanChange]):
    """Such a receiver is sent each change of a patient's care plan."""

    source, record_type, ledger_type = "risk", Risk, SentPlan

    def policy(self, ledger: Ledger[SentPlan], deliver: Callable[[PlanChange], bool]) -> Plans:
        return Plans(self.site, ledger, deliver)


class AlertReceiver(Receiver[Alert]):
    """Such a receiver is sent each alert of its priority, and that alert's clearing."""

    source, record_type, ledger_type = "alerts", Alert, SentAlert
    priority: Priority = "notify"

    def policy(self, ledger: Ledger[SentAlert], deliver: Callable[[Alert], bool]) -> Alerts:
        return Alerts(self.priority, ledger, deliver)
