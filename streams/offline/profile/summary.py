"""One pass over a feed, and the profile that it gives."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from msgspec import Struct

from schemas.meaning.meanings import Meanings
from schemas.records.events import UNDATED
from schemas.records.keys import is_provisional
from schemas.settings.site import Site
from streams.feeds.clock import Received
from streams.feeds.tally import Tally
from streams.offline.profile.counts import Counts, Value
from streams.offline.profile.envelopes import survey
from streams.offline.profile.models import ModelInput
from streams.offline.profile.readable import Readable, Share
from streams.offline.profile.stays import INPUTS, Stays

PLACE = re.compile(r"^(resource|row) \d+:? |(?<=^byte) \d+|: line \d+ column .*")
"""This is what differs between dead letters of the same cause."""
# Each subject's title, and the names of its values' parts.
SUBJECTS: dict[str, tuple[str, tuple[str, ...]]] = {
    "types": ("Message types", ("type",)),
    "resources": ("FHIR resources", ("type",)),
    "skipped": ("Passed over", ("type",)),
    "senders": ("Senders (MSH-3, MSH-4)", ("application", "facility")),
    "versions": ("HL7 versions and processing ids (MSH-12, MSH-11)", ("version", "processing_id")),
    "offsets": ("UTC offsets of messages", ("offset",)),
    "charsets": ("Character sets (MSH-18, and what the bytes are)", ("declared", "bytes")),
    "identifiers": ("Patient identifiers (authority, type)", ("authority", "type")),
    "keyed_by": ("Authorities that patients are filed under", ("authority",)),
    "classes": ("Patient classes", ("code",)),
    "patient_types": ("Patient types (PV1-18)", ("code",)),
    "wards": ("Wards, by the stays that were on each", ("ward",)),
    "note_types": ("Note types", ("code",)),
    "dead_letters": ("Dead letters", ("code", "reason")),
    "warnings": ("Warnings", ("warning",)),
}

Counted = dict[str, str | int]
"""This holds a value's parts by name, and its `count`."""


class Coverage(Struct):
    stays: int
    share: float | None
    needed_for: str


class Profile(Struct):
    messages: int
    recognised: int
    dead_letters: int
    first: datetime | None
    last: datetime | None
    timezone: str
    readable: dict[str, Share]
    """This says how many of the doses, orders, diagnoses and notes could be read."""
    as_needed_orders: int
    """These are of drugs that may bear on falls. Each counts only from its first dose."""
    unread_notes: dict[str, int]
    """Unread notes are counted by the reason."""
    unread_columns: dict[str, list[str]]
    """The columns are listed by incident export."""
    holds: dict[str, list[Counted]]
    unmapped: dict[str, list[Counted]]
    """The codes are listed by the table of the site file that would map them."""
    stays: int
    inputs: dict[str, Coverage]
    census: dict[str, int]
    """This counts, by ward, the patients in a bed or on leave at the end."""
    shared_numbers: int
    """This many record numbers were found to be several people's."""
    unlinked_patients: int
    unmatched_reports: int
    counted_early: int
    """This many patients were counted and forgotten before the end, to bound memory."""
    model_inputs: list[ModelInput] = []
    """These are what the bundle that was given needs, weightiest first."""


def profile_of(messages: Iterable[Received], site: Site, unread_columns: dict[str, list[str]] | None = None) -> Profile:
    meanings, tally, holds, unmapped = Meanings(site), Tally(), Counts(), Counts()
    stays, readable = Stays(site, meanings), Readable(meanings, unmapped)
    span: list[datetime] = []

    def surveyed() -> Iterator[Received]:
        for message in messages:
            tally.add(message.parsed)
            _count(message, site, holds)
            readable.add(message.parsed.facts)
            for fault in message.parsed.faults:
                if fault.code == "bad_attachment":
                    readable.add_note("an attachment that cannot be decoded")
            for table, code, label in message.parsed.unmapped:
                if table != "drugs":  # those are counted once their references have been followed
                    unmapped.add(table, code, label, count=message.parsed.copies)
            if (known_at := message.parsed.known_at) and known_at > UNDATED:
                span[:] = min([known_at, *span]), max([known_at, *span])
            yield message

    stays.count(surveyed())
    for (code, reason), count in stays.dead_letters.items():
        tally.dead_letters[code] += count
        holds.add("dead_letters", code, reason, count=count)
    found, shares = holds.commonest(), readable.shares()
    found["wards"] = [((ward,), count) for ward, count in stays.wards.most_common()]
    return Profile(
        messages=tally.messages,
        recognised=tally.recognised,
        dead_letters=tally.dead_letters.total(),
        first=min(span, default=None),
        last=max(span, default=None),
        timezone=site.timezone,
        readable=shares,
        as_needed_orders=readable.as_needed,
        unread_notes=dict(readable.unread_notes.most_common()),
        unread_columns=unread_columns or {},
        holds={subject: _named(found.get(subject, []), parts) for subject, (_, parts) in SUBJECTS.items()},
        unmapped={table: _named(codes, ("code", "label")) for table, codes in sorted(unmapped.commonest().items())},
        stays=stays.total,
        inputs={
            name: Coverage(n := stays.having[name], round(n / stays.total, 4) if stays.total else None, use)
            for name, use in INPUTS.items()
        },
        census=dict(sorted(stays.census.items())),
        shared_numbers=stays.shared_numbers,
        unlinked_patients=stays.unlinked,
        unmatched_reports=stays.unmatched_reports,
        counted_early=stays.counted_early,
    )


def _count(message: Received, site: Site, holds: Counts) -> None:
    parsed = message.parsed
    if parsed.kind:
        survey(message.raw, site, holds)
        holds.add("types", parsed.kind, count=parsed.copies)
    if parsed.faults:
        holds.add("dead_letters", parsed.faults[0].code, PLACE.sub("", str(parsed.faults[0])))
    authorities = {fact.patient.partition("|")[0] for fact in parsed.facts if not is_provisional(fact.patient)}
    subjects: dict[str, Iterable[str | None]] = {
        "keyed_by": authorities,
        "skipped": parsed.skipped,
        "warnings": parsed.warnings,
    }
    for subject, values in subjects.items():
        for value in filter(None, values):
            holds.add(subject, value)


def _named(counted: list[tuple[Value, int]], parts: tuple[str, ...]) -> list[Counted]:
    return [{"count": count, **dict(zip(parts, value, strict=True))} for value, count in counted]
