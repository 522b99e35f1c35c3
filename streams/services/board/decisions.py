"""What reviewers decide about a fall: a verdict, a link, a split, or its time and harm. Each names what they saw."""

from datetime import UTC, datetime, timedelta
from typing import Any, get_args

from aiohttp import web
from msgspec.structs import replace

from models.patient.stays import LEAD_IN
from schemas.records.events import Account, FallCorrection, Harm, Verdict
from schemas.records.outputs import Fall, digest
from streams.services.board.board import BOARD, USER
from streams.services.board.database import stay_token
from streams.services.board.entries import about, back_to, choice, send
from streams.services.board.guard import WARDS, needs
from streams.services.board.pages import found
from streams.services.board.review import UNDECIDED, accounts_of, standing_of, token_of

VERDICTS = ("confirm", "dismiss", "undo")
KEEPS_ITS_ID = ("reported", "confirmed", "suspected", "doubtful")
"""Of two falls that are linked, the one whose status comes first here keeps its id."""
LONGEST_AGO = timedelta(days=365)

routes = web.RouteTableDef()


@routes.post("/falls/{fall}/verdict")
@needs("review")
async def verdict(request: web.Request) -> web.Response:
    form, fall = await request.post(), _fall(request)
    chosen = choice(form, "verdict", VERDICTS)
    if fall.reports or not fall.evidence:
        raise web.HTTPConflict(text="This fall no longer needs a review: it has been reported, or its note withdrawn.")
    given, by, at = _last_verdict(request, fall)
    if given != chosen:
        is_stale = form.get("standing", standing_of(fall)) != standing_of(fall) or _awaited(request, fall)
        if given != "undo" and (chosen != "undo" or (is_stale and by != request[USER])):
            zone = request.app[BOARD].zone_of(fall)
            raise web.HTTPConflict(
                text=f"{by or 'A reviewer'} {given}ed this fall at {at.astimezone(zone):%H:%M}"
                ", so your decision was not saved. To change theirs, press Undo first."
            )
        entry = Verdict(
            **_about(request, fall, fall.fall),
            confirmed=chosen == "confirm",
            withdrawn=chosen == "undo",
            accounts=_seen(form, fall) if fall.accounts and chosen != "undo" else (),
        )
        await _decide(request, [fall], [entry], f"{chosen}_fall")
    if form.get("from") == "script":
        return web.Response(status=204)
    if form.get("from") == "huddle":
        raise back_to(f"/falls/{fall.fall}")
    back = back_to("/review", ward=str(form.get("ward", "")))
    back.headers["Location"] += f"#fall-{fall.fall}"
    raise back


@routes.post("/falls/{fall}/correct")
@needs("review")
async def correct(request: web.Request) -> web.Response:
    form = await request.post()
    fall = _open_to_correction(request, _fall(request), form.get("standing"))
    if (harm := form.get("harm") or None) not in (None, *get_args(Harm)):
        raise web.HTTPBadRequest(text=f"`harm` must be one of {', '.join(get_args(Harm))}.")
    entry = _correction(request, fall, fall.fall, _seen(form, fall))
    entry = replace(entry, fell_at=_fell_at(request, fall, form.get("at", "")), harm=harm)
    await _decide(request, [fall], [entry], "correct_fall")
    raise back_to(f"/falls/{fall.fall}")


@routes.post("/falls/{fall}/link")
@needs("review")
async def link(request: web.Request) -> web.Response:
    form = await request.post()
    fall = _open_to_correction(request, _fall(request), form.get("standing"))
    history = request.app[BOARD].history
    other = history.fall(str(form.get("other", "")))
    is_theirs = other is not None and request[WARDS].has_any(history.wards_of(other))
    if other is None or other.patient != fall.patient or other.fall == fall.fall or not is_theirs:
        raise web.HTTPBadRequest(text="Choose another of this patient's falls, on a ward that you review.")
    both = [fall, _open_to_correction(request, other, None)]
    kept, joined = sorted(both, key=lambda one: (KEEPS_ITS_ID.index(one.status), one.at))
    entry = _correction(request, kept, kept.fall, (*_seen(form, fall), *accounts_of(other)))
    if joined.corrected:
        entry.fell_at, entry.harm = entry.fell_at or joined.corrected.fell_at, entry.harm or joined.corrected.harm
    await _decide(request, both, [entry], "link_falls")
    raise back_to(f"/falls/{kept.fall}")


@routes.post("/falls/{fall}/split")
@needs("review")
async def split(request: web.Request) -> web.Response:
    """The fall's id stays with its report, or else with the account that it was named for."""
    form = await request.post()
    fall = _open_to_correction(request, _fall(request), form.get("standing"))
    seen, ticked = _seen(form, fall), form.getall("part", [])
    parts = [tuple(one for one in seen if (token_of(one) in ticked) == side) for side in (False, True)]
    if fall.is_only_coded:
        raise web.HTTPConflict(text="Coding does not say how many falls there were. Report each other one.")
    if not all(parts):
        raise web.HTTPBadRequest(text="Tick the notes and reports of the other fall, and leave at least one unticked.")
    kept, parted = sorted(parts, key=lambda part: (all(a.passage for a in part), all(a.id != fall.fall for a in part)))
    name, history = parted[0].id, request.app[BOARD].history
    while (held := history.fall(name)) and (held.evidence or held.reports):
        name = digest(name)
    new = replace(_correction(request, fall, name, parted), fell_at=None, harm=None)
    await _decide(request, [fall], [_correction(request, fall, fall.fall, kept), new], "split_fall")
    raise back_to(f"/falls/{fall.fall}")


def _fall(request: web.Request) -> Fall:
    return found(request.app[BOARD].history.fall(request.match_info["fall"]))


def _awaited(request: web.Request, fall: Fall) -> Verdict | FallCorrection | None:
    board = request.app[BOARD]
    return board.sent.awaited(fall, board.clock())


def _last_verdict(request: web.Request, fall: Fall) -> tuple[str, str, datetime]:
    """Return what was last chosen, by whom and when. A fall that is undecided is as if its verdict had been undone."""
    if isinstance(sent := _awaited(request, fall), Verdict):
        return "undo" if sent.withdrawn else "confirm" if sent.confirmed else "dismiss", sent.reviewer, sent.at
    chosen = "undo" if fall.status in UNDECIDED else fall.status.removesuffix("ed")
    return (chosen, fall.review.by, fall.review.at) if fall.review else (chosen, "", fall.as_of or fall.at)


def _open_to_correction(request: web.Request, fall: Fall, standing: object) -> Fall:
    if fall.status == "dismissed":
        raise web.HTTPConflict(text="That fall has been dismissed, or is now part of another. Nothing was saved.")
    if (sent := _awaited(request, fall)) or standing not in (None, standing_of(fall)):
        made = [(one.at, one.by) for one in (fall.review, fall.corrected) if one]
        by = sent.reviewer if sent else max(made)[1] if made else ""
        raise web.HTTPConflict(text=f"{by or 'A reviewer'} has just changed this fall. Look at it again first.")
    return fall


def _seen(form: Any, fall: Fall) -> tuple[Account, ...]:
    """Return the accounts that the form was drawn with. A program that names none is taken to have seen them all."""
    if not (tokens := form.getall("saw", [])):
        return accounts_of(fall)
    if not (seen := tuple(account for account in accounts_of(fall) if token_of(account) in tokens)):
        raise web.HTTPConflict(text="The note has changed since this page showed it. Reload, and read it again.")
    return seen


def _fell_at(request: web.Request, fall: Fall, typed: object) -> datetime | None:
    board = request.app[BOARD]
    if not typed:
        return None
    zone = board.zone_of(fall)
    if not fall.between and typed == f"{fall.at.astimezone(zone):%Y-%m-%dT%H:%M}":
        return fall.corrected.fell_at if fall.corrected else None
    try:
        at = datetime.fromisoformat(str(typed))
        at = at.replace(tzinfo=at.tzinfo or zone).astimezone(UTC)
    except (ValueError, OverflowError):
        raise web.HTTPBadRequest(text="Write the time like 2026-03-02T14:30.") from None
    stay = board.history.stay(stay_token(fall.patient, fall.stay))
    earliest = stay.admitted_at - LEAD_IN if stay and stay.admitted_at else fall.at - LONGEST_AGO
    if not earliest <= at <= ((stay and stay.discharged_at) or board.clock()):
        raise web.HTTPBadRequest(text="That time is not in the patient's stay, or has not come yet.")
    return at


def _about(request: web.Request, fall: Fall, name: str) -> dict[str, Any]:
    return about(request, fall, name) | {"reviewer": request[USER]}


def _correction(request: web.Request, fall: Fall, name: str, accounts: tuple[Account, ...]) -> FallCorrection:
    """It takes the place of the fall's last correction, so it repeats that one's time and harm."""
    entry = FallCorrection(**_about(request, fall, f"correction/{name}"), fall=name, accounts=accounts)
    return replace(entry, fell_at=fall.corrected.fell_at, harm=fall.corrected.harm) if fall.corrected else entry


async def _decide(
    request: web.Request, falls: list[Fall], entries: list[Verdict | FallCorrection], action: str
) -> None:
    """The decision is noted before it is sent, so that one made meanwhile is told of it."""
    sent = request.app[BOARD].sent
    for fall in falls:
        sent.add(fall, entries[0])
    try:
        others = {"other": falls[1].fall} if len(falls) > 1 else {}
        await send(request, entries, action, fall=falls[0].fall, **others)
    except Exception:
        for fall in falls:
            sent.forget(fall)
        raise
