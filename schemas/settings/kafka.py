"""The site file's [kafka] and [monitoring] tables."""

from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from schemas.settings.loopback import is_loopback
from schemas.settings.section import Section


class Kafka(Section):
    broker: str = "127.0.0.1:9092"
    prefix: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")] = "fallwatch"
    partitions: Annotated[int, Field(ge=1, le=1000)] = 4
    replicas: Annotated[int, Field(ge=1)] | None = None
    tls: bool = False
    allow_plaintext: bool = False
    ca_file: Path | None = None
    certificate_file: Path | None = None
    key_file: Path | None = None
    sasl: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "GSSAPI"] | None = None
    username: str = ""
    password_file: Path | None = None
    token_url: str = ""
    token_file: Path | None = None
    scope: str = ""
    extensions: dict[str, str] = {}

    @model_validator(mode="after")
    def _one_source_of_tokens(self) -> Self:
        if bool(self.token_url) + bool(self.token_file) != (self.sasl == "OAUTHBEARER"):
            raise ValueError(
                'sasl = "OAUTHBEARER" goes with either token_url or token_file; see docs/reference/security.md'
            )
        url = urlsplit(self.token_url)
        is_private = url.scheme == "https" or (url.scheme == "http" and is_loopback(url.hostname or ""))
        if self.token_url and not (is_private and url.hostname):
            raise ValueError("token_url must start with https://, unless it is on loopback")
        return self

    @model_validator(mode="after")
    def _whole_login(self) -> Self:
        has_password = self.sasl not in (None, "GSSAPI") and not self.token_file
        if len({has_password, bool(self.username), bool(self.password_file)}) > 1:
            raise ValueError("PLAIN, SCRAM and token_url need sasl, username and password_file together")
        if self.key_file and not self.certificate_file:
            raise ValueError("key_file needs certificate_file")
        return self


class Monitoring(Section):
    enabled: bool = True
    host: str = "127.0.0.1"
    first_port: Annotated[int, Field(ge=1, le=65000)] = 9470
