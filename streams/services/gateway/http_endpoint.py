"""Takes FHIR, HL7 v2 and Fallwatch events by POST or PUT, on any path. The body shows which it is."""

import logging
from collections.abc import Callable
from itertools import islice

from aiohttp import web

from schemas.limits import MESSAGE_BYTES
from schemas.read.hl7.er7 import BOM, PADDING
from schemas.settings.gateway import Gateway, MllpListener
from streams.services.gateway.budget import Budget, OverBudget
from streams.services.gateway.http_access import Access, Refusal
from streams.services.gateway.http_body import BodyTooLarge, BrokenBody, awaits_consent, body_of
from streams.services.gateway.mllp_frames import HEAD_BYTES, Frame
from streams.services.gateway.receiver import OVER_SIZE, Receiver, Verdict
from streams.services.gateway.store import NotStored

HL7_RULES = MllpListener(ack="original")
HL7_TYPE = "x-application/hl7-v2+er7"
MALFORMED = ("bad_json", "not_a_message", "bad_event")
ISSUES_LISTED = 20
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 405: {"Allow": "POST, PUT"}, 503: {"Retry-After": "5"}}

log = logging.getLogger(__name__)


class HttpEndpoint:
    def __init__(self, settings: Gateway, receiver: Receiver, budget: Budget) -> None:
        self._settings, self._receiver, self._budget = settings, receiver, budget
        self._access = Access(settings.http.token_file)
        # There is no access log, because a path can hold a patient's id.
        self.protocol = web.Server(self._handle, access_log=None, keepalive_timeout=settings.message_seconds)

    async def stop(self, seconds: float) -> None:
        self.protocol.pre_shutdown()
        await self.protocol.shutdown(seconds / 2)  # aiohttp waits this long twice

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        source = f"{request.remote} on HTTP port {self._settings.http.port}"
        try:
            self._access.check(request)
            if request.method not in ("POST", "PUT"):
                raise Refusal(405, "not-supported", "Send messages by POST or PUT. Nothing can be read or deleted.")
            with self._budget.share() as hold:
                return await self._receive(await self._body(request, hold, source), source)
        except NotStored:
            refusal = Refusal(503, "no-store", "Kafka did not confirm that it has the message. Send it again.")
        except OverBudget:
            refusal = Refusal(503, "throttled", "Other large messages fill the gateway's buffer. Send it again.")
        except Refusal as raised:
            refusal = raised.with_traceback(None)  # its frames hold the body
        log.warning("refused a request", extra={"source": source, "status": refusal.status, "cause": str(refusal)})
        response = _outcome(refusal.status, [_issue("error", refusal.code, str(refusal))])
        response.force_close()
        return response

    async def _body(self, request: web.BaseRequest, hold: Callable[[int], None], source: str) -> bytes:
        """A body that is too large is a dead letter, unless its sender was stopped before sending it."""
        if awaits_consent(request) and (request.content_length or 0) > MESSAGE_BYTES:
            raise _too_long(OVER_SIZE)
        try:
            return await body_of(request, MESSAGE_BYTES, self._settings.message_seconds, hold)
        except TimeoutError:
            raise Refusal(408, "timeout", "The body did not arrive within message_seconds.") from None
        except BrokenBody as error:
            raise Refusal(400, "structure", str(error)) from None
        except BodyTooLarge as error:
            await self._receiver.too_large(error.start, source)
            raise _too_long(OVER_SIZE) from None

    async def _receive(self, body: bytes, source: str) -> web.Response:
        if not body.strip(PADDING):
            raise Refusal(
                400, "required", "The body is empty. A Subscription needs a payload of application/fhir+json."
            )
        if body[:HEAD_BYTES].removeprefix(BOM).lstrip(PADDING)[:3] in (b"MSH", b"FHS", b"BHS"):
            outcome, ack = await self._receiver.hl7(Frame(body), source, HL7_RULES)
            status = {"rejected": 400, "lost": 413}.get(outcome, 200)
            return web.Response(status=status, body=ack, content_type=HL7_TYPE)
        return _summary(await self._receiver.json(body, source))


def _summary(verdicts: list[Verdict]) -> web.Response:
    """Only a body with nothing well formed in it is an error, since a Subscription stops at one."""
    if verdicts[0].outcome == "lost":
        raise _too_long(verdicts[0].reason)
    is_error = all(verdict.code in MALFORMED for verdict in verdicts)
    faults = (
        _issue("error" if is_error else "warning", "invalid", f"Message {n} is a dead letter: {verdict.reason}.")
        for n, verdict in enumerate(verdicts, 1)
        if verdict.code
    )
    totals = f"Messages stored: {len(verdicts)}. Dead letters among them: {sum(bool(one.code) for one in verdicts)}."
    issues = [*islice(faults, ISSUES_LISTED), _issue("information", "informational", totals)]
    return _outcome(400 if is_error else 200, issues)


def _too_long(reason: str) -> Refusal:
    return Refusal(413, "too-long", f"Not stored: {reason}.")


def _issue(severity: str, code: str, text: str) -> dict[str, str]:
    return {"severity": severity, "code": code, "diagnostics": text}


def _outcome(status: int, issues: list[dict[str, str]]) -> web.Response:
    resource = {"resourceType": "OperationOutcome", "issue": issues}
    return web.json_response(resource, status=status, headers=HEADERS.get(status), content_type="application/fhir+json")
