"""The `deliver` role: one courier for each receiver."""

import asyncio
import threading
from contextlib import closing, suppress
from typing import Any

from schemas.errors import UserError
from schemas.records.outputs import Alert
from schemas.settings.site import Site
from streams.kafka.client import BrokerError
from streams.kafka.control import ControlReader
from streams.runtime.probes import PROBES, Remark
from streams.runtime.processes import exit_now, when_asked_to_stop
from streams.services.deliver.courier import Courier
from streams.services.deliver.fhir_topic import CarePlanPublisher, FhirPublisher
from streams.services.deliver.mllp import OruSender
from streams.services.deliver.receiver import Receiver
from streams.services.deliver.webhook import WebhookSender

STOP_SECONDS = 8
CONTROL_SECONDS = 2


def receivers(site: Site) -> list[Receiver[Any]]:
    """This raises a UserError if a receiver's certificate, key or token cannot be used."""
    found: list[Receiver[Any]] = [FhirPublisher(site)] if site.deliver.fhir.enabled else []
    if site.deliver.fhir.enabled and site.deliver.fhir.care_plan != "none":
        found.append(CarePlanPublisher(site))
    found += [OruSender(settings, site) for settings in site.deliver.oru]
    found += [WebhookSender(settings, site) for settings in site.deliver.webhook]
    return found


async def serve_deliveries(site: Site) -> None:
    """Run until SIGTERM or Ctrl-C. The process then exits outright, since a thread may be waiting on a dead peer."""
    stopping, reader = threading.Event(), ControlReader(site)
    when_asked_to_stop(stopping.set)
    couriers = [Courier(receiver, reader.control, stopping) for receiver in receivers(site)]
    threads = [threading.Thread(target=courier.run, name=courier.receiver.name, daemon=True) for courier in couriers]
    PROBES.role_trouble = lambda: " ".join(filter(None, (courier.trouble() for courier in couriers)))
    PROBES.remarks = lambda: [_set_aside(courier) for courier in couriers if courier.set_aside()]
    for thread in (*threads, threading.Thread(target=_watch, args=(reader, stopping), daemon=True)):
        thread.start()
    while all(thread.is_alive() for thread in threads) and not stopping.is_set():
        await asyncio.sleep(0.2)
    asked = stopping.is_set()
    stopping.set()
    await asyncio.gather(*(asyncio.to_thread(thread.join, STOP_SECONDS) for thread in threads))
    if not asked:
        raise UserError("The deliveries to one receiver stopped: see the error above.")
    exit_now(0)


def _watch(reader: ControlReader, stopping: threading.Event) -> None:
    with closing(reader):
        while not stopping.wait(CONTROL_SECONDS):
            with suppress(BrokerError):
                reader.refresh()


def _set_aside(courier: Courier) -> Remark:
    """An open alert that never reached its receiver is a problem. A band is offered again in any case."""
    records = courier.set_aside()
    is_page = any(isinstance(record, Alert) and record.state == "raised" for record in records)
    advice = "`fallwatch dead-letters` says why, and `fallwatch redeliver` sends them again."
    return Remark("problem" if is_page else "note", f"Set aside for {courier.receiver.name}: {len(records)}. {advice}")
