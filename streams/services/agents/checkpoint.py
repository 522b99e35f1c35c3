"""The order in which the score worker writes, which is what makes a crash harmless."""

import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from models.bundle import Bundle
from schemas.errors import UserError
from schemas.records.outputs import AnyOutput, DeadLetter
from schemas.records.outputs.anonymous import ERASED
from schemas.settings.site import Site
from streams.engine.publishing import Batch, finish
from streams.engine.state import Refresh
from streams.kafka.faust_app import SESSION_SECONDS
from streams.kafka.outbox import Outbox, Parcel
from streams.runtime import metrics
from streams.services.agents.lease import Lease
from streams.services.agents.partition import REPORTS_KEY, Partition


class Checkpoint:
    """Holds all the work that has been done since the last commit. A rebalance throws it away."""

    def __init__(
        self, partitions: dict[int, Partition], outbox: Outbox, bundle: Bundle, site: Site, lease: Lease
    ) -> None:
        self.batch = Batch()
        """These results have yet to be published."""
        self.acks: list[Callable[[], None]] = []
        """Each of these lets Faust commit the offsets of some records that have been applied."""
        self._partitions = partitions
        self._outbox = outbox
        self._bundle, self._site = bundle, site
        self._lease = lease

    async def commit(self) -> None:
        """Make the work durable. Each step begins only once Kafka has all of the step before.

        1. Publish the risks, falls, alerts and names, and then the tombstones of patients who were erased.
        2. Forward the entries that are for other patients.
        3. Save the states that changed to the table's changelog.
        4. Commit the offsets of the events.

        After a crash at any point, the events past the committed offsets are applied again to the saved states. A state
        ignores the events that it already reflects, and the others give exactly the results that they gave before.
        """
        await self.publish()  # 1 and 2
        await self._save_states()  # 3
        while self.acks:  # 4
            self.acks.pop(0)()

    async def publish(self) -> None:
        """Take the first two steps of `commit`. The worker does so after each batch, so that no result waits."""
        batch, self.batch = self.batch, Batch()
        finish(batch, self._bundle, self._site)
        parcel = self._outbox.names(batch.names) | self._outbox.outputs(batch.outputs)
        await self._send(parcel, keys=(names.patient for names in batch.names), outputs=batch.outputs)
        for partition in self._partitions.values():
            if erased := partition.erased:
                partition.erased = []
                await self._send(self._outbox.tombstones("risk", erased) | self._outbox.tombstones("names", erased))
        await self._send(self._outbox.entries("events", batch.forwards))
        metrics.count_outputs(batch.outputs)

    async def _save_states(self) -> None:
        parcel: Parcel = {("state", n): partition.save() for n, partition in self._partitions.items()}
        await self._send(
            parcel, keys=(key.decode() for records in parcel.values() for key, value in records if key and value)
        )

    async def _send(self, parcel: Parcel, keys: Iterable[str] = (), outputs: Iterable[AnyOutput] = ()) -> None:
        """A worker that has been frozen sends nothing. If it froze while sending, what it sent may have landed on
        top of its successor's records, so it asks the successor to write those patients' records again."""
        if self._lease.is_lost:
            raise UserError("This worker was paused for so long that its partitions may have a new owner.")
        began = time.monotonic()
        await self._outbox.send(parcel)
        if self._lease.is_lost or time.monotonic() - began > SESSION_SECONDS / 2:
            await self._outbox.send(self._outbox.entries("events", _refreshes(keys, outputs)))


def _refreshes(keys: Iterable[str], outputs: Iterable[AnyOutput]) -> Iterable[Refresh]:
    now = datetime.now(UTC)
    refreshes = {key: Refresh(key, now) for key in keys if key != REPORTS_KEY}
    for output in outputs:
        if not isinstance(output, DeadLetter) and output.patient != ERASED:
            refreshes.setdefault(output.patient, Refresh(output.patient, now)).older.append(output)
    return refreshes.values()
