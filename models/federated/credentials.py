"""Reads and checks the files that secure a federation, before any long step."""

import ssl
from pathlib import Path

from models.federated.messages import FederationError

SHORTEST_TOKEN = 16


def read_token(file: Path) -> str:
    token = _read(file).decode("utf-8-sig", "replace").strip()
    if len(token) < SHORTEST_TOKEN:
        raise FederationError(f"{file} needs {SHORTEST_TOKEN} characters or more: fill it from `openssl rand -hex 32`.")
    return token


def read_authority(file: Path) -> bytes:
    content = _read(file)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(file)
    except ssl.SSLError:
        raise FederationError(
            f"{file} is not a certificate in PEM form: give the coordinator's, or its issuer's."
        ) from None
    return content


def read_identity(certificate: Path, key: Path) -> tuple[bytes, bytes]:
    both = _read(certificate), _read(key)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except ssl.SSLError:
        raise FederationError(
            f"{certificate} and {key} must be a PEM certificate and its key, with no password."
        ) from None
    return both


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise FederationError(f"{file} cannot be read: {error.strerror}.") from None
