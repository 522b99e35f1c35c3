"""The `board` role: a web server, and a thread that follows the topics."""

import fcntl
import logging
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import IO

from aiohttp import web
from yarl import URL

from models.bundle import Bundle
from schemas.errors import UserError
from schemas.settings.site import Site
from streams.runtime.probes import PROBES
from streams.runtime.processes import run_until_stopped
from streams.services.board import calculator_pages, care_pages, decisions, entries, huddle_entries, pages, search_pages
from streams.services.board.access import PROTECTIONS, Gate
from streams.services.board.audit import Audit, AuditFailed
from streams.services.board.board import BOARD, ETAG, RIGHTS, USER, Board
from streams.services.board.database import board_file, connect, owner_only, unusable
from streams.services.board.follower import Follower
from streams.services.board.guard import check_routes, hold
from streams.services.board.health import Health
from streams.services.board.history import History
from streams.services.board.performance import page as performance
from streams.services.board.returns import pages as returns
from streams.services.board.store import Store

BODY_BYTES = 2**16
NOT_FOUND = "The board has no such page. A stay is dropped some time after it ends."
NOT_YET = "The board is still catching up, and cannot tell yet whether it has this for you. Try again in a minute."
"""An open page waits through this answer, whereas a 403 or a 404 closes it."""
NAMED = frozenset({"ward", "token", "fall"})

log = logging.getLogger(__name__)


def application(board: Board) -> web.Application:
    app = web.Application(middlewares=[_guard, entries.keep_typed], client_max_size=BODY_BYTES)
    app[BOARD] = board
    app[search_pages.SEARCHES] = search_pages.Searches()
    about_patients = pages, entries, decisions, search_pages, care_pages, huddle_entries
    for part in (*about_patients, calculator_pages, performance, returns):
        app.add_routes(part.routes)
    app.router.add_static("/static", Path(__file__).with_name("static"))
    app.on_response_prepare.append(_protect)
    check_routes(app)
    return app


@web.middleware
async def _guard(
    request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
) -> web.StreamResponse:
    board = request.app[BOARD]
    request[USER] = board.gate.admit(request)
    request[RIGHTS] = board.rights(request)
    try:
        _follow_stay(request)
        hold(request)
        return await handler(request)
    except AuditFailed as error:
        request.pop(ETAG, None)
        message = f"The board cannot record who sees this page, since its audit file cannot be written: {error}."
        return board.page(request, "error", 503, message=f"{message} Tell IT.")
    except web.HTTPError as error:
        request.pop(ETAG, None)
        if error.status in (403, 404) and board.health.behind and request.match_info.keys() & NAMED:
            return board.page(request, "error", 503, message=NOT_YET)
        return board.page(request, "error", error.status, message=NOT_FOUND if error.status == 404 else error.text)


def _follow_stay(request: web.Request) -> None:
    """A link, a form or an open page of a stay that has been merged or renumbered is of the stay that it became."""
    if token := request.match_info.get("token"):
        request.match_info["token"] = request.app[BOARD].history.became(token)


async def _protect(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(PROTECTIONS)


async def serve_board(site: Site, bundle: Bundle) -> None:
    """Run until SIGTERM or Ctrl-C, or until the follower fails, since frozen pages must not be served."""
    gate, health, file = Gate(site.board), Health(), board_file(site, ".sqlite")
    with ExitStack() as stack:
        stack.enter_context(_locked(board_file(site, ".lock")))
        history = History(stack.enter_context(closing(connect(file))))
        follower = Follower(site, Store(connect(file), site), health)
        board = Board(site, bundle, history, health, gate, Audit(board_file(site, ".audit.jsonl")))
        # An access log would show who was looked at, outside the audit file's protection.
        runner = web.AppRunner(application(board), access_log=None, shutdown_timeout=2)
        await runner.setup()
        try:
            await _listen(runner, site)
            PROBES.role_trouble = lambda: board.audit.trouble() or health.own_trouble()
            if not await run_until_stopped(follower.run, follower.stopping):
                if follower.failure:
                    raise unusable(file, follower.failure)
                raise UserError("The board could not store the topics' records: see the error above.")
        finally:
            await runner.cleanup()


def _locked(file: Path) -> IO[bytes]:
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = open(file, "wb", opener=owner_only)  # noqa: SIM115
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        cause = "another board is using it" if isinstance(error, BlockingIOError) else error.strerror
        raise UserError(
            f"The board cannot keep its history in {file.parent}: {cause}. Name another folder as `data` under [board]."
        ) from None
    return lock


async def _listen(runner: web.AppRunner, site: Site) -> None:
    host, port = site.board.host, site.board.port
    try:
        await web.TCPSite(runner, host, port).start()
    except OSError as error:
        raise UserError(
            f"The board cannot listen on {host}:{port}: {error.strerror}. Choose another port with --board-port."
        ) from None
    log.info("the ward board is up", extra={"url": str(URL.build(scheme="http", host=host, port=port))})
