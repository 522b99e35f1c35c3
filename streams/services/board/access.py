"""Who may use the board, and from where."""

import hmac

from aiohttp import web
from yarl import URL

from schemas.errors import UserError
from schemas.settings.board import Board
from schemas.settings.loopback import is_loopback

SECRET_HEADER = "X-Fallwatch-Proxy-Secret"
SHORTEST_SECRET = 32
LOCAL_USER = "local"
FORWARDING = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")
PROTECTIONS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Gate:
    def __init__(self, board: Board) -> None:
        self._user_header = board.user_header
        self._groups_header, self._separator = board.groups_header, board.groups_separator
        self._secret = b""
        if file := board.proxy_secret_file:
            try:
                self._secret = file.read_bytes().strip()
            except OSError as error:
                raise UserError(f"proxy_secret_file under [board] cannot be read: {error}") from None
            if len(self._secret) < SHORTEST_SECRET:
                raise UserError(
                    f"{file} holds under {SHORTEST_SECRET} characters: fill it from `openssl rand -hex 32`."
                )

    def admit(self, request: web.Request) -> str:
        """Return the user's name, or a refusal."""
        user = self._signed_in(request) if self._user_header else _local_user(request)
        if request.method not in ("GET", "HEAD") and _is_cross_site(request):
            raise web.HTTPForbidden(text="This form was sent from another site, so it was not accepted.")
        return user

    def groups(self, request: web.Request) -> set[str]:
        """Return the groups of a user who has been admitted.

        As with the user, a second header may be the browser's own.
        """
        if len(headers := request.headers.getall(self._groups_header, [""])) != 1:
            raise web.HTTPUnauthorized(text="The sign-on proxy must send your groups in one header. Tell IT.")
        return {group.strip() for group in headers[0].split(self._separator)}

    def _signed_in(self, request: web.Request) -> str:
        """A second user header may be the browser's own, which the proxy added to and did not replace."""
        offered = request.headers.get(SECRET_HEADER, "").encode(errors="replace")
        users = request.headers.getall(self._user_header, [])
        if not hmac.compare_digest(offered, self._secret) or len(users) != 1 or not users[0].strip():
            raise web.HTTPUnauthorized(text="Open the board through the hospital's sign-on page.")
        return users[0].strip().encode(errors="replace").decode()[:200]


def _local_user(request: web.Request) -> str:
    """Another site can point its own name at loopback, but then the browser sends that name as the host."""
    try:
        host = URL(f"//{request.host}").host or ""
    except ValueError:
        host = ""
    if not is_loopback(host) or any(name in request.headers for name in FORWARDING):
        raise web.HTTPForbidden(text="With no login set up, the board answers only at localhost, and not to a proxy.")
    return LOCAL_USER


def _is_cross_site(request: web.Request) -> bool:
    """Browsers set these headers themselves. With neither, it is from a program, which has no one's cookies."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != request.host
