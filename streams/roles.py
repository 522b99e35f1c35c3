"""The services that `fallwatch run` starts, each in a process of its own."""

import asyncio
import gc
from collections.abc import Awaitable, Callable

from models.bundle import Bundle, load_bundle
from schemas.errors import UserError
from schemas.site import Site


def live_bundle(site: Site) -> Bundle:
    bundle = load_bundle(site.models.bundle)
    if bundle.simulated and not site.models.allow_simulated:
        raise UserError(
            f"The models in {site.models.bundle} were fitted on simulated data, and say nothing about real patients. "
            "Train on your own history, or for a trial set `allow_simulated = true` under [models] in the site file."
        )
    return bundle


async def _ingest(site: Site, partitions: dict[str, int]) -> None:
    from streams.agents.ingest import IngestWorker

    await IngestWorker(site, partitions).serve()


async def _notes(site: Site, partitions: dict[str, int]) -> None:
    from streams.agents.notes import NotesWorker

    await NotesWorker(site, partitions).serve()


async def _score(site: Site, partitions: dict[str, int]) -> None:
    from streams.agents.score import ScoreWorker

    await ScoreWorker(site, partitions, live_bundle(site)).serve()


async def _gateway(site: Site, partitions: dict[str, int]) -> None:
    from streams.gateway.service import serve_gateway

    await serve_gateway(site)


async def _board(site: Site, partitions: dict[str, int]) -> None:
    from streams.board.server import serve_board

    await serve_board(site, live_bundle(site))


async def _deliver(site: Site, partitions: dict[str, int]) -> None:
    from streams.deliver.service import serve_deliveries

    await serve_deliveries(site)


ROLES: dict[str, Callable[[Site, dict[str, int]], Awaitable[None]]] = {
    "ingest": _ingest,
    "score": _score,
    "notes": _notes,
    "gateway": _gateway,
    "board": _board,
    "deliver": _deliver,
}


def prepare(site: Site) -> dict[str, int]:
    """Create the missing topics, and return each one's number of partitions."""
    from streams.kafka.client import ensure_topics
    from streams.kafka.topics import topic

    partitions = ensure_topics(site)
    if partitions["events"] != partitions["state"]:
        raise UserError(
            f"{topic(site, 'events')} has {partitions['events']} partitions and {topic(site, 'state')} has "
            f"{partitions['state']}. They must match: rebuild the state as docs/operations.md describes."
        )
    return partitions


def serve(role: str, site: Site) -> None:
    """Run one role in this process, until SIGTERM or Ctrl-C."""
    partitions = prepare(site)
    gc.set_threshold(50_000, 20, 20)  # facts are many, small and free of cycles

    async def main() -> None:
        await ROLES[role](site, partitions)

    asyncio.run(main())
