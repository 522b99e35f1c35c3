"""A client's public keys, from the file or the address that the site file gives, and from nowhere else."""

import asyncio
import logging
import ssl
import time
from typing import Any

import aiohttp
import jwt
import orjson

from schemas.errors import UserError
from schemas.settings.cds import CdsClient

RSA_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512")
CURVE_ALGORITHMS = {"P-256": ("ES256",), "P-384": ("ES384",), "P-521": ("ES512",)}
LEAST_RSA_BITS = 2048
SET_BYTES = 2**18
FETCH_SECONDS = 3
REFRESH_SECONDS = 300
RETRY_SECONDS = 10
"""A token with an unknown `kid` has the keys read again, but no more often than this."""
TRUSTED_SECONDS = 24 * 3600
"""Keys that can no longer be read may have been revoked, so they are given up after this long."""

log = logging.getLogger(__name__)


Key = dict[str, jwt.PyJWK]
"""One public key, under each algorithm that it may sign with."""


class Keys:
    def __init__(self, client: CdsClient) -> None:
        """This raises a UserError if a file that the client names cannot be used."""
        self.client = client
        self.trouble = ""
        self._keys: dict[str, Key] = {}
        self._read_at = self._tried_at = float("-inf")
        self._reading = asyncio.Lock()
        try:
            self._tls = ssl.create_default_context(cafile=client.ca_file) if client.jwks_url else None
            if client.keys_file:
                self._keys, self._read_at = read_key_set(client.keys_file.read_bytes()), time.monotonic()
        except (OSError, ValueError) as error:
            raise UserError(self._failure(error)) from None

    async def find(self, kid: str) -> Key | None:
        if kid not in self._keys:
            await self.refresh(RETRY_SECONDS)
        return self._keys.get(kid)

    async def keep_fresh(self) -> None:
        while True:
            await self.refresh(RETRY_SECONDS)
            await asyncio.sleep(RETRY_SECONDS if self.trouble else REFRESH_SECONDS)

    async def refresh(self, unless_within: float = 0) -> None:
        """Read the keys again, unless that was tried within so many seconds."""
        async with self._reading:
            if time.monotonic() - self._tried_at < unless_within:
                return
            try:
                raw = self.client.keys_file.read_bytes() if self.client.keys_file else await self._fetch()
                self._keys, self._read_at, self.trouble = read_key_set(raw), time.monotonic(), ""
            except (OSError, ValueError, aiohttp.ClientError) as error:
                self.trouble = self._failure(error)
                log.warning("a client's keys cannot be read", extra={"cause": self.trouble})
                if time.monotonic() - self._read_at > TRUSTED_SECONDS:
                    self._keys = {}
            self._tried_at = time.monotonic()

    async def _fetch(self) -> bytes:
        assert self.client.jwks_url and self._tls
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(FETCH_SECONDS)) as session,
            session.get(self.client.jwks_url, allow_redirects=False, ssl=self._tls) as response,
        ):
            if response.status != 200:
                raise ValueError(f"it answered {response.status}")
            raw = b""
            async for chunk in response.content.iter_any():
                if len(raw := raw + chunk) > SET_BYTES:
                    raise ValueError(f"it is larger than {SET_BYTES // 1024} KiB")
            return raw

    def _failure(self, error: Exception) -> str:
        source, cause = self.client.keys_file or self.client.jwks_url, str(error) or type(error).__name__
        return f"The keys of {self.client.issuer} under [cds] cannot be read from {source}: {cause}."


def read_key_set(raw: bytes) -> dict[str, Key]:
    """Return the signing keys by their `kid`. A set may also hold keys for other uses, which are passed over."""
    try:
        listed = [dict(one) for one in orjson.loads(raw)["keys"]]
    except (ValueError, TypeError, KeyError):
        raise ValueError('it is not a JWK Set, which is JSON such as {"keys": [...]}') from None
    if any("d" in one for one in listed):
        raise ValueError("it holds a private key, which only the client may have")
    keys = {one["kid"]: key for one in listed if isinstance(one.get("kid"), str) and (key := _signing_key(one))}
    if not keys:
        raise ValueError(f"it has no signing key with a kid, either EC or RSA of {LEAST_RSA_BITS} bits or more")
    return keys


def _signing_key(jwk: dict[str, Any]) -> Key | None:
    """The kind of key decides the algorithms, so that a token cannot choose `none` or a shared secret."""
    by_kind = {"RSA": RSA_ALGORITHMS, "EC": CURVE_ALGORITHMS.get(str(jwk.get("crv")), ())}
    algorithms = tuple(name for name in by_kind.get(str(jwk.get("kty")), ()) if jwk.get("alg", name) == name)
    if not algorithms or jwk.get("use", "sig") != "sig":
        return None
    try:
        key = {name: jwt.PyJWK(jwk, name) for name in algorithms}
    except (jwt.PyJWTError, ValueError, TypeError):
        return None
    return key if jwk["kty"] == "EC" or key[algorithms[0]].key.key_size >= LEAST_RSA_BITS else None
