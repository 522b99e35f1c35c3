"""Tokens, keys, limits and CORS, over real HTTP on loopback."""

import asyncio
import gzip
import json
import time
from contextlib import asynccontextmanager
from uuid import uuid4

import aiohttp
import jwt
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from pydantic import ValidationError

from schemas.errors import UserError
from schemas.settings.cds import Cds
from schemas.settings.site import Site
from streams.admin.broker import free_port
from streams.services.cds import keys
from streams.services.cds.calls import Refusal
from streams.services.cds.endpoint import BODY_BYTES, Endpoint
from streams.services.cds.feedback import Ledger
from streams.services.cds.tokens import Tokens
from streams.services.gateway.listening import Port
from streams.services.roles import SERVICES, Role, roles_of
from tests.streams.services.cds.ehr import ISSUER, OLD, SETTINGS, Ehr, call, draft

EC, OTHER, RSA = *(ec.generate_private_key(ec.SECP384R1()) for _ in "ab"), rsa.generate_private_key(65537, 2048)
DISCOVERY, SIGN = "/cds-services", "/cds-services/fallwatch-order-sign"
AUDIENCE = SETTINGS["url"] + DISCOVERY


def jwk(key, kid):
    kind = jwt.algorithms.ECAlgorithm if hasattr(key, "curve") else jwt.algorithms.RSAAlgorithm
    return kind.to_jwk(key, as_dict=True) | {"kid": kid}


def bearer(key=EC, alg="ES384", header=None, **changes):
    """`iat`, `exp` and `nbf` are in seconds from now, and a claim of None is left out."""
    claims = {"iss": ISSUER, "aud": AUDIENCE, "iat": 0, "exp": 300, "jti": str(uuid4()), "tenant": "elm"} | changes
    claims = {name: value for name, value in claims.items() if value is not None}
    claims |= {name: int(time.time()) + claims[name] for name in ("iat", "exp", "nbf") if name in claims}
    signer = key and jwt.PyJWK(key if isinstance(key, dict) else jwk(key, ""), alg)
    return "Bearer " + jwt.api_jws.encode(json.dumps(claims).encode(), signer, alg, {"kid": "ec"} | (header or {}))


@pytest.fixture
def settings(tmp_path):
    (file := tmp_path / "keys.json").write_text(
        json.dumps({"keys": [jwk(EC.public_key(), "ec"), jwk(RSA.public_key(), "rsa")]})
    )
    client = {"issuer": ISSUER, "keys_file": file, "tenants": ["elm"]}
    return Cds(**SETTINGS | {"clients": [client], "port": free_port(), "origins": ["https://ehr.example"]})


async def refusal_of(tokens, authorization):
    try:
        assert await tokens.admit(authorization, AUDIENCE) == ISSUER
    except Refusal as refusal:
        assert refusal.status == 401
        return str(refusal)
    return None


def test_a_token_is_let_in_once_and_only_if_all_of_it_is_right(settings):
    tokens, once = Tokens(settings), bearer()
    right = [once, bearer(RSA, "RS384", {"kid": "rsa"}), bearer(aud=["x", AUDIENCE]), bearer(iat=30, nbf=30)]
    wrong = [
        (once, "has been used"),
        ("", "Send a signed JWT"),
        ("Bearer a.b.c", "well-formed"),
        ("Bearer \udcff", "well-formed"),
        (bearer(None, "none"), "its alg"),
        (bearer({"kty": "oct", "k": "c2VjcmV0" * 8}, "HS256"), "its alg"),
        (bearer(RSA, "RS384"), "its alg"),
        (bearer(OTHER), "signature"),
        (bearer(OTHER, header={"jwk": jwk(OTHER.public_key(), "ec")}), "signature"),
        (bearer(header={"kid": "other"}), "its kid"),
        (bearer(header={"typ": "at+jwt"}), "its typ"),
        (bearer(iss="https://other.example"), "its iss"),
        (bearer(iss=[ISSUER]), "well-formed"),
        (bearer(aud=SETTINGS["url"] + SIGN), "its aud"),
        (bearer(aud=SETTINGS["url"]), "its aud"),
        (bearer(tenant="oak"), "its tenant"),
        (bearer(exp=-1), "expired"),
        (bearer(exp=-3600), "expired"),
        (bearer(iat=-3600), "minutes ago"),
        (bearer(iat=-30), "before the service started"),
        (bearer(iat=600), "future"),
        (bearer(nbf=600), "future"),
        *((bearer(**{claim: None}), "needs each") for claim in ("aud", "exp", "iat", "jti")),
    ]

    async def check():
        assert [await refusal_of(tokens, token) for token in right] == [None] * len(right)
        for token, cause in wrong:
            assert cause in await refusal_of(tokens, token)

    asyncio.run(check())


def test_keys_come_only_from_the_listed_address_and_follow_a_rotation(monkeypatch):
    served, asked = {"keys": [jwk(EC.public_key(), "ec")]}, []

    async def serve(request):
        asked.append(request.path)
        return web.json_response(served) if served else web.Response(status=302, headers={"Location": "/moved"})

    async def check():
        async with RawTestServer(serve) as server:
            url = str(server.make_url("/jwks"))
            tokens = Tokens(Cds(**SETTINGS | {"clients": [{"issuer": ISSUER, "jwks_url": url}]}))
            assert not await refusal_of(tokens, bearer(header={"jku": url}))
            assert "its jku" in await refusal_of(tokens, bearer(header={"jku": str(server.make_url("/other"))}))
            served["keys"] = [jwk(OTHER.public_key(), "new")]
            assert "its kid" in await refusal_of(tokens, bearer(OTHER, header={"kid": "new"})) and len(asked) == 1
            monkeypatch.setattr(keys, "RETRY_SECONDS", 0)
            assert not await refusal_of(tokens, bearer(OTHER, header={"kid": "new"}))
            served.clear()
            assert "its kid" in await refusal_of(tokens, bearer()) and "302" in tokens.keys[ISSUER].trouble
            assert not await refusal_of(tokens, bearer(OTHER, header={"kid": "new"}))
            monkeypatch.setattr(keys, "TRUSTED_SECONDS", 0)
            await tokens.keys[ISSUER].refresh()
            assert "its kid" in await refusal_of(tokens, bearer(OTHER, header={"kid": "new"}))

    asyncio.run(check())
    assert set(asked) == {"/jwks"}


@pytest.mark.parametrize(
    ("listed", "cause"),
    [
        ([jwk(EC, "private")], "private key"),
        ([{"kty": "oct", "k": "c2VjcmV0", "kid": "shared"}], "no signing key"),
        ([jwk(rsa.generate_private_key(65537, 1024).public_key(), "short")], "no signing key"),
        ([jwk(EC.public_key(), "ec") | {"use": "enc"}], "no signing key"),
        ("keys", "not a JWK Set"),
    ],
)
def test_a_file_of_keys_that_cannot_be_trusted_stops_the_start(settings, listed, cause):
    settings.clients[0].keys_file.write_text(json.dumps({"keys": listed}))
    with pytest.raises(UserError, match=cause):
        SERVICES[Role.cds].load(Site(cds=settings))


def test_it_is_off_until_it_is_configured_and_is_never_open_or_in_the_clear():
    assert Role.cds not in roles_of(Site()) and Role.cds in roles_of(Site(cds=SETTINGS))
    with pytest.raises(UserError, match="is off"):
        SERVICES[Role.cds].load(Site())
    in_clear = {"clients": [{"issuer": ISSUER, "jwks_url": "http://ehr.example/keys"}]}
    for change in ({"clients": []}, {"host": "0.0.0.0"}, {"url": "http://cds.example"}, {"origins": ["*"]}, in_clear):
        with pytest.raises(ValidationError):
            Cds(**SETTINGS | change)


@asynccontextmanager
async def serving(settings, ehr):
    endpoint = Endpoint(settings, Tokens(settings), ehr.advisor, Ledger(None))
    port = Port(settings, endpoint.protocol)
    async with aiohttp.ClientSession(f"http://127.0.0.1:{settings.port}") as session:

        async def send(method, path, body=None, prefix="", **headers):
            headers = {"Authorization": bearer(aud=settings.url + path)} | headers
            data = json.dumps(body) if isinstance(body, dict) else body
            async with session.request(method, prefix + path, data=data, headers=headers) as response:
                return response.status, await response.text(), response.headers

        yield send
    await port.close()
    await endpoint.protocol.shutdown(1)


def test_each_address_needs_a_token_and_bad_calls_are_refused_without_being_quoted(settings, tmp_path, caplog):
    ehr, order = Ehr(tmp_path, OLD.admit(), OLD.morse(10, 3)), call(OLD, draft("zolpidem"))
    answer = {"card": "c", "outcome": "MARKER", "outcomeTimestamp": "2026-03-02T12:00:00Z"}
    refused = [
        (404, "POST", "/cds-services/MARKER", order),
        (405, "GET", SIGN, None),
        (400, "POST", SIGN, b"MARKER"),
        (400, "POST", SIGN, b'{"prefetch": {"patient": ' + b"[" * 100_000),
        (400, "POST", SIGN, order | {"hook": "MARKER"}),
        (400, "POST", SIGN, order | {"context": call(OLD)["context"]}),
        (400, "POST", SIGN, call(OLD, *[draft("MARKER")] * 201)),
        (400, "POST", f"{SIGN}/feedback", {"feedback": [answer]}),
        (412, "POST", SIGN, call(None, draft("zolpidem"), patientId="MARKER")),
    ]

    async def check():
        async with serving(settings, ehr) as send:
            services = json.loads((await send("GET", DISCOVERY, prefix="/falls"))[1])["services"]
            assert [service["hook"] for service in services] == ["patient-view", "order-select", "order-sign"]
            for path in (f"{DISCOVERY}/{one['id']}{rest}" for one in services for rest in ("", "/feedback")):
                assert (await send("POST", path, order, Authorization=bearer()))[0] == 401
            assert (await send("GET", DISCOVERY, Authorization=""))[2]["WWW-Authenticate"] == "Bearer"
            for wanted, *request in refused:
                status, text, _ = await send(*request)
                assert status == wanted and "MARKER" not in text, text
            packed = gzip.compress(b" " * (BODY_BYTES + 1))
            assert (await send("POST", SIGN, packed, **{"Content-Encoding": "gzip"}))[0] == 413
            assert not ehr.audit_file.exists()
            status, text, headers = await send("POST", SIGN, order, Origin="https://ehr.example")
            assert (status, len(json.loads(text)["cards"]), headers["Cache-Control"]) == (200, 1, "no-store")
            assert headers["Access-Control-Allow-Origin"] == "https://ehr.example"
            for origin, allowed in (("https://ehr.example", "https://ehr.example"), ("https://other.example", None)):
                status, _, headers = await send("OPTIONS", SIGN, Authorization="", Origin=origin)
                assert (status, headers.get("Access-Control-Allow-Origin")) == (204, allowed)

    asyncio.run(check())
    assert caplog.records and "MARKER" not in str([vars(record) for record in caplog.records])
