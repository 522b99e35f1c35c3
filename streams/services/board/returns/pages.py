"""The Returns page, and its files."""

from aiohttp import web

from schemas.errors import UserError
from streams.services.board.board import BOARD, RIGHTS, USER
from streams.services.board.exports import download
from streams.services.board.guard import WARDS, needs
from streams.services.board.returns.rates import ALL_MONTHS
from streams.services.board.returns.scope import scope_of
from streams.services.board.returns.workbook import NOTES, Returns
from streams.services.board.rights import Wards

routes = web.RouteTableDef()


@routes.get("/returns")
@needs("quality", filtered=True)
async def page(request: web.Request) -> web.Response:
    returns = _returns(request, request[WARDS])
    return request.app[BOARD].page(
        request,
        "returns",
        chosen={name: request.query.get(name, "") for name in ("from", "to", "ward")},
        rates=[one for one in returns.rates if one.month == ALL_MONTHS],
        untyped=returns.untyped_wards,
        notes=NOTES,
    )


@routes.get("/returns/rates.{form:csv|xlsx}")
@needs("quality", filtered=True)
async def rates_file(request: web.Request) -> web.Response:
    returns = _returns(request, request[WARDS])
    return await download(request, "fall-rates-by-unit-type", [returns.rates_sheet(), returns.about_sheet()])


@routes.get("/returns/falls.{form:csv|xlsx}")
@needs("review", filtered=True)
async def falls_file(request: web.Request) -> web.Response:
    """The workbook has the rates too, if the user may read those of every ward that it covers."""
    returns, rated = _returns(request, request[WARDS]), request[RIGHTS].wards("quality")
    request.app[BOARD].audit.record(request[USER], "export_falls", patients=returns.patients)
    may_read_rates = all(ward in rated for one in returns.rates for ward in one.wards)
    rates = [returns.rates_sheet()] if may_read_rates else []
    return await download(request, "falls", [returns.falls_sheet(), *rates, returns.about_sheet()])


def _returns(request: web.Request, wards: Wards) -> Returns:
    board, query = request.app[BOARD], request.query
    try:
        scope = scope_of(wards.only(query.get("ward")), query.get("from", ""), query.get("to", ""))
    except UserError as error:
        raise web.HTTPBadRequest(text=str(error)) from None
    return Returns(board.history, board.clock(), board.site, scope)
