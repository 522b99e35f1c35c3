"""The site file's [cds] table, which turns the CDS Hooks service on. docs/reference/cds-hooks.md describes each key."""

from pathlib import Path
from typing import Annotated, ClassVar, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from schemas.settings.gateway import Listener, Port
from schemas.settings.loopback import is_loopback
from schemas.settings.section import Hours, Section


def _secure(address: str) -> str:
    url = urlsplit(address)
    if url.scheme not in ("http", "https") or not url.hostname or url.port == 0 or "@" in url.netloc:
        raise ValueError("not an address such as https://falls.example.org")
    if url.scheme == "http" and not is_loopback(url.hostname):
        raise ValueError("it must start with https://, unless it is on loopback")
    return address


def _base(address: str) -> str:
    if "?" in address or "#" in address or address.rstrip("/").endswith("/cds-services"):
        raise ValueError("give the base address, with no query and no /cds-services")
    return address.rstrip("/")


def _origin(address: str) -> str:
    if urlsplit(address).path:
        raise ValueError("an origin has no path, as in https://ehr.example.org")
    return address.lower()


Address = Annotated[str, Field(pattern=r"^[!-~]+$"), AfterValidator(_secure)]
BaseAddress = Annotated[Address, AfterValidator(_base)]


class CdsClient(Section):
    """An EHR that may call the service."""

    issuer: Annotated[str, Field(min_length=1)]
    tenants: list[str] = []
    keys_file: Path | None = None
    jwks_url: Address | None = None
    ca_file: Path | None = None

    @model_validator(mode="after")
    def _has_keys(self) -> Self:
        if bool(self.keys_file) == bool(self.jwks_url):
            raise ValueError("give the client's public keys as either keys_file or jwks_url")
        return self


class Cds(Listener):
    owner: ClassVar[str] = "CDS Hooks service"
    port_given_by: ClassVar[str] = "as `port` under [cds]"

    port: Port = 8490
    url: BaseAddress
    board_url: BaseAddress
    clients: Annotated[list[CdsClient], Field(min_length=1)]
    origins: list[Annotated[BaseAddress, AfterValidator(_origin)]] = []
    data: Path | None = None
    after_fall_hours: Hours = 72

    @model_validator(mode="after")
    def _named_apart(self) -> Self:
        if len({client.issuer for client in self.clients}) < len(self.clients):
            raise ValueError("two clients have the same issuer: make them one, and list its `tenants`")
        return self
