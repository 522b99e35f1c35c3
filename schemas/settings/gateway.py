"""The site file's [gateway] table. docs/reference/gateway.md describes each key."""

from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from schemas.settings.loopback import is_loopback
from schemas.settings.section import Section

Port = Annotated[int, Field(ge=1, le=65535)]
Seconds = Annotated[float, Field(gt=0, le=3600)]
AckMode = Literal["standard", "original", "always_aa"]


class Listener(Section):
    owner: ClassVar[str] = "gateway"
    port_given_by: ClassVar[str] = "with --mllp-port or --http-port, or under [gateway] in the site file"

    host: str = "127.0.0.1"
    port: Port
    certificate_file: Path | None = None
    key_file: Path | None = None
    client_ca_file: Path | None = None
    allow_plaintext: bool = False
    max_connections: Annotated[int, Field(ge=1)] = 200

    @field_validator("host")
    @classmethod
    def _address(cls, host: str) -> str:
        try:
            return "127.0.0.1" if host == "localhost" else str(ip_address(host))
        except ValueError:
            raise ValueError("not an IP address: use one of this machine's, or 0.0.0.0 for all") from None

    @model_validator(mode="after")
    def _encrypted(self) -> Self:
        if not self.certificate_file and (self.key_file or self.client_ca_file):
            raise ValueError("key_file and client_ca_file need TLS: set certificate_file too")
        if not (self.certificate_file or self.allow_plaintext or is_loopback(self.host)):
            raise ValueError(
                "patient data would cross the network unencrypted: set certificate_file and key_file, "
                "or `allow_plaintext = true` where a VPN or a proxy encrypts it"
            )
        return self


class MllpListener(Listener):
    port: Port = 2575
    ack: AckMode = "standard"
    ae_for_dead_letters: bool = False
    processing_ids: list[str] | None = None

    @model_validator(mode="after")
    def _one_answer(self) -> Self:
        if self.ack == "always_aa" and self.ae_for_dead_letters:
            raise ValueError('always_aa never answers AE: use `ack = "original"`, or drop ae_for_dead_letters')
        return self


class HttpListener(Listener):
    port: Port = 8470
    enabled: bool = True
    token_file: Path | None = None

    @model_validator(mode="after")
    def _guarded(self) -> Self:
        if not (self.token_file or is_loopback(self.host)):
            raise ValueError("anyone on the network could post: set token_file to a file that holds a bearer token")
        return self


class Gateway(Section):
    mllp: list[MllpListener] = [MllpListener()]
    http: HttpListener = HttpListener()
    store_seconds: Seconds = 10
    message_seconds: Seconds = 120
    buffer_mib: Annotated[int, Field(ge=1)] = 256

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        listeners: list[Listener] = [*self.mllp, self.http] if self.http.enabled else [*self.mllp]
        if len({(listener.host, listener.port) for listener in listeners}) < len(listeners):
            raise ValueError("two listeners have the same address: give each its own port")
        return self

    def use_ports(self, mllp: int | None, http: int | None) -> None:
        """Apply the command line's ports. The MLLP port is the first listener's."""
        if mllp:
            self.mllp = self.mllp or [MllpListener()]
            self.mllp[0].port = mllp
        self.http.port = http or self.http.port
