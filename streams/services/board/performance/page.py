"""The route of the performance page."""

from functools import partial

from aiohttp import web

from models.judging.traits import LEVELS, trait_label
from streams.services.board.board import BOARD
from streams.services.board.cards import cards_by_month
from streams.services.board.guard import WARDS, needs
from streams.services.board.performance.figures import performance_of, total
from streams.services.board.performance.second_look import second_look, watched_in

routes = web.RouteTableDef()


@routes.get("/performance")
@needs("quality", filtered=True)
async def performance(request: web.Request) -> web.Response:
    """The second look is about the whole hospital, so only those who may read every ward's figures see it."""
    board, ward, mine = request.app[BOARD], request.query.get("ward") or None, request[WARDS]
    watched, now, site = watched_in(board.bundle), board.clock(), board.site
    figures = performance_of(board.history, watched.kind if watched else None, mine, now, site)
    months = figures.by_month(ward)
    return board.page(
        request,
        "performance",
        ward=ward,
        month=month if (month := request.query.get("month")) in months else None,
        figures=figures,
        months=months,
        whole=total(months.values()),
        watched=watched,
        sets_band=bool(site.models.sets_band and board.bundle.validated),
        simulated=board.bundle.simulated,
        levels=LEVELS,
        look=second_look(figures, board.history, board.bundle, now, site) if mine.is_all and not ward else None,
        cards=cards_by_month(board.history.db) if mine.is_all and not ward else [],
        trait_label=partial(trait_label, site=site),
    )
