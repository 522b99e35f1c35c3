"""The services that `fallwatch run` starts, each in a process of its own. A role imports only what it uses."""

import logging
from collections.abc import Awaitable, Callable, Collection, Iterable
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from schemas.errors import UserError

if TYPE_CHECKING:
    from models.bundle import Bundle
    from schemas.settings.site import Site

Start = Callable[[dict[str, int]], Awaitable[None]]
"""A Start runs the role, given each topic's number of partitions."""
NO_SIGNALS = "ingest cannot open the bundle, so it keeps none of the results that the models have asked for"


class Role(StrEnum):
    """The order gives each its monitoring port."""

    ingest = "ingest"
    score = "score"
    notes = "notes"
    gateway = "gateway"
    board = "board"
    deliver = "deliver"
    cds = "cds"


def roles_of(site: "Site") -> list[Role]:
    """List the roles that a site runs unless it chooses some. The CDS Hooks service is off until it is configured."""
    return [role for role in Role if role is not Role.cds or site.cds]


def live_bundle(site: "Site") -> "Bundle":
    from models.bundle import NOT_VALIDATED
    from streams.runtime.bundles import open_for_scoring

    bundle = open_for_scoring(site.models.bundle)
    if bundle.simulated and not site.models.allow_simulated:
        raise UserError(
            f"The models in {site.models.bundle} were fitted on simulated data, and say nothing about real patients. "
            "Train on your own history, or for a trial set `allow_simulated = true` under [models] in the site file."
        )
    if site.models.sets_band and not bundle.validated:
        logging.getLogger(__name__).warning(NOT_VALIDATED)
    return bundle


def _ingest(site: "Site") -> Start:
    from models.bundle import BundleError, load_needs
    from streams.services.agents.ingest import IngestWorker

    try:
        site = site.with_signals(load_needs(site.models.bundle).signals)
    except BundleError as error:  # the bundle may be mounted only where it is scored with
        logging.getLogger(__name__).warning(NO_SIGNALS, extra={"cause": str(error)})
    return lambda partitions: IngestWorker(site, partitions).serve()


def _score(site: "Site") -> Start:
    from streams.services.agents.score import ScoreWorker

    bundle = live_bundle(site)
    return lambda partitions: ScoreWorker(site.with_signals(bundle.needs.signals), partitions, bundle).serve()


def _notes(site: "Site") -> Start:
    from streams.services.agents.notes import NotesWorker

    return lambda partitions: NotesWorker(site, partitions).serve()


def _gateway(site: "Site") -> Start:
    from streams.services.gateway.service import check_files, serve_gateway

    check_files(site)
    return lambda _: serve_gateway(site)


def _board(site: "Site") -> Start:
    from streams.services.board.access import Gate
    from streams.services.board.server import serve_board

    Gate(site.board)
    bundle = live_bundle(site)
    return lambda _: serve_board(site.with_signals(bundle.needs.signals), bundle)


def _deliver(site: "Site") -> Start:
    from streams.services.deliver.service import receivers, serve_deliveries

    receivers(site)
    return lambda _: serve_deliveries(site)


def _cds(site: "Site") -> Start:
    from streams.services.cds.service import checked_settings, serve_cds

    settings, bundle = checked_settings(site), live_bundle(site)
    return lambda partitions: serve_cds(site, settings, bundle, partitions)


class Service(NamedTuple):
    load: Callable[["Site"], Start]
    """This raises a UserError if the role's settings cannot work, so that `run` stops at once and not role by role."""
    needs_state: bool = False
    """The others go on during a rebuild, so that no message is refused and the board says what is wrong."""


SERVICES = {
    Role.ingest: Service(_ingest, needs_state=True),
    Role.score: Service(_score, needs_state=True),
    Role.notes: Service(_notes, needs_state=True),
    Role.gateway: Service(_gateway),
    Role.board: Service(_board),
    Role.deliver: Service(_deliver),
    Role.cds: Service(_cds),
}


def monitoring_port(role: Role, site: "Site") -> int:
    return site.monitoring.first_port + list(Role).index(role)


def prepare(roles: Iterable[Role], site: "Site") -> tuple[dict[Role, Start], dict[str, int]]:
    """Check the settings, create the missing topics and check them. Also return each topic's number of partitions."""
    from streams.kafka.client import ensure_topics
    from streams.kafka.layout import check_layout
    from streams.kafka.membership import require_same_settings

    starts = {role: SERVICES[role].load(site) for role in roles}
    partitions = ensure_topics(site)
    if any(SERVICES[role].needs_state for role in starts):
        check_layout(site)
    for name in _groups_joined(starts, site):
        require_same_settings(site, name)
    return starts, partitions


def _groups_joined(roles: Collection[Role], site: "Site") -> list[str]:
    names = [role.value for role in roles if SERVICES[role].needs_state]
    if Role.deliver in roles:
        from streams.services.deliver.service import receivers

        names += [receiver.group for receiver in receivers(site)]
    return names


def serve(role: Role, site: "Site") -> None:
    """Run one role in this process, until SIGTERM or Ctrl-C."""
    import asyncio

    from streams.kafka.heartbeats import start_heartbeats
    from streams.runtime.endpoint import start_endpoint
    from streams.runtime.probes import PROBES

    port = start_endpoint(role, site.monitoring.host, monitoring_port(role, site)) if site.monitoring.enabled else 0
    starts, partitions = prepare([role], site)
    start_heartbeats(site, role, port)

    async def main() -> None:
        beating = asyncio.create_task(PROBES.beat())
        await starts[role](partitions)
        beating.cancel()

    asyncio.run(main())
