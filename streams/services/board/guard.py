"""Holds every route to the right that it names, and to the wards on which the user has that right.

A handler names its right under the route, or the board does not start:

    @routes.post("/stays/{token}/concern")
    @needs("plan")

The guard checks the ward of a `{ward}`, a stay's `{token}` or a `{fall}` in the address, and of `?ward=`. A route with
none of the first three is served only to those who have the right on every ward, unless it says `filtered=True`. That
is its promise to show nothing from outside `request[WARDS]`. A template hides a form with `may("plan", risk.ward)`.
"""

from collections.abc import Awaitable, Callable
from typing import Literal, NamedTuple, NoReturn, TypeVar

from aiohttp import web

from schemas.settings.board import Right
from streams.services.board.board import BOARD, RIGHTS, USER
from streams.services.board.database import stay_token
from streams.services.board.history import History
from streams.services.board.rights import Wards

Handler = TypeVar("Handler", bound=Callable[[web.Request], Awaitable[web.StreamResponse]])
WARDS = web.RequestKey("wards", Wards)
"""These are the wards on which the user has the right that the route needs."""
ACTS: dict[Right, str] = {
    "wall": "see the ward's list",
    "see": "see patients",
    "plan": "make entries about care",
    "review": "review falls",
    "quality": "read quality figures",
}


class Need(NamedTuple):
    right: Right | Literal["sign_on"]
    """A page that shows nothing of any patient or ward needs only "sign_on"."""
    filtered: bool


_needs: dict[object, Need] = {}


def needs(right: Right | Literal["sign_on"], *, filtered: bool = False) -> Callable[[Handler], Handler]:
    def mark(handler: Handler) -> Handler:
        _needs[handler] = Need(right, filtered)
        return handler

    return mark


def check_routes(app: web.Application) -> None:
    for route in app.router.routes():
        if not isinstance(route.resource, web.StaticResource) and route.handler not in _needs:
            raise TypeError(f"{route.handler.__name__} names no right: put @needs(...) under its route")


def hold(request: web.Request) -> None:
    """Refuse the request, or note the wards that it may show."""
    match = request.match_info
    if match.http_exception or isinstance(match.route.resource, web.StaticResource):
        return
    right, filtered = _needs[match.handler]
    if right == "sign_on":
        return
    wards = request[WARDS] = request[RIGHTS].wards(right)
    if not wards:
        _refuse(request, right, "")
    if wards.is_all:
        return
    named = _wards_named(request, request.app[BOARD].history, right)
    if not (named or filtered):
        _refuse(request, right, " on every ward, which this page covers")
    named += [[ward] for ward in request.query.getall("ward", []) if ward]
    if not all(map(wards.has_any, named)):
        _refuse(request, right, " on the ward that this belongs to")


def _wards_named(request: web.Request, history: History, right: Right) -> list[list[str | None]]:
    """Return, for each thing in the address, the wards that give a right to it. What does not exist has none.

    Those who now care for a patient can see a fall on another ward, but only that ward's reviewers decide on it.
    """
    match, named = request.match_info, list[list[str | None]]()
    if "ward" in match:
        named.append([match["ward"]])
    if "token" in match:
        named.append([stay.ward] if (stay := history.stay(match["token"])) else [])
    if "fall" in match:
        fall = history.fall(match["fall"])
        stay = history.stay(stay_token(fall.patient, fall.stay)) if fall and right != "review" else None
        named.append([*(history.wards_of(fall) if fall else ()), *([stay.ward] if stay else ())])
    return named


def _refuse(request: web.Request, right: Right, where: str) -> NoReturn:
    request.app[BOARD].audit.refusal(request[USER], right, request.path)
    raise web.HTTPForbidden(text=f"Your sign-on does not let you {ACTS[right]}{where}. If it should, ask IT.")
