"""The site file's [board] table. docs/reference/board.md describes each key."""

from datetime import time
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from schemas.settings.gateway import Port
from schemas.settings.loopback import is_loopback
from schemas.settings.section import Section

Right = Literal["wall", "see", "plan", "review", "quality"]
RIGHTS: tuple[Right, ...] = get_args(Right)
EVERY_WARD = "*"
Header = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]*$")]
Names = Annotated[list[Annotated[str, Field(min_length=1)]], Field(min_length=1)]


class Role(Section):
    """The members of any of these groups have these rights on these wards."""

    groups: Names
    may: Annotated[list[Right], Field(min_length=1)]
    wards: Names
    facility: str = ""


class Board(Section):
    host: str = "127.0.0.1"
    port: Port = 8480
    data: Path | None = None
    user_header: Header = ""
    proxy_secret_file: Path | None = None
    groups_header: Header = ""
    groups_separator: Annotated[str, Field(min_length=1, max_length=1)] = ","
    roles: list[Role] = []
    shifts: Annotated[list[time], Field(min_length=1)] = [time(7), time(19)]
    silence_minutes: Annotated[float, Field(gt=0, le=24 * 60)] = 60
    trend_days: Annotated[float, Field(ge=1, le=3660)] = 30
    register_days: Annotated[float, Field(ge=31, le=3660)] = 760

    @model_validator(mode="after")
    def _has_login(self) -> Self:
        if bool(self.user_header) != bool(self.proxy_secret_file):
            raise ValueError("a login needs both user_header and proxy_secret_file; see docs/reference/security.md")
        if not self.user_header and not is_loopback(self.host):
            raise ValueError(
                "the board shows patient data, so on a host other than loopback it needs a login: set user_header "
                "and proxy_secret_file for your single sign-on proxy, as docs/reference/security.md describes"
            )
        return self

    @model_validator(mode="after")
    def _has_whole_roles(self) -> Self:
        if (self.roles or self.groups_header) and not (self.roles and self.groups_header and self.user_header):
            raise ValueError(
                "roles need all of user_header, groups_header and [[board.roles]]; see docs/reference/security.md"
            )
        for group in (group for role in self.roles for group in role.groups):
            if self.groups_separator in group or group != group.strip():
                raise ValueError(
                    f"the group {group!r} can never match, since groups are split at {self.groups_separator!r} and "
                    "trimmed: change its name, or groups_separator"
                )
        return self
