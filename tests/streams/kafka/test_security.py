"""Every kind of client against a broker with TLS, mutual TLS, SASL and ACLs switched on."""

import json
import socket
import time
from base64 import urlsafe_b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import parse_qsl

import psutil
import pytest
import trustme
from cryptography.hazmat.primitives import serialization
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourceType,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from pydantic import ValidationError

from schemas.errors import UserError
from schemas.settings.site import Site
from streams.admin.broker import free_port, local_broker
from streams.admin.status import findings
from streams.kafka import client
from streams.kafka.connection import connection
from streams.services.gateway.mllp_frames import framed
from tests.services import Services, eventually
from tests.streams.services.agents.patients import recent
from tests.streams.services.deliver.receivers import Hook, listening

PASSWORD = "correct-horse-battery"
ACLS = {
    ("TOPIC", "."): ("READ", "WRITE", "DESCRIBE_CONFIGS", "CREATE"),
    ("GROUP", "-"): ("READ",),
}
"""As docs/reference/security.md lists them, each for the names that start with the prefix and this character."""


def write_identity(certificate, file):
    """Java reads a key only as PKCS #8."""
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    pkcs8 = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    file.write_bytes(pkcs8 + certificate.cert_chain_pems[0].bytes())


def unsigned_token(seconds=3600):
    """Kafka's default validator takes a JWT with no signature, and checks its subject and its expiry."""
    parts = {"alg": "none"}, {"sub": "fw", "iat": int(time.time()) - 9, "exp": int(time.time()) + seconds}
    return "".join(urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts)


class TokenIssuer(Hook):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self.server.got.append(form)
        login = form["grant_type"], form["client_id"], form["client_secret"]
        self.send_response(200 if login == ("client_credentials", "fw", PASSWORD) else 401)
        self.end_headers()
        lasts = 0 if form["scope"] == "brief" else 3600
        self.wfile.write(json.dumps({"access_token": unsigned_token(), "expires_in": lasts}).encode())


def broker_settings(ports, folder):
    login = "org.apache.kafka.common.security"
    settings = {
        "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items()),
        "controller.quorum.voters": f"1@127.0.0.1:{ports['CONTROLLER']}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,TLS:SSL,MUTUAL:SSL,SASL:SASL_SSL",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "ssl.principal.mapping.rules": "RULE:.*CN=([^,]*).*/$1/,DEFAULT",
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.sasl.oauthbearer.sasl.jaas.config": f"{login}.oauthbearer.OAuthBearerLoginModule required;",
        "listener.name.sasl.plain.sasl.jaas.config": f'{login}.plain.PlainLoginModule required user_fw="{PASSWORD}";',
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }
    scram = f"{login}.scram.ScramLoginModule required;"
    return settings | {f"listener.name.sasl.scram-sha-{bits}.sasl.jaas.config": scram for bits in (256, 512)}


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """`modes` holds the [kafka] table for each way of connecting."""
    folder, authority = tmp_path_factory.mktemp("secured"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    write_identity(authority.issue_cert("127.0.0.1"), folder / "broker.pem")
    write_identity(authority.issue_cert("fw.test", common_name="fw"), folder / "client.pem")
    (folder / "password").write_text(PASSWORD + "\n")
    ports = {name: free_port() for name in ("PLAINTEXT", "CONTROLLER", "TLS", "MUTUAL", "SASL")}
    tls = {name: {"broker": f"127.0.0.1:{port}", "ca_file": folder / "ca.pem"} for name, port in ports.items()}
    login = tls["SASL"] | {"username": "fw", "password_file": folder / "password"}
    modes = {"tls": tls["TLS"], "mutual": tls["MUTUAL"] | {"certificate_file": folder / "client.pem"}}
    identity = ExitStack()
    issuer = identity.enter_context(listening(TokenIssuer, None))
    oauth = {"sasl": "OAUTHBEARER", "token_url": f"http://127.0.0.1:{issuer.port}/token", "scope": "kafka"}
    modes["oauth"] = login | oauth
    modes |= {name: login | {"sasl": name} for name in ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")}
    with identity, local_broker(ports["PLAINTEXT"], folder / "kafka", broker_settings(ports, folder)):
        with client.admin(Site(kafka={"broker": f"127.0.0.1:{ports['PLAINTEXT']}"})) as admin:
            for mechanism in (ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512):
                admin.alter_user_scram_credentials([UserScramCredentialUpsertion("fw", mechanism, PASSWORD)])
            admin.create_acls([acl for prefix in modes for acl in acls(prefix)])
        yield SimpleNamespace(folder=folder, modes=modes, issuer=issuer)


def acls(prefix):
    for (kind, joint), operations in ACLS.items():
        names = ResourcePattern(ResourceType[kind], prefix + joint, ACLResourcePatternType.PREFIXED)
        yield from (ACL("User:fw", "*", ACLOperation[one], ACLPermissionType.ALLOW, names) for one in operations)


def connected(secured, mode, folder):
    settings = secured.modes[mode] | {"prefix": mode, "partitions": 1}
    services = Services(Site(kafka=settings), folder)
    services.env |= {f"FALLWATCH_KAFKA__{key.upper()}": str(value) for key, value in settings.items()}
    return services


def test_each_way_of_connecting_carries_a_message_through_a_faust_worker(secured, tmp_path):
    """Ingest has one client of each kind: Faust's, aiokafka's producer, and kafka-python's three."""
    with ExitStack() as stack:
        every = [stack.enter_context(connected(secured, mode, tmp_path)) for mode in list(secured.modes)[:-1]]
        for services in every:
            services.start("ingest")
        for services in every:
            services.publish(recent(0).admit())
            assert b"ELM|700101" in eventually(lambda services=services: list(services.read("events")))[0].value


def runs(process, role):
    """Until it has replaced its program, a new child has its parent's command line."""
    eventually(lambda: "-P" in process.cmdline())
    return role in process.cmdline()


@pytest.mark.slow
def test_the_supervised_roles_are_restarted_work_with_the_listed_acls_leak_nothing_and_stop_cleanly(secured, tmp_path):
    with connected(secured, "SCRAM-SHA-512", tmp_path) as services:
        services.env["FALLWATCH_BOARD__DATA"] = str(tmp_path)
        ports = {name: free_port() for name in ("mllp", "http", "board")}
        options = [f"--role={role}" for role in ("score", "gateway", "board", "deliver")]
        options += [f"--{name}-port={port}" for name, port in ports.items()]
        supervisor = services.start("ingest", *options, "--log-level=debug")
        eventually(lambda: len(psutil.Process(supervisor.pid).children()) == 5)
        (killed,) = (child for child in psutil.Process(supervisor.pid).children() if runs(child, "gateway"))
        killed.kill()
        eventually(lambda: services.logged(supervisor, "a role stopped"))
        eventually(lambda: len(psutil.Process(supervisor.pid).children()) == 5)
        roles = [services.ready(child) for child in psutil.Process(supervisor.pid).children()]
        workers = [role for role in roles if runs(role, "ingest") or runs(role, "score")]

        patient, acks = recent(0), b""
        messages = patient.admit(), patient.morse(85, 0), patient.note("She sleepwalks.", 0).replace(b"MSH|", b"PID|")
        with socket.create_connection(("127.0.0.1", ports["mllp"]), timeout=60) as connection:
            connection.sendall(b"".join(map(framed, messages)))
            while acks.count(b"MSA|") < 3:
                acks += connection.recv(4096) or pytest.fail("the gateway closed the connection")
        eventually(lambda: services.records("alerts") and services.records("fhir"))
        eventually(lambda: [one.subject for one in findings(services.site) if one.level == "problem"] == ["notes"])
        report = services.command("status", check=False).stdout.decode()
        shown = acks.decode() + report + "".join(services.get(role, "/metrics")[1] for role in roles)

        supervisor.terminate()
        assert supervisor.wait(30) == 0 and not any(role.is_running() for role in roles)
        assert [len(services.logged(role, "stopped")) for role in workers] == [1, 1]
        shown += services.log.read_text()
        assert shown.count('"level":"error"') == 1
        assert [marker for marker in ("Quillfeather", patient.mrn, "sleepwalks", PASSWORD) if marker in shown] == []


def test_a_client_that_should_be_kept_out_is_told_what_to_check(secured, tmp_path, monkeypatch):
    monkeypatch.setattr(client, "CONNECT_MS", 3000)
    (tmp_path / "wrong").write_text("wrong")
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    modes = secured.modes
    refused = [
        (modes["PLAIN"] | {"password_file": tmp_path / "wrong"}, "password_file"),
        (modes["SCRAM-SHA-512"] | {"password_file": tmp_path / "wrong"}, "password_file"),
        (modes["tls"] | {"ca_file": tmp_path / "other.pem"}, "ca_file"),
        (modes["tls"] | {"broker": modes["tls"]["broker"].replace("127.0.0.1", "localhost")}, "ca_file"),
        (modes["mutual"] | {"certificate_file": None}, "certificate_file"),
        (modes["PLAIN"] | {"prefix": "theirs"}, "ACLs"),
    ]

    def refusal(settings):
        with pytest.raises(client.BrokerError) as error:
            client.ensure_topics(Site(kafka=settings))
        return str(error.value)

    with ThreadPoolExecutor(len(refused)) as threads:
        for text, (_, advice) in zip(threads.map(refusal, [one for one, _ in refused]), refused, strict=True):
            assert advice in text


def test_a_key_with_a_passphrase_or_a_password_that_is_not_text_is_refused_with_the_remedy(tmp_path):
    identity = trustme.CA().issue_cert("fallwatch.example")
    key = serialization.load_pem_private_key(identity.private_key_pem.bytes(), None)
    locked = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.BestAvailableEncryption(b"secret")
    )
    (pem := tmp_path / "client.pem").write_bytes(locked + identity.cert_chain_pems[0].bytes())
    with pytest.raises(UserError, match=r"under \[kafka\].*no passphrase"):
        connection(Site(kafka={"certificate_file": pem}).kafka)
    (password := tmp_path / "password").write_text(PASSWORD, encoding="utf-16")
    with pytest.raises(UserError, match="not text in UTF-8"):
        connection(Site(kafka={"sasl": "PLAIN", "username": "fw", "password_file": password}).kafka)


def test_a_token_is_shared_until_it_is_old_and_one_in_a_file_is_read_afresh(secured, tmp_path, monkeypatch):
    def requests(scope):
        for _ in range(2):
            client.ensure_topics(Site(kafka=oauth | {"scope": scope}), ["in"])
        return sum(form["scope"] == scope for form in secured.issuer.got)

    oauth = secured.modes["oauth"] | {"prefix": "oauth"}
    assert requests("long") == 1 < requests("brief")
    (secret := tmp_path / "secret").write_text("wrong")
    with pytest.raises(UserError, match=r"No token came from 127\.0\.0\.1: it answered HTTP 401"):
        client.ensure_topics(Site(kafka=oauth | {"password_file": secret, "scope": "other"}))

    site = Site(kafka={key: oauth[key] for key in ("broker", "ca_file", "sasl", "prefix")} | {"token_file": secret})
    secret.write_text(unsigned_token())
    client.ensure_topics(site, ["in"])
    secret.write_text(unsigned_token(seconds=-5))
    monkeypatch.setattr(client, "CONNECT_MS", 1000)
    with pytest.raises(client.BrokerError, match="token_file"):
        client.ensure_topics(site, ["in"])


@pytest.mark.parametrize("broker", ["kafka.invalid:9092", "127.0.0.1:9092, kafka.invalid:9092", "[2001:db8::1]:9092"])
def test_plain_text_off_loopback_must_be_asked_for(broker):
    """Only the settings are built, so nothing is connected to."""
    with pytest.raises(UserError, match="allow_plaintext = true"):
        connection(Site(kafka={"broker": broker}).kafka)
    for choice, protocol in (({"allow_plaintext": True}, "PLAINTEXT"), ({"tls": True}, "SSL")):
        assert connection(Site(kafka={"broker": broker} | choice).kafka)["security_protocol"] == protocol
    assert connection(Site(kafka={"broker": "localhost:1,[::1]:1"}).kafka)["security_protocol"] == "PLAINTEXT"


def test_half_a_login_is_a_mistake_in_the_site_file():
    for half in ({"sasl": "PLAIN", "username": "fw"}, {"username": "fw", "password_file": "password"}):
        with pytest.raises(ValidationError, match="need sasl, username and password_file together"):
            Site(kafka=half)
