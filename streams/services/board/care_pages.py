"""The bedside poster, and what nurses enter about a care plan."""

from typing import get_args

from aiohttp import web

from schemas.records.events import CareState, PlanNote, PlanTick
from schemas.records.outputs import OPEN
from streams.services.board.board import BOARD, USER
from streams.services.board.care import poster_of
from streams.services.board.database import NO_WARD
from streams.services.board.entries import back_to, care_entry, choice, listed, paragraph, send
from streams.services.board.guard import needs
from streams.services.board.history import ward_scope
from streams.services.board.pages import found

routes = web.RouteTableDef()


@routes.get("/stays/{token}/poster")
@needs("see")
async def poster(request: web.Request) -> web.Response:
    board, token = request.app[BOARD], request.match_info["token"]
    risk = found(board.history.stay(token))
    board.check_fresh(request, ward_scope(risk.ward or NO_WARD))
    board.audit.view(request[USER], "poster", patient=risk.patient, stay=risk.stay)
    made = poster_of(risk, board.site.at(risk.facility)) if risk.status in OPEN else None
    return board.page(request, "poster", facility=risk.facility, token=token, risk=risk, poster=made)


@routes.post("/stays/{token}/plan")
@needs("plan")
async def tick(request: web.Request) -> web.Response:
    """A tick covers only the reasons that the form was drawn with."""
    form, board, token = await request.post(), request.app[BOARD], request.match_info["token"]
    risk = found(board.history.stay(token))
    if risk.status not in OPEN:
        raise web.HTTPConflict(text="This stay has ended, so its plan cannot be ticked.")
    ticked = [tick.item for tick in risk.plan.ticks] if risk.plan else []
    item = choice(form, "item", [*board.site.intervention_table, *ticked])
    state, covers = choice(form, "state", get_args(CareState)), listed(form, "covers")
    entry = care_entry(request, PlanTick, risk, listed(form, "replaces"), item=item, state=state, covers=covers)
    await send(request, [entry], "tick_plan", item=item, state=state)
    raise back_to(f"/stays/{token}")


@routes.post("/stays/{token}/plan/note")
@needs("plan")
async def note(request: web.Request) -> web.Response:
    """Text is taken even if the stay has ended while it was being typed."""
    form, token = await request.post(), request.match_info["token"]
    risk, text = found(request.app[BOARD].history.stay(token)), paragraph(form.get("text", ""))
    await send(request, [care_entry(request, PlanNote, risk, listed(form, "replaces"), text=text)], "write_plan")
    raise back_to(f"/stays/{token}")
