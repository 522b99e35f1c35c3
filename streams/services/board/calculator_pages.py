"""The calculator, as a form and as JSON. Both are posted, so that the details stay out of addresses."""

import re
from typing import Any, get_args

import msgspec
from aiohttp import web

from schemas.errors import UserError
from schemas.records.events import Service, Source
from schemas.records.outputs import to_json
from streams.services.board.board import BOARD, Board
from streams.services.board.calculator import Details, Result, calculate, typed_measures
from streams.services.board.guard import needs

CHOICES = {"sex": ("female", "male", "other"), "service": get_args(Service), "source": get_args(Source)}
LISTS = ("diagnoses", "drugs", "new_drugs")

routes = web.RouteTableDef()


@routes.get("/calculator")
@routes.post("/calculator")
@needs("sign_on")
async def calculator(request: web.Request) -> web.Response:
    board, form = request.app[BOARD], await request.post()
    result, mistake = None, ""
    if request.method == "POST":
        try:
            result = _score(board, msgspec.convert(_typed(form), Details, strict=False))
        except (msgspec.ValidationError, UserError) as error:
            mistake = str(error)
    shown: dict[str, Any] = {"form": form, "choices": CHOICES, "result": result, "mistake": mistake}
    shown |= {"conditions": list(board.site.triggers.by_group), "measures": typed_measures(board.site)}
    shown["facilities"] = [name for name in board.site.facilities if board.site.at(name) is not board.site]
    return board.page(request, "calculator", 400 if mistake else 200, result.risk.facility if result else None, **shown)


@routes.post("/api/score")
@needs("sign_on")
async def score(request: web.Request) -> web.Response:
    try:
        result = _score(request.app[BOARD], msgspec.json.decode(await request.read(), type=Details))
    except (msgspec.DecodeError, UnicodeDecodeError, UserError) as error:
        return web.json_response({"error": str(error)}, status=400)
    return web.Response(body=to_json(result), content_type="application/json")


def _score(board: Board, details: Details) -> Result:
    return calculate(details, board.clock(), board.site, board.bundle)


def _typed(form: Any) -> dict[str, Any]:
    """Return the form in the shape of the JSON. An empty field is not known."""
    details: dict[str, Any] = {"measures": {}, "conditions": form.getall("conditions", [])}
    for name, value in form.items():
        if name == "conditions" or not (text := str(value).strip()):
            continue
        if name in LISTS:
            details[name] = [part.strip() for part in re.split(r"[,;\n]", text) if part.strip()]
        elif name in Details.__struct_fields__ and name != "measures":
            details[name] = text
        else:
            details["measures"][name] = text
    return details
