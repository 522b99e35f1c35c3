"""Checks the signed JWT that comes with every call, as "Trusting CDS Clients" in the specification says."""

import heapq
import time
from typing import Any

import jwt

from schemas.records.outputs import digest
from schemas.settings.cds import Cds
from streams.services.cds.calls import Refusal
from streams.services.cds.keys import Keys

CLAIMS = ["iss", "aud", "exp", "iat", "jti"]
FAST_CLOCK_SECONDS = 60
OLDEST_SECONDS = 900
"""A token that was issued longer ago is refused whatever its `exp`, which bounds how long its `jti` is remembered."""
CAUSES: dict[type[Exception], str] = {
    jwt.InvalidSignatureError: "its signature is wrong",
    jwt.ExpiredSignatureError: "it has expired",
    jwt.ImmatureSignatureError: "its iat or nbf is in the future, so check both clocks",
    jwt.MissingRequiredClaimError: f"it needs each of {', '.join(CLAIMS)}",
}


class Tokens:
    def __init__(self, settings: Cds) -> None:
        self.keys = {client.issuer: Keys(client) for client in settings.clients}
        self._started_at = int(time.time())
        self._used: set[str] = set()
        self._lapsing: list[tuple[float, str]] = []

    async def admit(self, authorization: str, endpoint: str) -> str:
        """Return the issuer of a token that is for this endpoint and has not been used, or raise a Refusal."""
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer":
            raise Refusal(401, "Send a signed JWT as `Authorization: Bearer`.")
        try:
            claims = await self._verified(token.strip(), endpoint)
        except jwt.InvalidAudienceError:
            raise _refused(f"its aud must be {endpoint}") from None
        except (jwt.PyJWTError, ValueError, TypeError, OverflowError, RecursionError) as error:
            raise _refused(CAUSES.get(type(error), "it is not a well-formed JWT")) from None
        self._use_once(claims)
        return str(claims["iss"])

    async def _verified(self, token: str, endpoint: str) -> dict[str, Any]:
        """What is read before the signature is checked only chooses among the keys that the site file names."""
        unverified = jwt.decode_complete(token, options={"verify_signature": False})
        header, issuer = unverified["header"], unverified["payload"].get("iss")
        if header.get("typ") != "JWT" or "kid" not in header:
            raise _refused("its header needs a kid, and JWT as its typ")
        if not (keys := self.keys.get(issuer)):
            raise _refused("its iss is not the issuer of a client under [cds]")
        client = keys.client
        if client.jwks_url and header.get("jku", client.jwks_url) != client.jwks_url:
            raise _refused("its jku is not the client's jwks_url")
        if not (key := await keys.find(header["kid"])):
            raise _refused("its kid is not among the client's keys")
        if (alg := header.get("alg")) not in key:
            raise _refused("its alg is not one that its key signs with")
        claims = jwt.decode(token, key[alg], [alg], {"require": CLAIMS}, audience=endpoint, leeway=FAST_CLOCK_SECONDS)
        if client.tenants and claims.get("tenant") not in client.tenants:
            raise _refused("its tenant is not one of the client's")
        return claims

    def _use_once(self, claims: dict[str, Any]) -> None:
        """Nothing is awaited here, so of two calls with one token only the first is let in."""
        now, issued_at, expires_at = time.time(), int(claims["iat"]), int(claims["exp"])
        lapses_at = min(expires_at, issued_at + OLDEST_SECONDS)
        if lapses_at <= now:
            raise _refused(f"it has expired, or was issued over {OLDEST_SECONDS // 60} minutes ago")
        if issued_at < self._started_at:
            raise _refused("it was issued before the service started, so it may have been used")
        while self._lapsing and self._lapsing[0][0] <= now:
            self._used.remove(heapq.heappop(self._lapsing)[1])
        if (name := digest(ascii([claims["iss"], claims["jti"]]))) in self._used:
            raise _refused("its jti has been used")
        self._used.add(name)
        heapq.heappush(self._lapsing, (lapses_at, name))


def _refused(cause: str) -> Refusal:
    return Refusal(401, f"The token is refused: {cause}.")
