"""The search page. What is typed is posted, and then goes by a random name, since proxies log addresses."""

import secrets
from collections import OrderedDict

from aiohttp import web

from streams.services.board.bed_days import DAY
from streams.services.board.board import BOARD, USER
from streams.services.board.guard import WARDS, needs
from streams.services.board.search import find

TYPED_CHARACTERS = 100
KEPT_SECONDS = 900
MOST_KEPT = 5000


class Searches:
    """Holds recent searches in memory, so that the browser's Back button returns to the results."""

    def __init__(self) -> None:
        self._typed: OrderedDict[tuple[str, str], tuple[float, str]] = OrderedDict()

    def add(self, user: str, typed: str, now: float) -> str:
        self._typed[user, name := secrets.token_hex(8)] = now, typed
        self._drop_old(now)
        return name

    def typed(self, user: str, name: str, now: float) -> str:
        self._drop_old(now)
        return self._typed.get((user, name), (now, ""))[1]

    def _drop_old(self, now: float) -> None:
        while self._typed and (
            len(self._typed) > MOST_KEPT or next(iter(self._typed.values()))[0] < now - KEPT_SECONDS
        ):
            self._typed.popitem(last=False)


SEARCHES = web.AppKey("searches", Searches)
routes = web.RouteTableDef()


@routes.post("/find")
@needs("see", filtered=True)
async def search(request: web.Request) -> web.Response:
    typed = (await request.post()).get("q", "")
    if not isinstance(typed, str) or len(typed) > TYPED_CHARACTERS:
        raise web.HTTPBadRequest(text=f"Keep a search to {TYPED_CHARACTERS} characters.")
    typed, now = " ".join(typed.encode(errors="replace").decode().split()), request.app[BOARD].clock().timestamp()
    raise web.HTTPSeeOther(f"/find/{request.app[SEARCHES].add(request[USER], typed, now)}")


@routes.get("/find")
@routes.get("/find/{search}")
@needs("see", filtered=True)
async def results(request: web.Request) -> web.Response:
    board, now = request.app[BOARD], request.app[BOARD].clock().timestamp()
    typed = request.app[SEARCHES].typed(request[USER], request.match_info.get("search", ""), now)
    found, total = find(board.history, typed, request[WARDS], now - board.site.board.trend_days * DAY)
    if typed:
        board.audit.view(request[USER], "search", patients=tuple(sorted(one.risk.patient for one in found)))
    return board.page(request, "find", typed=typed, found=found, total=total)
