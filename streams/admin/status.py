"""Whether the system is healthy, judged from Kafka alone, so that it can be asked from any machine."""

import time
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from kafka.admin import OffsetSpec, OffsetTimestamp

from schemas.errors import UserError
from schemas.read.reader import Reader
from schemas.settings.site import Site
from streams.feeds.staff_entries import is_staff_entry
from streams.kafka import client, groups, layout, membership
from streams.kafka.control import Control, read_control
from streams.kafka.heartbeats import SILENT_SECONDS, Heartbeat, last_heartbeats
from streams.kafka.topics import BEHIND_SECONDS, SOURCES, topic
from streams.services.roles import Role, roles_of

WATCHED = (*SOURCES.values(), "state", "layout", "dead-letters", "control", "health")


class Finding(NamedTuple):
    level: Literal["ok", "note", "problem"]
    subject: str
    text: str


def findings(site: Site) -> Iterator[Finding]:
    """This creates and changes nothing."""
    try:
        with client.admin(site) as admin:
            shapes = layout.describe(admin, site, WATCHED)
            yield Finding("ok", "kafka", f"{site.kafka.broker} answers.")
            if missing := [topic(site, name) for name, shape in shapes.items() if not shape.partitions]:
                yield Finding("problem", "topics", f"Missing: {', '.join(missing)}. `fallwatch run` creates them.")
                return
            yield _topics(admin, site)
            offsets, control, beats = _Offsets(admin, site, shapes), read_control(site), last_heartbeats(site)
            workers = groups.workers(admin, site)
            for role in roles_of(site):
                own = [beat for beat in beats if beat.role == role]
                found = _worker(offsets, role, workers[role]) if role in workers else _service(site, role, own, control)
                yield from _with_reports(found, own)
            yield from _settings(admin, site)
            yield from _lost_input(control)
            yield _feed(site)
            yield _dead_letters(offsets)
    except client.BrokerError as error:
        yield Finding("problem", "kafka", str(error))


class _Offsets:
    def __init__(self, admin: Any, site: Site, shapes: layout.Layout) -> None:
        self._admin, self._site = admin, site
        self._partitions = {name: groups.partitions_of(site, name, one.partitions) for name, one in shapes.items()}

    def at(self, name: str, spec: Any) -> dict[Any, Any]:
        return dict(self._admin.list_partition_offsets(dict.fromkeys(self._partitions[name], spec)))

    def ago(self, name: str, seconds: float) -> dict[Any, int]:
        """Return where each partition ended that long ago."""
        ends = self.at(name, OffsetSpec.LATEST)
        found = self.at(name, OffsetTimestamp(int((time.time() - seconds) * 1000)))
        return {tp: one.offset if one.offset >= 0 else ends[tp].offset for tp, one in found.items()}

    def committed(self, role: str) -> dict[Any, int]:
        return groups.committed(self._admin, self._site, role, self._partitions[SOURCES[role]])


def _topics(admin: Any, site: Site) -> Finding:
    try:
        layout.check_layout(site, record=False)
    except UserError as error:
        return Finding("problem", "topics", str(error))
    wanted = site.kafka.replicas or min(client.REPLICAS, len(admin.describe_cluster()["brokers"]))
    if thin := [name for name, count in client.replica_counts(admin, site).items() if count < wanted]:
        advice = "Add replicas with Kafka's tools, or set `replicas` under [kafka]."
        return Finding("problem", "topics", f"Fewer than {wanted} replicas: {', '.join(sorted(thin))}. {advice}")
    return Finding("ok", "topics", "They fit the stored state.")


def _service(site: Site, role: Role, beats: list[Heartbeat], control: Control) -> Finding:
    """A site may do without these roles, so one is missed only if it has run, or has receivers to serve."""
    if running := sum(map(_is_current, beats)):
        return Finding("ok", role, f"Processes: {running}.")
    start = f"Start `fallwatch run --role {role}`."
    if role is Role.deliver and (site.deliver.oru or site.deliver.webhook):
        return Finding("problem", role, f"It is not running, so no receiver is sent anything. {start}")
    if role is Role.cds:
        return Finding("problem", role, f"It is not running, so the EHR shows no cards. {start}")
    if (last := max((beat.at for beat in beats), default=0)) > max(0, control.acknowledged_at.timestamp()):
        stopped = f"It stopped {(time.time() - last) / 60:,.0f} min ago, and its log says why."
        return Finding("problem", role, f"{stopped} {start} If it is not wanted, run `fallwatch acknowledge`.")
    return Finding("note", role, "It is not running.")


def _is_current(beat: Heartbeat) -> bool:
    return time.time() - beat.at < SILENT_SECONDS


def _with_reports(found: Finding, beats: list[Heartbeat]) -> Iterator[Finding]:
    """Add what a role's processes say of themselves to what Kafka shows of them."""
    current = list(filter(_is_current, beats))
    troubles = dict.fromkeys(f"On {beat.host}: {beat.trouble}" for beat in current if beat.trouble)
    yield Finding("problem", found.subject, " ".join([found.text, *troubles])) if troubles else found
    for level, text in dict.fromkeys(remark for beat in current for remark in beat.remarks):
        yield Finding(level, found.subject, text)


def _settings(admin: Any, site: Site) -> Iterator[Finding]:
    running = membership.running_fingerprints(admin, site, SOURCES)
    if len(set[str]().union(*running.values())) > 1:
        versions = "; ".join(f"{role} has {' and '.join(sorted(some))}" for role, some in running.items() if some)
        own = f"This site file is {membership.fingerprint(site, Role.ingest)}"
        yield Finding("problem", "settings", f"The workers' settings differ: {versions}. {own}. Restart the others.")


def _lost_input(control: Control) -> Iterator[Finding]:
    for name in sorted({loss.topic for loss in control.losses}):
        losses = [loss for loss in control.losses if loss.topic == name]
        count, noticed = sum(loss.end - loss.start for loss in losses), min(loss.at for loss in losses)
        yield Finding(
            "problem",
            "lost input",
            f"Kafka deleted up to {count:,} records of {name} before they were read, as was found at "
            f"{noticed:%Y-%m-%d %H:%M} UTC. Have the sender resend them, and then run `fallwatch acknowledge`.",
        )


def _worker(offsets: _Offsets, role: str, workers: int) -> Finding:
    source, patience = SOURCES[role], BEHIND_SECONDS[role]
    old, ends = offsets.ago(source, patience), offsets.at(source, OffsetSpec.LATEST)
    starts = {tp: one.offset for tp, one in offsets.at(source, OffsetSpec.EARLIEST).items()}
    read = starts | offsets.committed(role)
    state = f"Workers: {workers}. Records waiting: {sum(max(0, ends[tp].offset - read[tp]) for tp in ends):,}."
    if any(read[tp] < start for tp, start in starts.items()):
        remedy = layout.REMEDY if role == "score" else "Have the sender resend them."
        return Finding("problem", role, f"{state} Kafka has deleted records that were never read. {remedy}")
    if not workers:
        return Finding("problem", role, f"{state} Start `fallwatch run --role {role}`. If it stops, its log says why.")
    if any(read[tp] < offset for tp, offset in old.items()):
        advice = "If that number does not fall, read the workers' logs or add a worker."
        return Finding("problem", role, f"{state} Some are over {patience // 60} min old. {advice}")
    return Finding("ok", role, state)


def _feed(site: Site) -> Finding:
    reader = Reader(site)
    last = client.newest_record(site, "in", lambda record: not is_staff_entry(reader.read(record.value or b"")))
    if last is None:
        return Finding("problem", "feed", "No message has come. Point a sender here, or try `fallwatch publish`.")
    silence = max(0, time.time() - last.timestamp / 1000)
    text = f"The last message came {silence / 60:,.0f} min ago."
    if silence > site.stale_hours * 3600:
        return Finding("problem", "feed", f"{text} Scores are marked stale. Check the sender and the gateway.")
    return Finding("ok", "feed", text)


def _dead_letters(offsets: _Offsets) -> Finding:
    before = sum(offsets.ago("dead-letters", 24 * 3600).values())
    if count := sum(end.offset for end in offsets.at("dead-letters", OffsetSpec.LATEST).values()) - before:
        return Finding(
            "note", "dead letters", f"{count:,} in the last day. `fallwatch dead-letters` gives the reasons."
        )
    return Finding("ok", "dead letters", "None in the last day.")
