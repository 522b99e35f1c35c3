"""The board behind a real nginx, with both configured as the manual has them."""

import getpass
import os
import shutil
import socket
import ssl
import subprocess
import threading
import tomllib
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from schemas.settings.site import Site
from streams.admin.broker import free_port
from streams.runtime.processes import end_with_parent, stop_all
from streams.services.board.access import SECRET_HEADER
from tests.manual import blocks
from tests.messages import Patient
from tests.services import eventually
from tests.streams.services.board.served import Served, fetch, page_of

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
SECRET = "0123456789abcdef" * 4
SESSIONS = {"nurse": "staff,nurses-4w", "screen": "screen-4w", "reviewer": "falls-team", "porter": ""}
ANN, BEA = Patient("700101"), Patient("880202")

pytestmark = pytest.mark.skipif(not NGINX, reason="there is no nginx on PATH")


class SignOn(BaseHTTPRequestHandler):
    """Stands in for the hospital's sign-on service. A session's cookie is its user's name."""

    def do_GET(self):
        user = self.headers.get("Cookie", "")
        self.send_response(200 if self.path != "/oauth2/auth" else 202 if user in SESSIONS else 401)
        if user in SESSIONS:
            self.send_header("X-Auth-Request-User", user)
        if SESSIONS.get(user):
            self.send_header("X-Auth-Request-Groups", SESSIONS[user])
        self.end_headers()

    def log_message(self, *_):
        pass


def write_config(folder, port, sign_on_port, board_port):
    [server] = blocks("security", "nginx")
    swaps = {"/etc/fallwatch": folder, "listen 443": f"listen 127.0.0.1:{port}"}
    for usual, here in (swaps | {":4180;": f":{sign_on_port};", ":8480;": f":{board_port};"}).items():
        server = server.replace(usual, str(here))
    temporary = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "proxy-secret.conf").write_text(f"proxy_set_header {SECRET_HEADER} {SECRET};")
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; user {getpass.getuser()}; events {{}}"
        f" http {{ access_log {folder}/access.log; {temporary} {server} }}"
    )


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    folder, authority, port = tmp_path_factory.mktemp("nginx"), trustme.CA(), free_port()
    certificate = authority.issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(folder / "board.pem")
    certificate.private_key_pem.write_to_path(folder / "board.key")
    authority.configure_trust(tls := ssl.create_default_context())
    (folder / "proxy-secret").write_text(SECRET)
    [settings] = [block for block in blocks("security", "toml") if block.startswith("[board]")]
    site = Site(stale_hours=8000, **tomllib.loads(settings.replace("/etc/fallwatch", str(folder))))
    with ExitStack() as stack:
        board = stack.enter_context(closing(Served(folder, site)))
        board.play(ANN.admit(), BEA.admit(f3="5E^1"), until=1)
        sign_on = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), SignOn))
        threading.Thread(target=sign_on.serve_forever, args=(0.05,)).start()
        stack.callback(sign_on.shutdown)
        write_config(folder, port, sign_on.server_port, board.port)
        nginx = subprocess.Popen([NGINX, "-c", folder / "nginx.conf"], preexec_fn=end_with_parent)
        stack.callback(stop_all, [nginx])
        eventually(lambda: nginx.poll() is not None or listens(port))

        def through(user, path, form=None, headers=()):
            return fetch(port, path, form, headers=[("Cookie", user), *headers], tls=tls)

        board.through, board.origin, board.access_log = through, f"https://127.0.0.1:{port}", folder / "access.log"
        yield board


def test_each_user_gets_what_their_groups_give(proxied):
    paths = ("/wards/4W", page_of(ANN), page_of(BEA), "/review", "/quality.csv")
    assert {user: [proxied.through(user, path).status for path in paths] for user in (*SESSIONS, "stranger")} == {
        "nurse": [200, 200, 403, 403, 403],
        "screen": [200, 403, 403, 403, 403],
        "reviewer": [200, 200, 200, 200, 200],
        "porter": [403, 403, 403, 403, 403],
        "stranger": [403, 403, 403, 403, 403],
    }


@pytest.mark.parametrize("user", ["nurse", "porter", "stranger"])
@pytest.mark.parametrize("name", ["X-Forwarded-Groups", "x_forwarded_groups", "X-Auth-Request-Groups"])
def test_a_client_gains_nothing_by_sending_its_own_groups(proxied, user, name):
    own = [(name, "falls-team"), (name, "falls-team"), ("X-Forwarded-User", "reviewer")]
    for headers in (own, own[1:]):
        reply = proxied.through(user, page_of(BEA), headers=headers)
        assert (reply.status, BEA.mrn in reply.body) == (403, False)


def test_the_board_cannot_be_reached_around_the_proxy(proxied):
    headers = [("X-Forwarded-User", "reviewer"), ("X-Forwarded-Groups", "falls-team")]
    assert proxied.fetch(page_of(BEA), headers=headers).status == 401


def test_an_entry_bears_the_signed_on_users_name(proxied, monkeypatch):
    sent = []
    monkeypatch.setattr("streams.kafka.client.publish", lambda _, messages: sent.extend(messages))
    headers = [("Origin", proxied.origin), ("X-Forwarded-User", "someone.else")]
    assert proxied.through("reviewer", f"{page_of(ANN)}/concern", {}, headers).status == 403
    assert proxied.through("nurse", f"{page_of(ANN)}/concern", {}, headers).status == 303
    assert [b'"by":"nurse"' in raw for raw, _ in sent] == [True]


def test_the_proxys_log_holds_no_search_term_or_identifier(proxied):
    for typed in ("Quillfeather", ANN.mrn):
        results = proxied.through("nurse", "/find", {"q": typed}).headers["Location"]
        assert "1 patient found" in proxied.through("nurse", results).text
    eventually(lambda: results in proxied.access_log.read_text())
    assert not any(secret in proxied.access_log.read_text() for secret in ("Quillfeather", ANN.mrn))
