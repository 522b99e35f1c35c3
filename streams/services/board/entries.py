"""What staff enter. Each entry is an event on the input topic, and shows on the board once the engine has scored it."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Collection
from typing import Any, TypeVar

from aiohttp import web
from yarl import URL

from models.patient.concerns import FROM_THE_BOARD
from schemas.records.events import Acknowledgement, CareEntry, Concern, PlanNote
from schemas.records.outputs import OPEN, Fall, Risk, digest, to_json
from streams.kafka import client
from streams.services.board.board import BOARD, USER, ward_url
from streams.services.board.database import NO_WARD
from streams.services.board.guard import needs
from streams.services.board.pages import found

LINE_CHARACTERS = 200
PARAGRAPH_CHARACTERS = 1000
MOST_LISTED = 100
FROM_SCRIPT = "X-Fallwatch-Script"
TYPED = ("plan", "reason", "note", "text")
"""The fields that hold typed text have these names, or start with one and a hyphen."""

E = TypeVar("E", bound=CareEntry)

routes = web.RouteTableDef()


@web.middleware
async def keep_typed(
    request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
) -> web.StreamResponse:
    """A page's script stays on its page. Without one, a refusal gives back what was typed, so that it can be copied."""
    try:
        return await handler(request)
    except web.HTTPSeeOther as redirect:
        if FROM_SCRIPT not in request.headers:
            raise
        return web.Response(status=204, headers={"Location": redirect.headers["Location"]})
    except (web.HTTPBadRequest, web.HTTPConflict, web.HTTPServiceUnavailable) as refusal:
        fields = (await request.post()).items() if FROM_SCRIPT not in request.headers else ()
        if texts := [_clean(text) for name, text in fields if name.partition("-")[0] in TYPED and text]:
            refusal.text = f"{refusal.text} You typed: {' / '.join(texts)}"
        raise


@routes.post("/stays/{token}/seen")
@needs("plan")
async def seen(request: web.Request) -> web.Response:
    """Acknowledge only the alerts that the form names, since no one has seen one raised after it was drawn.

    What is typed with it joins the stay's care plan, which outlasts any alert.
    """
    form, history, token = await request.post(), request.app[BOARD].history, request.match_info["token"]
    risk, named = found(history.stay(token)), form.getall("alert", [])
    plan, withdrawn = line(form.get("plan", "")), "withdraw" in form
    alerts = [alert for alert in history.open_alerts(token) if alert.alert in named]
    if not alerts and not plan:
        raise web.HTTPConflict(text="That alert has cleared, so there is nothing to mark.")
    alerts = [alert for alert in alerts if withdrawn or not alert.seen]  # a colleague's mark and words stay
    entries: list[Acknowledgement | PlanNote] = []
    for alert in alerts:
        entry = Acknowledgement(**about(request, risk, alert.alert), plan=plan, withdrawn=withdrawn, by=request[USER])
        entry.at = max(entry.at, alert.as_of)  # this clock may be behind the engine's, which ignores an earlier entry
        entries.append(entry)
    if plan and not withdrawn:
        entries.append(care_entry(request, PlanNote, risk, (), text=plan))
    if entries:
        action = "undo_seen" if withdrawn else "mark_seen" if alerts else "write_plan"
        await send(request, entries, action, alerts=[alert.alert for alert in alerts])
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
    held = [digest(factor.detail) for factor in risk.factors if factor.name == "nurse_concern"]
    if withdrawn and "saw" in form and held not in ([], [form["saw"]]):
        raise web.HTTPConflict(text="A colleague has just added a reason. Read it before you withdraw the concern.")
    entry = Concern(
        **about(request, risk, _new_id()),
        reason="" if withdrawn else line(form.get("reason", "")),
        withdrawn=withdrawn,
        by=request[USER],
    )
    await send(request, [entry], "withdraw_concern" if withdrawn else "raise_to_high")
    raise back_to(f"/stays/{token}")


def about(request: web.Request, record: Risk | Fall, name: str) -> dict[str, Any]:
    now = request.app[BOARD].clock()
    return {"patient": record.patient, "stay": record.stay or "", "id": name, "at": now, "known_at": now}


def care_entry(request: web.Request, kind: type[E], record: Risk | Fall, replaces: tuple[str, ...], **fields: Any) -> E:
    return kind(**about(request, record, _new_id()), by=request[USER], replaces=replaces, **fields)


def _new_id() -> str:
    """Each entry has an id of its own, so that none overwrites another."""
    return f"{FROM_THE_BOARD}{secrets.token_hex(8)}"


def line(typed: object) -> str:
    return _at_most(" ".join(_clean(typed).split()), LINE_CHARACTERS)


def paragraph(typed: object) -> str:
    lines = (" ".join(one.split()) for one in _clean(typed).splitlines())
    return _at_most("\n".join(filter(None, lines)), PARAGRAPH_CHARACTERS)


def choice(form: Any, name: str, allowed: Collection[str]) -> str:
    if (chosen := str(form.get(name))) not in allowed:
        raise web.HTTPBadRequest(text=f"`{name}` must be one of {', '.join(allowed)}.")
    return chosen


def listed(form: Any, name: str) -> tuple[str, ...]:
    if len(values := form.getall(name, [])) > MOST_LISTED:
        raise web.HTTPBadRequest(text=f"`{name}` can be given at most {MOST_LISTED} times.")
    return tuple(_at_most(_clean(value), LINE_CHARACTERS) for value in values)


def _clean(typed: object) -> str:
    if not isinstance(typed, str):
        raise web.HTTPBadRequest(text="Send text, not a file.")
    return "".join(one for one in typed.encode(errors="replace").decode() if one >= " " or one.isspace())


def _at_most(text: str, characters: int) -> str:
    if len(text) > characters:
        raise web.HTTPBadRequest(text=f"Keep it to {characters} characters of text.")
    return text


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
