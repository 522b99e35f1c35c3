"""Refuses to run on topics that no longer fit the stored state.

A patient's state lives on the partition that their key hashes to, and holds an offset of the events topic. Both stop
being true if either topic is recreated or given more partitions, so the layout topic records what they were.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
from kafka.admin import ConfigResource

from schemas.errors import UserError
from schemas.settings.site import Site
from streams.kafka import client
from streams.kafka.topics import topic

BOUND = ("events", "state")
REMEDY = "Stop the workers and run `fallwatch rebuild`, as docs/reference/operations.md describes."


class Shape(NamedTuple):
    id: str | None
    """Kafka gives each topic a random one."""
    partitions: int


Layout = dict[str, Shape]
"""A layout has each topic's shape by its short name. The recorded one is empty during a rebuild."""


def describe(admin: Any, site: Site, names: Iterable[str] = BOUND) -> Layout:
    short = {topic(site, name): name for name in names}
    return {
        short[one["name"]]: Shape(one["topic_id"], len(one["partitions"])) for one in admin.describe_topics([*short])
    }


def recorded_layout(site: Site) -> Layout | None:
    records = sorted(client.read_topic(site, "layout", from_start=True, to_end=True), key=lambda one: one.timestamp)
    return msgspec.json.decode(records[-1].value, type=Layout) if records else None


def record_layout(site: Site, layout: Layout) -> None:
    client.publish(site, [(msgspec.json.encode(layout), "layout#")], "layout")


def check_layout(site: Site, record: bool = True) -> None:
    """The first start records the layout."""
    with client.admin(site) as admin:
        found = describe(admin, site)
        _check_compaction(admin, topic(site, "state"))
    if (recorded := recorded_layout(site)) == {}:
        raise UserError("A rebuild has not finished. Run `fallwatch rebuild` again.")
    counts = {shape.partitions for shape in found.values()}
    if change := changes(site, recorded or {}, found):
        raise UserError(f"{change} since patient state was stored. {REMEDY}")
    if len(counts) > 1:
        raise UserError(f"{topic(site, 'events')} and {topic(site, 'state')} differ in their partitions. {REMEDY}")
    if "partitions" in site.kafka.model_fields_set and counts != {site.kafka.partitions}:
        raise UserError(
            f"The site file asks for {site.kafka.partitions} partitions, and patient state is stored on "
            f"{counts.pop()}. Set `partitions` back, or move the state. {REMEDY}"
        )
    if recorded is None and record:
        record_layout(site, found)


def changes(site: Site, before: Layout, now: Layout) -> str:
    """Say in words what has changed, or return "" if nothing has."""
    return " and ".join(
        f"{topic(site, name)} has been deleted or recreated"
        if was.id != now[name].id
        else f"{topic(site, name)} has gone from {was.partitions} to {now[name].partitions} partitions"
        for name, was in before.items()
        if was != now[name]
    )


def _check_compaction(admin: Any, name: str) -> None:
    found = admin.describe_configs([ConfigResource("TOPIC", name, ["cleanup.policy"])], config_filter="all")
    if found["topic"][name].get("cleanup.policy", {}).get("value") != "compact":
        raise UserError(
            f"Kafka may delete patients' state: set cleanup.policy=compact on {name}, and allow DescribeConfigs on it."
        )
