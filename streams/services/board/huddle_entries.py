"""What staff record after a fall: NAIF's checks with their times, and the huddle's answers."""

from datetime import UTC, datetime, timedelta
from typing import Any, get_args

from aiohttp import web

from models.patient.fall_entries import CHECK_NAMES, QUESTIONS
from schemas.records.events import CheckState, FallCheck, HuddleAnswer
from schemas.records.outputs import Fall, digest
from streams.services.board.board import BOARD
from streams.services.board.entries import back_to, care_entry, choice, line, listed, paragraph, send
from streams.services.board.guard import needs
from streams.services.board.pages import found

EARLY = timedelta(hours=2)
"""A report's time may be rough, so a check may be timed this long before the fall."""
AHEAD = timedelta(minutes=5)

routes = web.RouteTableDef()


@routes.post("/falls/{fall}/check")
@needs("plan")
async def check(request: web.Request) -> web.Response:
    form, fall = await request.post(), _fall(request)
    name, state = choice(form, "check", CHECK_NAMES), choice(form, "state", get_args(CheckState))
    note = "" if state == "to_do" else line(form.get("note", ""))
    if state == "not_done" and not note:
        raise web.HTTPBadRequest(text="Say in the note why it was not done.")
    done_at = _done_at(request, fall, form.get("date", ""), form.get("time", "")) if state == "done" else None
    fields = {"check": name, "state": state, "done_at": done_at, "note": note}
    entry = care_entry(request, FallCheck, fall, listed(form, "replaces"), **_naming(fall), **fields)
    await send(request, [entry], "record_check", fall=fall.fall, check=name, state=state)
    raise back_to(f"/falls/{fall.fall}")


@routes.post("/falls/{fall}/huddle")
@needs("plan")
async def answers(request: web.Request) -> web.Response:
    """Only the answers that differ from what the form was drawn with are sent, so the rest stay their authors'."""
    form, fall = await request.post(), _fall(request)
    texts = {question: paragraph(form[f"text-{question}"]) for question in QUESTIONS if f"text-{question}" in form}
    entries = [
        care_entry(request, HuddleAnswer, fall, listed(form, f"replaces-{q}"), **_naming(fall), question=q, text=text)
        for q, text in texts.items()
        if digest(text) != form.get(f"was-{q}", digest(""))
    ]
    if entries:
        await send(request, entries, "record_huddle", fall=fall.fall, questions=[one.question for one in entries])
    raise back_to(f"/falls/{fall.fall}")


def _fall(request: web.Request) -> Fall:
    """What was being typed when a fall was linked to another goes to that one."""
    history = request.app[BOARD].history
    fall = found(history.fall(request.match_info["fall"]))
    fall = (fall.same_as and history.fall(fall.same_as)) or fall
    if fall.is_only_coded or not (fall.evidence or fall.reports):
        raise web.HTTPConflict(text="No report or note tells of this fall now, so nothing can be recorded with it.")
    return fall


def _naming(fall: Fall) -> dict[str, Any]:
    return {"fall": fall.fall, "accounts": (*fall.reports, *(account.id for account in fall.accounts))}


def _done_at(request: web.Request, fall: Fall, date: object, time: object) -> datetime | None:
    """In the hour that repeats when the clocks go back, the first reading that is after the fall is taken."""
    if not time:
        return None
    board = request.app[BOARD]
    zone, earliest = board.zone_of(fall), fall.before.at if fall.before else fall.at
    try:
        typed = datetime.strptime(f"{date} {time}", "%Y-%m-%d %H:%M").replace(tzinfo=zone)
        first, second = (typed.replace(fold=fold).astimezone(UTC) for fold in (0, 1))
    except (ValueError, OverflowError):
        raise web.HTTPBadRequest(text="Give the date and the time, like 2026-03-02 and 14:30.") from None
    at = first if first >= earliest else max(first, second)
    if at < earliest - EARLY:
        raise web.HTTPBadRequest(text="That is before the fall. Check the date, above all if midnight had passed.")
    if at > board.clock() + AHEAD:
        raise web.HTTPBadRequest(text="That time has not come yet. Check the date and the time.")
    return at
