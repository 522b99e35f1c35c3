"""The site file's [deliver] table. docs/reference/write-back.md describes each key."""

from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from schemas.settings.gateway import Port, Seconds
from schemas.settings.loopback import is_loopback
from schemas.settings.measures import MEASURES
from schemas.settings.section import Section

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,40}$")]
Code = Annotated[str, Field(pattern=r"^[!-~]+( [!-~]+)*$", max_length=100)]
LABELS = {"band": "Fallwatch fall risk band", "risk": "Fallwatch 24-hour fall risk", "reasons": "Fallwatch reasons"}


class ResultCodes(Section):
    """What the chart calls each of Fallwatch's results, in OBX-3 and in FHIR."""

    band: Code = "FALLWATCH-BAND"
    risk: Code = "FALLWATCH-RISK"
    reasons: Code = "FALLWATCH-REASONS"
    hl7_system: Code = "L"
    fhir_system: Annotated[str, Field(pattern=r"^[a-z]+:\S+$")] = "urn:fallwatch:result"

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len(self.own) < 2 * len(LABELS):
            raise ValueError("band, risk and reasons each need a code of their own")
        if taken := sorted(self.own & {code for name, row in MEASURES.items() for code in (name, *row.codes)}):
            raise ValueError(f"{taken[0]} is the code of an assessment that Fallwatch reads: use a row of its own")
        return self

    @property
    def own(self) -> set[str]:
        """These are the codes and labels, in lower case, that mark a result on the feed as Fallwatch's own."""
        return {word.lower() for word in (self.band, self.risk, self.reasons, *LABELS.values())}


class Receiver(Section):
    name: Name
    ca_file: Path | None = None
    certificate_file: Path | None = None
    key_file: Path | None = None
    timeout_seconds: Annotated[float, Field(gt=0, le=60)] = 30
    connections: Annotated[int, Field(ge=1, le=100)] = 8

    @model_validator(mode="after")
    def _whole_identity(self) -> Self:
        if self.key_file and not self.certificate_file:
            raise ValueError("key_file needs certificate_file")
        return self


class OruReceiver(Receiver):
    name: Name = "ehr"
    host: Annotated[str, Field(pattern=r"^[A-Za-z0-9_:-]{1,63}(\.[A-Za-z0-9_:-]{1,63})*\.?$")]
    port: Port
    tls: bool = False
    allow_plaintext: bool = False
    sending_facility: str = ""
    receiving_application: str = ""
    receiving_facility: str = ""
    processing_id: Literal["P", "T", "D"] = "P"
    identifier_type: str = "MR"

    @model_validator(mode="after")
    def _encrypted(self) -> Self:
        self.tls = self.tls or bool(self.ca_file or self.certificate_file)
        if not (self.tls or self.allow_plaintext or is_loopback(self.host)):
            raise ValueError(
                "patient data would cross the network unencrypted: set `tls = true`, "
                "or `allow_plaintext = true` where a VPN or a proxy encrypts it"
            )
        return self


class Webhook(Receiver):
    name: Name = "alerts"
    url: Annotated[str, Field(pattern=r"^[!-~]+$")]
    token_file: Path | None = None
    priority: Literal["notify", "board"] = "notify"
    trial: bool = False

    @model_validator(mode="after")
    def _guarded(self) -> Self:
        url = urlsplit(self.url)
        if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
            raise ValueError("url is not an address such as https://pager.example.org/fallwatch")
        if "@" in url.netloc:
            raise ValueError("url holds a login: put the secret in token_file")
        if url.scheme == "http" and (self.ca_file or self.certificate_file or not is_loopback(url.hostname)):
            raise ValueError("url must start with https://, unless it is on loopback and no certificate is named")
        return self


class FhirTopic(Section):
    enabled: bool = True
    observation: bool = False
    care_plan: Literal["ticked", "all", "none"] = "ticked"


class Deliver(Section):
    codes: ResultCodes = ResultCodes()
    fhir: FhirTopic = FhirTopic()
    oru: list[OruReceiver] = []
    webhook: list[Webhook] = []
    identifier_digits: Annotated[int, Field(ge=0, le=40)] = 0
    attempts: Annotated[int, Field(ge=1, le=100)] = 3
    retry_seconds: Annotated[float, Field(gt=0, le=60)] = 1
    set_aside_seconds: Seconds = 30
    settle_seconds: Seconds = 120

    @model_validator(mode="after")
    def _named_apart(self) -> Self:
        for receivers in (self.oru, self.webhook):
            if len({receiver.name for receiver in receivers}) < len(receivers):
                raise ValueError("two receivers have the same name, and each needs its own to keep its position")
        return self
