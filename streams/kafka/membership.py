"""Keeps a worker with another site file out of a running system.

Each worker's Kafka client id holds a fingerprint of its settings, so a consumer group shows what its members run with.
"""

import json
import time
from collections.abc import Iterable
from typing import Any

from kafka.errors import KafkaError

from schemas.errors import UserError
from schemas.records.outputs import digest
from schemas.settings.site import Site
from streams.kafka import client, groups
from streams.kafka.control import read_control
from streams.kafka.topics import SOURCES

PREFIX = "fallwatch-settings-"
LEAVING_SECONDS = 12
"""A worker that was killed stays in its group for up to this long."""
LOCAL: dict[str, Any] = {
    **dict.fromkeys(("kafka", "monitoring", "gateway", "board", "cds"), True),
    "deliver": {"fhir", "oru", "webhook", "attempts", "retry_seconds", "settle_seconds", "set_aside_seconds"},
    "notes": {"encoder", "device", "threads"},
    "models": {"bundle"},
    "incidents": {"complete_until"},
}
"""These settings may differ between the Faust workers of one system."""
FILES = {"__all__": {"ca_file", "certificate_file", "key_file", "token_file"}}


def fingerprint(site: Site, role: str) -> str:
    """The three Faust roles share one fingerprint, and `deliver` has its own."""
    if role in SOURCES:
        settings = site.model_dump(mode="json", exclude=LOCAL, exclude_defaults=True)
    else:
        settings = site.deliver.model_dump(mode="json", exclude={"oru": FILES, "webhook": FILES}, exclude_defaults=True)
    return digest(json.dumps({key: value for key, value in settings.items() if value != {}}, sort_keys=True))[:8]


def client_id(site: Site, role: str) -> str:
    return PREFIX + fingerprint(site, role)


def running_fingerprints(admin: Any, site: Site, roles: Iterable[str]) -> dict[str, set[str]]:
    """Workers of the first release have no fingerprint, and are left out."""
    return {
        role: {name.removeprefix(PREFIX) for name in names if name.startswith(PREFIX)}
        for role, names in groups.members(admin, site, roles).items()
    }


def require_same_settings(site: Site, role: str) -> None:
    """A worker may join a group that is empty, or if a running worker has its settings, or if they were accepted.

    `role` is the end of the group's name.
    """
    own, deadline = fingerprint(site, role), time.monotonic() + LEAVING_SECONDS
    with client.admin(site) as admin:
        while True:
            try:
                running = running_fingerprints(admin, site, SOURCES if role in SOURCES else [role])
            except KafkaError:  # a new cluster has no coordinator until it has been asked for one
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.5)
                continue
            if not running[role] or any(own in some for some in running.values()):
                return
            if own in read_control(site).accepted:
                return
            if time.monotonic() > deadline:
                raise UserError(
                    f"The {role} workers that are running on {site.kafka.prefix} at {site.kafka.broker} have other "
                    "settings than this one. For a trial, set another `prefix` under [kafka]. To change the settings, "
                    "stop those workers first, or run `fallwatch accept-settings` with the new site file."
                )
            time.sleep(1)
