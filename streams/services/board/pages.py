"""The pages that show the history."""

from typing import TypeVar

from aiohttp import web

from schemas.records.outputs import OPEN, to_json
from streams.services.board.bed_days import MONTH, month_of, month_of_fall
from streams.services.board.board import BOARD, RIGHTS, USER, patient_url
from streams.services.board.charts import stay_chart
from streams.services.board.database import NO_WARD
from streams.services.board.exports import download, quality_sheet
from streams.services.board.guard import WARDS, needs
from streams.services.board.handover import changes_since, falls_since, shift_start
from streams.services.board.history import EVERYTHING, ward_scope
from streams.services.board.huddle import huddle_of
from streams.services.board.quality import LEVELS, RATED, quality_of, total, u_chart, why_left_out
from streams.services.board.review import note_labels, review_queue
from streams.services.board.ward import Row, bed_order, facility_of, is_stale, overview_of, ward_rows

T = TypeVar("T")
routes = web.RouteTableDef()


def found(record: T | None) -> T:
    if record is None:
        raise web.HTTPNotFound
    return record


def _rows_as_asked(request: web.Request, ward: str) -> list[Row]:
    board = request.app[BOARD]
    rows = ward_rows(board.history, ward, board.clock(), board.site)
    return sorted(rows, key=lambda row: bed_order(row.risk)) if request.query.get("order") == "bed" else rows


@routes.get("/")
@needs("sign_on")
async def wards(request: web.Request) -> web.Response:
    """Everyone lands here, so someone with no ward is sent on to the figures, or told why the list is empty."""
    board, mine = request.app[BOARD], request[RIGHTS].wards("wall")
    if not mine and request[RIGHTS].wards("quality"):
        raise web.HTTPFound("/quality")
    board.check_fresh(request, EVERYTHING)
    return board.page(request, "wards", wards=[one for one in board.history.census() if one.ward in mine])


@routes.get("/wards/{ward:[^/]+}")
@needs("wall")
async def ward(request: web.Request) -> web.Response:
    board, name = request.app[BOARD], request.match_info["ward"]
    board.check_fresh(request, ward_scope(name))
    rows = _rows_as_asked(request, name)
    board.audit.view(request[USER], "ward", ward=name, patients=tuple(sorted(row.risk.patient for row in rows)))
    return board.page(request, "ward", facility=facility_of(rows), ward=name, rows=rows, whole=overview_of(rows))


@routes.get("/wards/{ward:[^/]+}/handover")
@needs("see")
async def handover(request: web.Request) -> web.Response:
    board, name = request.app[BOARD], request.match_info["ward"]
    board.check_fresh(request, ward_scope(name))
    history, now = board.history, board.clock()
    rows = _rows_as_asked(request, name)
    site = board.site.at(facility := facility_of(rows))
    since = shift_start(now, site)
    left = history.left_ward(name, since.timestamp())
    patients = tuple(sorted(risk.patient for risk in (*left.values(), *(row.risk for row in rows))))
    board.audit.view(request[USER], "handover", ward=name, patients=patients)
    changes = {row.token: changes_since(history, row, since, board.site) for row in rows}
    falls = {row.token: falls_since(history, row.token, since, site) for row in rows}
    falls |= {token: falls_since(history, token, since, site, on_ward=name) for token in left}
    shown = {"rows": rows, "whole": overview_of(rows), "since": since, "changes": changes, "falls": falls, "left": left}
    return board.page(request, "handover", 200, facility, ward=name, **shown)


@routes.get("/stays/{token}")
@needs("see")
async def patient(request: web.Request) -> web.Response:
    board, token = request.app[BOARD], request.match_info["token"]
    risk, now = found(board.history.stay(token)), board.clock()
    board.check_fresh(request, ward_scope(risk.ward or NO_WARD))
    board.audit.view(request[USER], "patient", patient=risk.patient, stay=risk.stay)
    scores, is_open = board.history.scores(token), risk.status in OPEN
    if risk.band == "none":
        scores = []
    site, again = board.site.at(risk.facility), None if is_open else board.history.open_stay(risk.patient)
    return board.page(
        request,
        "patient",
        facility=risk.facility,
        token=token,
        risk=risk,
        is_open=is_open,
        readmitted=patient_url(again.patient, again.stay) if again and request[RIGHTS].may("see", again.ward) else None,
        stale=is_open and is_stale(risk, now, board.site),
        simulated=any(score.simulated for score in scores),
        chart=scores and stay_chart(scores, max(now if is_open else risk.as_of, scores[-1].as_of), site),
        alerts=board.history.open_alerts(token),
        falls=board.history.falls_in_stay(token),
    )


@routes.get("/review")
@needs("review", filtered=True)
async def review(request: web.Request) -> web.Response:
    board, name = request.app[BOARD], request.query.get("ward") or None
    board.check_fresh(request, EVERYTHING)
    queue = review_queue(board.history, board.clock(), request[WARDS].only(name))
    patients = tuple(sorted({case.fall.patient for pile in queue.values() for case in pile.cases}))
    board.audit.view(request[USER], "review", patients=patients)
    return board.page(request, "review", queue=queue, ward=name, notes_stopped="notes" in board.health.stopped)


@routes.get("/review/labels.jsonl")
@needs("review", filtered=True)
async def labels(request: web.Request) -> web.Response:
    """Serve the file that `fallwatch train --note-labels` reads."""
    board = request.app[BOARD]
    board.audit.record(request[USER], "export_labels")
    labelled = note_labels(board.history, request[WARDS])
    lines = [to_json({"id": note, "fall": fall}) + b"\n" for note, fall in labelled.items()]
    headers = {"Content-Disposition": 'attachment; filename="labels.jsonl"'}
    return web.Response(body=b"".join(lines), content_type="application/jsonl", headers=headers)


@routes.get("/falls")
@needs("see", filtered=True)
async def register(request: web.Request) -> web.Response:
    board, name = request.app[BOARD], request.query.get("ward") or None
    month = request.query.get("month") or month_of(board.clock().timestamp(), board.site.zone)
    if not MONTH.fullmatch(month):
        raise web.HTTPBadRequest(text="Write the month like 2026-03.")
    dismissed = request.query.get("show") == "dismissed"
    left_out: dict[str, str] = {}
    if dismissed:
        listed = [fall for fall, _ in board.history.falls_with("dismissed") if fall.evidence]
    else:
        held = board.history.register()
        listed, left_out = [fall for _, fall in held], {fall.fall: why_left_out(token, fall) for token, fall in held}
    listed = [fall for fall in listed if month_of_fall(fall, board.site) == month]
    wards = {fall.ward or NO_WARD for fall in listed} | {one.ward for one in board.history.census()}
    wards = {one for one in wards if one in request[WARDS]}
    listed = [fall for fall in listed if name in (None, fall.ward or NO_WARD)]
    listed = [fall for fall in listed if request[WARDS].has_any(board.history.wards_of(fall))]
    falls = sorted(listed, key=lambda fall: fall.at)[::-1]
    board.audit.view(request[USER], "falls", patients=tuple(sorted({fall.patient for fall in falls})))
    return board.page(
        request,
        "falls",
        falls=falls,
        ward=name,
        month=month,
        dismissed=dismissed,
        left_out=left_out,
        wards=sorted({*wards, name or ""} - {""}),
    )


@routes.get("/falls/{fall}")
@needs("see")
async def huddle(request: web.Request) -> web.Response:
    board = request.app[BOARD]
    fall = found(board.history.fall(request.match_info["fall"]))
    board.check_fresh(request, EVERYTHING)
    board.audit.view(request[USER], "huddle", patient=fall.patient, stay=fall.stay, fall=fall.fall)
    huddle = huddle_of(board.history, fall)
    return board.page(request, "huddle", facility=board.facility_of(fall), fall=fall, huddle=huddle)


@routes.get("/quality")
@needs("quality", filtered=True)
async def quality(request: web.Request) -> web.Response:
    board, name = request.app[BOARD], request.query.get("ward") or None
    figures = quality_of(board.history, board.clock(), board.site).within(request[WARDS])
    months = figures.by_month(name)
    return board.page(
        request,
        "quality",
        ward=name,
        figures=figures,
        month=month if (month := request.query.get("month")) in months else None,
        months=months,
        whole=total(months.values()),
        charts={rated: u_chart(months, rated) for rated in RATED},
        levels=LEVELS,
    )


@routes.get("/quality.{form:csv|xlsx}")
@needs("quality", filtered=True)
async def quality_file(request: web.Request) -> web.Response:
    board = request.app[BOARD]
    figures = quality_of(board.history, board.clock(), board.site).within(request[WARDS])
    sheet = quality_sheet(figures, request.query.get("ward") or None)
    return await download(request, "falls-by-ward-and-month", [sheet])
