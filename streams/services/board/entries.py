"""What staff enter. Each entry is an event on the input topic, and shows on the board once the engine has scored it."""

import asyncio
from typing import Any

from aiohttp import web
from yarl import URL

from models.patient.concerns import FROM_THE_BOARD
from schemas.records.events import Acknowledgement, Concern
from schemas.records.outputs import OPEN, Fall, Risk, to_json
from streams.kafka import client
from streams.services.board.board import BOARD, USER, ward_url
from streams.services.board.database import NO_WARD
from streams.services.board.guard import needs
from streams.services.board.pages import found

TEXT_CHARACTERS = 200

routes = web.RouteTableDef()


@routes.post("/stays/{token}/seen")
@needs("plan")
async def seen(request: web.Request) -> web.Response:
    """Acknowledge only the alerts that the form names, since no one has seen one raised after it was drawn."""
    form, history, token = await request.post(), request.app[BOARD].history, request.match_info["token"]
    risk, named = found(history.stay(token)), form.getall("alert", [])
    if not (alerts := [alert for alert in history.open_alerts(token) if alert.alert in named]):
        raise web.HTTPConflict(text="That alert has cleared, so there is nothing to mark.")
    plan, withdrawn = _text(form.get("plan", "")), "withdraw" in form
    entries = [
        Acknowledgement(**about(request, risk, alert.alert), plan=plan, withdrawn=withdrawn, by=request[USER])
        for alert in alerts
    ]
    for entry, alert in zip(entries, alerts, strict=True):
        entry.at = max(entry.at, alert.as_of)  # this clock may be behind the engine's, which ignores an earlier entry
    await send(request, entries, "undo_seen" if withdrawn else "mark_seen", alerts=[alert.alert for alert in alerts])
    if form.get("from") == "ward":
        raise back_to(ward_url(risk.ward or NO_WARD), order=str(form.get("order", "")))
    raise back_to(f"/stays/{token}")


@routes.post("/stays/{token}/concern")
@needs("plan")
async def concern(request: web.Request) -> web.Response:
    form, token = await request.post(), request.match_info["token"]
    risk, withdrawn = found(request.app[BOARD].history.stay(token)), "withdraw" in form
    if risk.status not in OPEN:
        raise web.HTTPConflict(text="This stay has ended, so its band cannot change.")
    entry = Concern(
        **about(request, risk, FROM_THE_BOARD + risk.stay),
        reason=_text(form.get("reason", "")),
        withdrawn=withdrawn,
        by=request[USER],
    )
    await send(request, [entry], "withdraw_concern" if withdrawn else "raise_to_high")
    raise back_to(f"/stays/{token}")


def about(request: web.Request, record: Risk | Fall, name: str) -> dict[str, Any]:
    now = request.app[BOARD].clock()
    return {"patient": record.patient, "stay": record.stay or "", "id": name, "at": now, "known_at": now}


def _text(typed: object) -> str:
    if not isinstance(typed, str) or len(typed) > TEXT_CHARACTERS:
        raise web.HTTPBadRequest(text=f"Keep it to {TEXT_CHARACTERS} characters of text.")
    return " ".join(typed.encode(errors="replace").decode().split())


async def send(request: web.Request, entries: list[Any], action: str, **subject: object) -> None:
    """The audit line comes first, so that nothing is entered without one."""
    board, user = request.app[BOARD], request[USER]
    subject = {"patient": entries[0].patient, "stay": entries[0].stay} | subject
    board.audit.record(user, action, **subject)
    try:
        await asyncio.to_thread(client.publish, board.site, [(to_json(entries), "board#")])
    except client.BrokerError:
        board.audit.record(user, f"{action}_failed", **subject)
        raise web.HTTPServiceUnavailable(
            text="This was not saved, because the board cannot reach Kafka. Record it on paper, and try again later."
        ) from None


def back_to(path: str, **query: str) -> web.HTTPSeeOther:
    given = {name: value for name, value in query.items() if value}
    return web.HTTPSeeOther(URL(path, encoded=True).with_query(given | {"sent": "1"}))
