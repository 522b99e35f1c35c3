"""Runs the `cds` role: a web server, and a thread that follows the patients' states."""

import asyncio
import logging

from aiokafka.errors import KafkaError
from platformdirs import user_data_path

from models.bundle import Bundle
from schemas.errors import UserError
from schemas.settings.cds import Cds
from schemas.settings.site import Site
from streams.kafka.outbox import Outbox
from streams.runtime.probes import PROBES, Remark
from streams.runtime.processes import run_until_stopped
from streams.services.board.audit import Audit
from streams.services.cds.advisor import Advisor
from streams.services.cds.endpoint import Endpoint
from streams.services.cds.feedback import Ledger
from streams.services.cds.follower import Follower
from streams.services.cds.tokens import Tokens
from streams.services.gateway.listening import Port, tls_context

log = logging.getLogger(__name__)


def checked_settings(site: Site) -> Cds:
    """Raise a UserError if the service is not configured, or a file that it names cannot be used."""
    if not site.cds:
        raise UserError(
            "The CDS Hooks service is off. Give the site file a [cds] table, as docs/reference/cds-hooks.md shows."
        )
    tls_context(site.cds)
    Tokens(site.cds)
    return site.cds


def open_audit(site: Site, settings: Cds) -> Audit:
    folder = settings.data or user_data_path("fallwatch") / "cds"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            f"The CDS Hooks service cannot keep its audit file in {folder}: {error.strerror}. "
            "Name another folder as `data` under [cds]."
        ) from None
    return Audit(folder / f"{site.kafka.prefix}.cds.audit.jsonl")


async def serve_cds(site: Site, settings: Cds, bundle: Bundle, partitions: dict[str, int]) -> None:
    """Run until SIGTERM or Ctrl-C, or until the follower fails."""
    follower, audit, tokens = Follower(site), open_audit(site, settings), Tokens(settings)
    ledger = Ledger(outbox := Outbox(site, partitions))
    endpoint = Endpoint(settings, tokens, Advisor(site, bundle, follower, audit), ledger)
    try:
        await outbox.start()
        port = Port(settings, endpoint.protocol)
    except (KafkaError, UserError):
        await outbox.stop()
        raise
    chores = [ledger.keep_writing(), *(keys.keep_fresh() for keys in tokens.keys.values())]
    tasks = [asyncio.create_task(chore) for chore in chores]
    PROBES.role_trouble = lambda: audit.trouble() or follower.own_trouble()
    PROBES.remarks = lambda: [Remark("problem", keys.trouble) for keys in tokens.keys.values() if keys.trouble]
    log.info("the CDS Hooks service is up", extra={"url": f"{settings.url}/cds-services"})
    try:
        if not await run_until_stopped(follower.run, follower.stopping):
            raise UserError("The CDS Hooks service could not read the patients' states: see the error above.")
    finally:
        await port.close()
        endpoint.protocol.pre_shutdown()
        await endpoint.protocol.shutdown(1)
        for task in tasks:
            task.cancel()
        await ledger.write_counts()
        await outbox.stop()
