"""Accepts connections on one port, up to its limit, and does the TLS handshake."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Callable

from schemas.errors import UserError
from schemas.settings.gateway import Listener

HANDSHAKE_SECONDS = 10
# Probes hold an idle connection open through firewalls, and free its place if the sender has vanished.
TCP_OPTIONS = {"TCP_NODELAY": 1, "TCP_KEEPIDLE": 60, "TCP_KEEPINTVL": 20, "TCP_KEEPCNT": 6}

log = logging.getLogger(__name__)


def tls_context(listener: Listener) -> ssl.SSLContext | None:
    if not listener.certificate_file:
        return None
    try:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(listener.certificate_file, listener.key_file, password="")
        if listener.client_ca_file:
            context.load_verify_locations(listener.client_ca_file)
            context.verify_mode = ssl.CERT_REQUIRED
    except OSError as error:
        raise UserError(
            f"The {listener.owner}'s certificate_file, key_file or client_ca_file for port {listener.port} cannot be "
            f"used: {error}. Each must be a PEM file, and the key must have no passphrase."
        ) from None
    return context


class Port:
    """asyncio's own server cannot count a connection before its handshake, nor say why a handshake failed."""

    def __init__(self, listener: Listener, protocol: Callable[[], asyncio.BaseProtocol]) -> None:
        self._listener, self._protocol = listener, protocol
        self._tls = tls_context(listener)
        self._open: dict[socket.socket, asyncio.Task[None]] = {}
        family = socket.AF_INET6 if ":" in listener.host else socket.AF_INET
        try:
            self._socket = socket.create_server((listener.host, listener.port), family=family, backlog=512)
        except OSError as error:
            raise UserError(
                f"The {listener.owner} cannot listen on port {listener.port} of {listener.host}: {error.strerror}. "
                f"Choose another {listener.port_given_by}."
            ) from None
        self._socket.setblocking(False)
        self._accepting = asyncio.create_task(self._accept())

    async def close(self) -> None:
        """Take no more connections."""
        self._accepting.cancel()
        await asyncio.wait([self._accepting])
        self._socket.close()

    async def _accept(self) -> None:
        while True:
            try:
                client, (peer, *_) = await asyncio.get_running_loop().sock_accept(self._socket)
            except OSError as error:
                self._refused(error.strerror, "")
                await asyncio.sleep(0.5)  # out of file descriptors, until a connection closes
                continue
            self._open = {other: task for other, task in self._open.items() if other.fileno() >= 0}
            if len(self._open) < self._listener.max_connections:
                self._open[client] = asyncio.create_task(self._connect(client, peer))
            else:
                self._refused("max_connections are open", peer)
                client.close()
            await asyncio.sleep(0)  # accept does not yield while connections are waiting

    async def _connect(self, client: socket.socket, peer: str) -> None:
        try:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for name in TCP_OPTIONS.keys() & vars(socket):  # macOS lacks one
                client.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), TCP_OPTIONS[name])
            await asyncio.get_running_loop().connect_accepted_socket(
                self._protocol, client, ssl=self._tls, ssl_handshake_timeout=HANDSHAKE_SECONDS if self._tls else None
            )
        except OSError as error:
            self._refused(f"the handshake failed: {getattr(error, 'reason', type(error).__name__)}", peer)
            await asyncio.sleep(0)  # the transport lets go of the socket first
            client.close()

    def _refused(self, cause: str | None, peer: str) -> None:
        log.warning("refused a connection", extra={"port": self._listener.port, "peer": peer, "cause": cause})
