"""The service's addresses. Nothing is read or said until the caller's token has been checked."""

import logging
import time
from urllib.parse import urlsplit

import orjson
from aiohttp import web

from schemas.settings.cds import Cds
from streams.runtime import metrics
from streams.services.cds.advisor import Advisor
from streams.services.cds.calls import HOOKS, Feedback, Json, Refusal, discovery, read_body, read_call
from streams.services.cds.feedback import Ledger
from streams.services.cds.tokens import Tokens
from streams.services.gateway.http_body import BodyTooLarge, BrokenBody, body_of

BODY_BYTES = 2**20
BODY_SECONDS = 10
IDLE_SECONDS = 75
METHODS = {
    "/cds-services": "GET",
    **{f"/cds-services/{name}{rest}": "POST" for name in HOOKS for rest in ("", "/feedback")},
}
HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "Vary": "Origin"}
ON_REFUSAL = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "5"}}
PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST",
    "Access-Control-Allow-Headers": "Authorization, Content-Type",
    "Access-Control-Max-Age": "600",
}

log = logging.getLogger(__name__)


class Endpoint:
    def __init__(self, settings: Cds, tokens: Tokens, advisor: Advisor, ledger: Ledger) -> None:
        self._settings, self._tokens, self._advisor, self._ledger = settings, tokens, advisor, ledger
        self._prefix = urlsplit(settings.url).path
        self.protocol = web.Server(self._handle, access_log=None, keepalive_timeout=IDLE_SECONDS)

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        """A proxy may pass the path of the base address on, or take it off."""
        began = time.perf_counter()
        path = request.path if request.path in METHODS else request.path.removeprefix(self._prefix)
        if request.method == "OPTIONS" and path in METHODS:
            response = web.Response(status=204, headers=PREFLIGHT)
        else:
            response = await self._respond(request, path)
            metrics.CDS_CALLS.labels(response.status).inc()
            metrics.CDS_SECONDS.observe(time.perf_counter() - began)
        response.headers.update(HEADERS)
        if (origin := request.headers.get("Origin")) in self._settings.origins:
            response.headers["Access-Control-Allow-Origin"] = origin
        return response

    async def _respond(self, request: web.BaseRequest, path: str) -> web.Response:
        try:
            return _json(await self._answer(request, path))
        except Refusal as refusal:
            log.warning(
                "refused a call", extra={"peer": request.remote, "status": refusal.status, "cause": str(refusal)}
            )
            response = _json({"error": str(refusal)}, refusal.status)
            response.headers.update(ON_REFUSAL.get(refusal.status, {}))
            if refusal.status == 405:
                response.headers["Allow"] = METHODS[path]
            response.force_close()
            return response

    async def _answer(self, request: web.BaseRequest, path: str) -> Json:
        if path not in METHODS:
            raise Refusal(404, "There is no such service. GET /cds-services lists them.")
        if request.method != METHODS[path]:
            raise Refusal(405, f"Use {METHODS[path]}.")
        issuer = await self._tokens.admit(request.headers.get("Authorization", ""), self._settings.url + path)
        if request.method == "GET":
            return discovery()
        body = await _body(request)
        if path.endswith("/feedback"):
            return {"recorded": await self._ledger.record(read_body(body, Feedback).feedback)}
        cards = self._advisor.answer(read_call(body, HOOKS[path.rpartition("/")[2]]), issuer)
        self._ledger.count(cards)
        return {"cards": cards}


async def _body(request: web.BaseRequest) -> bytes:
    try:
        return await body_of(request, BODY_BYTES, BODY_SECONDS)
    except TimeoutError:
        raise Refusal(408, f"The body did not arrive within {BODY_SECONDS} seconds.") from None
    except BrokenBody as error:
        raise Refusal(400, str(error)) from None
    except BodyTooLarge:
        raise Refusal(413, f"The body is larger than {BODY_BYTES // 2**20} MiB.") from None


def _json(content: Json, status: int = 200) -> web.Response:
    return web.Response(body=orjson.dumps(content), status=status, content_type="application/json")
